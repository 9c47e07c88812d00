"""The luck of the rows: the doubt about a confusion matrix, and whether a gain is clear of it."""

import numpy as np

from smm4h.base.task import Tally, Task

DRAWS = 2000


def central_95(draws: np.ndarray) -> np.ndarray:
    """Return the two ends of the central 95% of `draws`, along the first axis."""
    return np.quantile(draws, (0.025, 0.975), axis=0)


def with_prior(confusion: np.ndarray) -> np.ndarray:
    """Return the parameters of the Dirichlet posterior of a confusion matrix.

    Each class has half a correct row and half a wrong one as its prior (Jeffreys's). Unlike a bootstrap, this allows
    for kinds of mistake that a small validation set happens not to show.
    """
    return confusion + np.where(np.eye(len(confusion)), 0.5, 0.5 / (len(confusion) - 1))


def draws_for(classes: int) -> int:
    """Return how many confusion matrices to draw: fewer when they are so large that the wait would show."""
    return int(np.clip(2_000_000 // classes**2, 100, DRAWS))


def paired_gain(before: np.ndarray, after: np.ndarray, classes: np.ndarray, task: Task) -> tuple[float, bool]:
    """Return the change in F1 between two sets of predictions, and whether a paired bootstrap's interval excludes 0."""
    # Rows that agree in label and both predictions are interchangeable, so only their counts need resampling.
    kinds, counts = np.unique(np.array([classes, before, after], dtype=np.int64), axis=1, return_counts=True)
    resampled = np.random.default_rng(0).multinomial(len(classes), counts / len(classes), size=DRAWS)
    truth, *answers = task.targets(kinds)
    scores = [task.f1_of(Tally(resampled @ (truth * each), resampled @ truth, resampled @ each)) for each in answers]
    low, high = central_95(scores[1] - scores[0]).tolist()
    return float(task.f1(after, classes) - task.f1(before, classes)), low > 0 or high < 0
