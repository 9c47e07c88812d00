"""Spending a training's steps on the posts that a linear model cannot already tell."""

from collections.abc import Sequence

import numpy as np

from smm4h.base.task import Task
from smm4h.models import linear
from smm4h.training.candidates import FEWEST_POSTS_SEEN
from smm4h.training.settings import Training

LEAST_CHANCE = 0.2


def chances_of_reading(texts: Sequence[str], outcomes: np.ndarray, task: Task, training: Training) -> np.ndarray | None:
    """Return each row's chance of being in an epoch, by its cross-validated error. Few posts are all read."""
    spare = len(texts) - FEWEST_POSTS_SEEN / (training.num_train_epochs or 1)
    if not training.skip_easy or spare <= 0:
        return None
    truth = task.targets(task.likeliest(outcomes[:, : task.size]))
    errors = np.abs(linear.cross_validated(texts, task.outcomes(truth), task) - truth).max(1)
    skipped = 1 - (errors / training.skip_easy).clip(LEAST_CHANCE, 1)
    return 1 - skipped * spare / max(skipped.sum(), spare)
