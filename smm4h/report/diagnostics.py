"""Where the shipped model goes wrong on the validation rows: arrays in, numbers out."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_curve

_BINS = 10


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


@dataclass(frozen=True)
class ClassScore:
    """A class's scores. Each is None where no row defines it."""

    rows: int
    precision: float | None
    recall: float | None
    f1: float | None


def class_scores(confusion: np.ndarray) -> list[ClassScore]:
    """Return each class's scores, from counts of true class by predicted class."""
    counts = zip(confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0), strict=True)
    return [
        ClassScore(int(true), _share(hits, predicted), _share(hits, true), _share(2 * hits, true + predicted))
        for hits, true, predicted in counts
    ]


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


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


def confident_mistakes(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the rows that the model got wrong, those it was surest of first."""
    wrong = np.flatnonzero(probabilities.argmax(axis=1) != labels)
    return wrong[np.argsort(-probabilities[wrong].max(axis=1), kind="stable")]
