"""Adding unlabelled posts to a trial's rows, with the answers of models that were trained before."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smm4h.base.task import Task
from smm4h.training.corpus import cleaned
from smm4h.training.trial import Candidate

# A student that only copied its teachers' doubts would learn little that they do not know.
SHARPENING = 2
# Labelled rows are repeated until there is one for this many unlabelled posts.
MOST_FOR_EACH_LABEL = 4


class Teacher(NamedTuple):
    """A candidate, and the folder of one of its trials' weights."""

    candidate: Candidate
    weights: Path

    def probabilities(self, texts: tuple[str, ...], task: Task) -> np.ndarray:
        """Return its answers as they are: calibration has seen held-out labels."""
        candidate, training = self.candidate, self.candidate.training
        network = candidate.model.family.code.load(
            self.weights, training.max_length, candidate.windows(task), candidate.mixed_precision
        )
        return task.probabilities(network.logits(cleaned(texts, candidate.cleaning))[0])


def with_pseudo_labels(
    texts: tuple[str, ...],
    outcomes: np.ndarray,
    unlabelled: tuple[str, ...],
    style: str,
    teachers: Sequence[Teacher],
    task: Task,
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the cleaned rows and their outcomes, followed by the unlabelled posts and theirs."""
    answers = np.mean([teacher.probabilities(unlabelled, task) for teacher in teachers], axis=0)
    sharpened = task.outcomes(task.probabilities(SHARPENING * task.logits(answers)))
    copies = max(1, round(len(unlabelled) / MOST_FOR_EACH_LABEL / len(texts)))
    return texts * copies + cleaned(unlabelled, style), np.concatenate([*[outcomes] * copies, sharpened])
