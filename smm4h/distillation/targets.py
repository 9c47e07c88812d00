"""A teacher's answers, as a student learns them."""

import numpy as np

from smm4h.base.storage import cache_folder
from smm4h.scoring.loading import Classifier, model_digest
from smm4h.scoring.resuming import SavedScores


def teacher_targets(teacher: Classifier, texts: list[str]) -> np.ndarray:
    """Return the teacher's probabilities with its thresholds in them, so that a student learns where those lie."""
    # They are cached, so that a second student or a restart does not wait.
    saved = SavedScores(cache_folder("teachers"), [model_digest(teacher.folder), texts])
    saved.complete(texts, len(texts), lambda chunks: map(teacher.score, chunks), "Labelling")
    probabilities = np.concatenate([scored.probabilities for scored in saved])
    task = teacher.decision.task
    return task.outcomes(task.probabilities(teacher.decision.logits(probabilities)))
