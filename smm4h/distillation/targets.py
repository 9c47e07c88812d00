"""A teacher's answers, as a student learns them."""

from typing import NamedTuple

import numpy as np

from smm4h.base.storage import cache_folder
from smm4h.data.posts import Posts
from smm4h.scoring.loading import Classifier, model_digest
from smm4h.scoring.resuming import SavedScores
from smm4h.selection.decision import Decision


class Lessons(NamedTuple):
    """Posts and their outcomes, with the thresholds in them so that a student learns where those lie."""

    texts: list[str]
    targets: np.ndarray
    # How many of the first posts have the teacher's answer, and not a label.
    asked: int


def make_lessons(teacher: Classifier, unlabelled: list[str], labelled: Posts) -> Lessons:
    """The teacher is slow and has learnt the labelled posts, so it is asked about only as many as a student needs."""
    task, texts, asked = teacher.decision.task, unlabelled + labelled.texts, max(len(unlabelled), len(labelled))
    # Weighting a label by its class's offset moves the threshold as that offset does.
    weights = task.outcomes(task.probabilities(np.array(teacher.decision.offsets)))
    known = (truth := task.outcomes(task.targets(labelled.classes(task)))) * weights
    known = known[asked - len(unlabelled) :] * truth.sum() / known.sum()
    return Lessons(texts, np.concatenate([_teacher_targets(teacher, texts[:asked]), known]), asked)


def with_thresholds(decision: Decision, probabilities: np.ndarray) -> np.ndarray:
    """Shift calibrated probabilities so that the likeliest class is the one that `decision` gives."""
    return decision.task.probabilities(decision.logits(probabilities))


def _teacher_targets(teacher: Classifier, texts: list[str]) -> np.ndarray:
    # They are cached, so that a second student or a restart does not wait.
    saved = SavedScores(cache_folder("teachers"), [model_digest(teacher.folder), texts])
    saved.complete(texts, len(texts), lambda chunks: map(teacher.score, chunks), "Labelling")
    probabilities = np.concatenate([scored.probabilities for scored in saved])
    return teacher.decision.task.outcomes(with_thresholds(teacher.decision, probabilities))
