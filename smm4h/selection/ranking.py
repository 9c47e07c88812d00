"""What "best" means, for the stages, the search, the pool and the ensemble alike."""

import numpy as np

from smm4h.base.task import Task
from smm4h.selection.calibration import calibrated, fit_calibration
from smm4h.selection.settings import Judge

# Ties in F1 go to the smaller squared error. This share of it is far below any step that F1 takes.
TIE_BREAK = 1e-9
# In standard errors. A model that is a little behind can still help an ensemble.
CLEARLY = 3


def squared_errors(probabilities: np.ndarray, classes: np.ndarray, task: Task) -> np.ndarray:
    """Return each post's squared error after calibration, which neither overconfidence nor a shifted prior moves."""
    targets = task.targets(classes)
    return ((calibrated(probabilities, *fit_calibration(probabilities, targets, task), task) - targets) ** 2).sum(1)


def brier_score(probabilities: np.ndarray, classes: np.ndarray, task: Task) -> float:
    """Return the mean of those."""
    return float(squared_errors(probabilities, classes, task).mean())


def is_clearly_behind(errors: np.ndarray, rival: np.ndarray) -> bool:
    """Whether a model's squared errors are above a rival's, on the same posts, by more than luck explains."""
    gaps = errors - rival
    return bool(gaps.mean() > CLEARLY * gaps.std() / np.sqrt(len(gaps)))


def merit(probabilities: np.ndarray, classes: np.ndarray, task: Task, judge: Judge) -> float:
    """Return how good one model's held-out probabilities are: the negated Brier score, or F1 as the papers have it."""
    if judge == "brier":
        return -brier_score(probabilities, classes, task)
    error = np.mean((probabilities - task.targets(classes)) ** 2)
    return float(task.f1(task.likeliest(probabilities), classes) - TIE_BREAK * error)


def rank(probabilities: np.ndarray, classes: np.ndarray, task: Task, judge: Judge) -> np.ndarray:
    """Order models by merit, best first. Adding a model never reorders the others."""
    merits = [merit(each, classes, task, judge) for each in probabilities] if len(probabilities) > 1 else [0.0]
    return np.argsort(np.negative(merits), kind="stable")


def has_collapsed(probabilities: np.ndarray, classes: np.ndarray, task: Task) -> bool:
    """Whether a model ranks posts no better than chance: its mean ROC AUC over the classes is at most one half."""
    from scipy.stats import mannwhitneyu

    columns = zip(probabilities.T, task.targets(classes).T == 1, strict=True)
    pairs = [(scores[own], scores[~own]) for scores, own in columns if 0 < own.sum() < len(own)]
    return np.mean([mannwhitneyu(a, b, method="asymptotic").statistic / (len(a) * len(b)) for a, b in pairs]) <= 0.5
