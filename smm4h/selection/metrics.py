"""Precision, recall and F1 as scikit-learn defines them, for one set of predictions or for a stack of them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["binary", "macro", "micro"]


def confusion(predicted: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Count rows by true class and predicted class: (..., rows) gives (..., classes, classes)."""
    cells = np.asarray(labels, dtype=np.int64) * classes + np.asarray(predicted, dtype=np.int64)
    stack = cells.shape[:-1]
    tables = int(np.prod(stack))
    cells += np.arange(tables).reshape(*stack, 1) * classes**2
    return np.bincount(cells.ravel(), minlength=tables * classes**2).reshape(*stack, classes, classes)


@dataclass(frozen=True)
class Metric:
    """A kind of F1: of the class `positive` (binary), the mean over classes (macro), or pooled over rows (micro)."""

    kind: Kind
    classes: int
    positive: int = 1

    def f1(self, predicted: np.ndarray, labels: np.ndarray) -> float:
        """Return the F1 of one set of predicted classes."""
        return float(self.f1_each(predicted, labels))

    def f1_each(self, predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the F1 of each set of predicted classes in a stack (..., rows)."""
        return self.f1_of(confusion(predicted, labels, self.classes))

    def f1_of(self, counts: np.ndarray) -> np.ndarray:
        """Return the F1 of each confusion matrix in a stack (..., classes, classes)."""
        return self._average(counts, (counts.sum(-1) + counts.sum(-2)) / 2)

    def scores(self, predicted: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """Return F1, precision and recall of this kind, and macro and micro F1 beside them."""
        counts = confusion(predicted, labels, self.classes)
        return {
            "f1": float(self.f1_of(counts)),
            "precision": float(self._average(counts, counts.sum(-2))),
            "recall": float(self._average(counts, counts.sum(-1))),
            "macro_f1": float(Metric("macro", self.classes).f1_of(counts)),
            "micro_f1": float(Metric("micro", self.classes).f1_of(counts)),
        }

    def _average(self, counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Average each class's correct rows over its total, in this metric's way."""
        hits = counts.diagonal(axis1=-2, axis2=-1)
        if self.kind == "binary":
            return _ratio(hits[..., self.positive], totals[..., self.positive])
        if self.kind == "micro":
            return _ratio(hits.sum(-1), totals.sum(-1))
        # A class that is neither a label nor a prediction has no score, so it cannot lower the mean.
        seen = counts.sum(-1) + counts.sum(-2) > 0
        return _ratio(_ratio(hits, totals).sum(-1), seen.sum(-1))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)
