"""What is being learnt. The loss, the activation, the decision rule and the scores are chosen here alone."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from smm4h.base.settings import Metric

# The smallest normal float32: it keeps the logarithm of a zero finite and changes no other probability.
FLOOR = 2.0**-126


class Tally(NamedTuple):
    """Each class's true positives, labelled posts and predicted posts, as (..., classes). F1 needs no more."""

    hits: np.ndarray
    labelled: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, confusion: np.ndarray) -> "Tally":
        """Sum up a confusion matrix, or a stack of them."""
        return cls(confusion.diagonal(axis1=-2, axis2=-1), confusion.sum(-1), confusion.sum(-2))


@dataclass(frozen=True)
class Task:
    """Giving a post one of `labels`, scored by F1 as scikit-learn defines it. `positive` is the class of binary F1."""

    labels: tuple[str, ...]
    metric: Metric = "binary"
    positive: int = 1
    problem_type: ClassVar = "single_label_classification"

    @classmethod
    def of(cls, labels: list[str], metric: Metric, positive: str | None) -> "Task":
        """Return the task for labels that were read. `binary` means `macro` where no class is positive."""
        if positive is None:
            return cls(tuple(labels), "macro" if metric == "binary" else metric)
        return cls(tuple(labels), metric, labels.index(positive))

    @property
    def size(self) -> int:
        """The number of classes."""
        return len(self.labels)

    def targets(self, classes: np.ndarray) -> np.ndarray:
        """Return the probabilities that a perfect model would give to posts of these classes."""
        return np.eye(self.size)[classes]

    def log_probabilities(self, logits: Any) -> Any:
        """Apply the activation to an array or a tensor of (..., classes), on the log scale."""
        if not isinstance(logits, np.ndarray):
            return logits.float().log_softmax(-1)
        shifted = logits.astype(float) - logits.max(-1, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Apply the activation, in double precision."""
        return np.exp(self.log_probabilities(logits))

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        """Return logits that give these probabilities."""
        return np.log(np.maximum(probabilities, FLOOR, dtype=float))

    def loss(self, logits: Any, targets: Any) -> Any:
        """Return the cross-entropy, summed over rows. Targets may be soft, or carry a row's weight."""
        return -(targets * self.log_probabilities(logits)).sum()

    def decide(self, logits: np.ndarray) -> np.ndarray:
        """Return each row's class."""
        return logits.argmax(-1)

    def window_weights(self, logits: np.ndarray) -> np.ndarray:
        """Weigh the windows of a long post. It is positive if any part is; with no positive class, all parts count."""
        if self.metric != "binary":
            return np.full(len(logits), 1 / len(logits))
        # A margin that is linear in the logits picks the same window before and after calibration.
        return np.arange(len(logits)) == (logits[:, self.positive] - logits.mean(1)).argmax()

    def confusion(self, predicted: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Count rows by true class and predicted class: (..., rows) gives (..., classes, classes)."""
        cells = np.asarray(classes, dtype=np.int64) * self.size + np.asarray(predicted, dtype=np.int64)
        stack = cells.shape[:-1]
        tables = int(np.prod(stack))
        cells += np.arange(tables).reshape(*stack, 1) * self.size**2
        return np.bincount(cells.ravel(), minlength=tables * self.size**2).reshape(*stack, self.size, self.size)

    def f1(self, predicted: np.ndarray, classes: np.ndarray) -> Any:
        """Return the F1 of predicted classes, or of each set in a stack (..., rows)."""
        return self.f1_of(Tally.of(self.confusion(predicted, classes)))

    def f1_of(self, tally: Tally) -> Any:
        """Return the F1 of a tally, or of each in a stack."""
        return self._average(tally, (tally.labelled + tally.predicted) / 2)

    def scores(self, predicted: np.ndarray, classes: np.ndarray) -> dict[str, float]:
        """Return F1, precision and recall of the task's kind, and macro and micro F1 beside them."""
        tally = Tally.of(self.confusion(predicted, classes))
        return {
            "f1": float(self.f1_of(tally)),
            "precision": float(self._average(tally, tally.predicted)),
            "recall": float(self._average(tally, tally.labelled)),
            "macro_f1": float(replace(self, metric="macro").f1_of(tally)),
            "micro_f1": float(replace(self, metric="micro").f1_of(tally)),
        }

    def _average(self, tally: Tally, totals: np.ndarray) -> np.ndarray:
        """Average each class's true positives over its total, in the metric's way."""
        if self.metric == "binary":
            return _ratio(tally.hits[..., self.positive], totals[..., self.positive])
        if self.metric == "micro":
            return _ratio(tally.hits.sum(-1), totals.sum(-1))
        # A class that is neither a label nor a prediction has no score, so it cannot lower the mean.
        return _ratio(_ratio(tally.hits, totals).sum(-1), (tally.labelled + tally.predicted > 0).sum(-1))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)
