"""Where the shipped model goes wrong on the validation rows: arrays in, numbers out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support

from smm4h.base.task import Task

_BINS = 10


class Answers(NamedTuple):
    """The true classes of some posts, and a model's probabilities and classes for them."""

    task: Task
    labels: np.ndarray
    probabilities: np.ndarray
    predicted: np.ndarray


@dataclass(frozen=True)
class Curve:
    """One class against the rest, at every threshold. Recall falls from one to zero."""

    precision: np.ndarray
    recall: np.ndarray

    @property
    def average_precision(self) -> float:
        """The area under the curve, drawn in steps."""
        return float(-np.diff(self.recall) @ self.precision[:-1])


@dataclass(frozen=True)
class Reliability:
    """For each bin of probability that holds a row: the mean promised, the share that came true, and the rows."""

    promised: np.ndarray
    observed: np.ndarray
    rows: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.promised - self.observed), weights=self.rows))

    @property
    def intervals(self) -> np.ndarray:
        """The 95% Wilson interval of each share, as a row of lows and a row of highs."""
        counts = zip(self.observed, self.rows, strict=True)
        return np.transpose([binomtest(round(share * n), int(n)).proportion_ci(method="wilson") for share, n in counts])


def class_scores(answers: Answers) -> np.ndarray:
    """Return each class's precision, recall, F1 and posts, as (classes, 4). A score that no row defines is NaN."""
    options = {"labels": range(answers.task.size), "zero_division": np.nan}
    return np.transpose(precision_recall_fscore_support(answers.labels, answers.predicted, **options))


def class_curves(probabilities: np.ndarray, labels: np.ndarray) -> dict[int, Curve]:
    """Return the precision-recall curve of each class that has a row."""
    return {
        int(index): Curve(*precision_recall_curve(labels == index, probabilities[:, index])[:2])
        for index in np.unique(labels)
    }


def reliability(probabilities: np.ndarray, labels: np.ndarray, positive: int | None) -> Reliability:
    """Bin the positive class's probability, or without one the predicted class's, into tenths."""
    judged = probabilities.argmax(axis=1) if positive is None else np.full(len(labels), positive)
    promised = probabilities[np.arange(len(labels)), judged]
    tenths = np.minimum((promised * _BINS).astype(int), _BINS - 1)
    _, bins, rows = np.unique(tenths, return_inverse=True, return_counts=True)
    return Reliability(np.bincount(bins, promised) / rows, np.bincount(bins, labels == judged) / rows, rows)


def confident_mistakes(answers: Answers) -> np.ndarray:
    """Return the rows that the model got wrong, those whose label it thought least likely first."""
    wrong = np.flatnonzero(answers.predicted != answers.labels)
    return wrong[np.argsort(answers.probabilities[wrong, answers.labels[wrong]], kind="stable")]
