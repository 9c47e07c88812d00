"""Spending a training's steps on the posts that a linear model cannot already tell."""

from collections.abc import Sequence

import numpy as np

from smm4h.base.task import Task
from smm4h.models import linear

FOLDS = 3
LEAST_CHANCE = 0.2


def chances_of_reading(texts: Sequence[str], outcomes: np.ndarray, task: Task, easy: float) -> np.ndarray:
    """Return each row's chance of being in an epoch. It falls with its cross-validated error, from `easy` down."""
    errors, truth = np.ones(len(texts)), task.targets(task.likeliest(outcomes[:, : task.size]))
    folds = np.unique(np.array(texts, dtype=object), return_inverse=True)[1] % FOLDS
    for fold in range(FOLDS if folds.max() else 0):
        seen, unseen = np.flatnonzero(folds != fold).tolist(), np.flatnonzero(folds == fold).tolist()
        model = linear.fit([texts[row] for row in seen], task.outcomes(truth[seen]), task)
        answers = task.probabilities(model.logits([texts[row] for row in unseen])[0])
        errors[unseen] = np.abs(answers - truth[unseen]).max(1)
    return (errors / easy).clip(LEAST_CHANCE, 1)
