"""What is being learnt. The loss, the activation, the decision rule and the scores are chosen here alone.

`classes` holds posts' true or predicted labels: an index for each post, or with several labels a row of 0 and 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from smm4h.base.settings import Metric

# The smallest normal float32: it keeps the logarithm of a zero finite and changes no other probability.
FLOOR = 2.0**-126
# What calibration multiplies logits by. Where a post can have several labels, each has its own.
Scale = float | tuple[float, ...]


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
    multi_label: ClassVar = False
    problem_type: ClassVar = "single_label_classification"

    @staticmethod
    def of(labels: list[str], metric: Metric, positive: str | None, multi_label: bool = False) -> "Task":
        """Return the task for labels that were read. `binary` means `macro` where no class is positive."""
        kind = MultiLabelTask if multi_label else Task
        if positive is None:
            return kind(tuple(labels), "macro" if metric == "binary" else metric)
        return kind(tuple(labels), metric, labels.index(positive))

    @property
    def size(self) -> int:
        """The number of classes."""
        return len(self.labels)

    @property
    def scored(self) -> list[int]:
        """The classes that the metric is about."""
        return [self.positive] if self.metric == "binary" else list(range(self.size))

    def classes_of(self, indices: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the classes of posts, given the positions of each one's labels."""
        return np.array([index for (index,) in indices], dtype=np.int64)

    def names(self, classes: np.ndarray) -> list[Any]:
        """Return each post's label."""
        return [self.labels[index] for index in classes]

    def targets(self, classes: np.ndarray) -> np.ndarray:
        """Return the probabilities that a perfect model would give to posts of these classes."""
        return np.eye(self.size)[classes]

    def strata(self, classes: np.ndarray) -> np.ndarray:
        """Return the one class by which each post is sampled or dealt."""
        return classes

    def outcomes(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the probabilities of all that the loss tells apart. The first `size` are the classes'."""
        return probabilities

    def balanced(self, outcomes: np.ndarray) -> np.ndarray:
        """Weigh true outcomes so that each has the same total, and a gradient keeps its size."""
        totals = outcomes.sum(0)
        return _ratio(outcomes, totals) * totals.sum() / np.count_nonzero(totals)

    def starting_bias(self, outcomes: np.ndarray) -> list[float]:
        """Return what to add to a new head's logits, given the outcomes that it is to learn."""
        return [0.0] * self.size

    def log_outcomes(self, logits: Any) -> Any:
        """Apply the activation to an array or a tensor of (..., classes), and give `outcomes` on the log scale."""
        if not isinstance(logits, np.ndarray):
            return logits.float().log_softmax(-1)
        shifted = logits.astype(float) - logits.max(-1, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Apply the activation, in double precision."""
        return np.exp(self.log_outcomes(logits)[..., : self.size])

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        """Return logits that give these probabilities."""
        return np.log(np.maximum(probabilities, FLOOR, dtype=float))

    def loss(self, logits: Any, outcomes: Any) -> Any:
        """Return the cross-entropy, summed over rows. The true outcomes may be soft, or carry a weight."""
        return -(outcomes * self.log_outcomes(logits)).sum()

    def decide(self, logits: np.ndarray) -> np.ndarray:
        """Return each row's class."""
        return logits.argmax(-1)

    def likeliest(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each row's class with no threshold moved."""
        return probabilities.argmax(-1)

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the probability of the least sure part of each row's likeliest answer."""
        return probabilities.max(-1)

    def margins(self, logits: np.ndarray) -> np.ndarray:
        """Return how far each class's logit could fall before it is no longer given. Below zero it is not given."""
        second, first = np.partition(logits, -2, axis=-1)[:, -2:].T[..., None]
        return logits - np.where(logits == first, second, first)

    def window_weights(self, logits: np.ndarray) -> np.ndarray:
        """Weigh the windows of a long post. It is positive if any part is; with no positive class, all parts count."""
        if self.metric != "binary":
            return np.full((len(logits), 1), 1 / len(logits))
        # A margin that is linear in the logits picks the same window before and after calibration.
        return np.arange(len(logits))[:, None] == (logits[:, self.positive] - logits.mean(1)).argmax()

    def confusion(self, predicted: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Count rows by true class and predicted class: (..., rows) gives (..., classes, classes)."""
        cells = np.asarray(classes, dtype=np.int64) * self.size + np.asarray(predicted, dtype=np.int64)
        stack = cells.shape[:-1]
        tables = int(np.prod(stack))
        cells += np.arange(tables).reshape(*stack, 1) * self.size**2
        return np.bincount(cells.ravel(), minlength=tables * self.size**2).reshape(*stack, self.size, self.size)

    def tally(self, predicted: np.ndarray, classes: np.ndarray) -> Tally:
        """Count predicted classes, or each set in a stack, against the true ones."""
        return Tally.of(self.confusion(predicted, classes))

    def f1(self, predicted: np.ndarray, classes: np.ndarray) -> Any:
        """Return the F1 of predicted classes, or of each set in a stack."""
        return self.f1_of(self.tally(predicted, classes))

    def f1_of(self, tally: Tally) -> Any:
        """Return the F1 of a tally, or of each in a stack."""
        return self._average(tally, (tally.labelled + tally.predicted) / 2)

    def scores(self, predicted: np.ndarray, classes: np.ndarray) -> dict[str, float]:
        """Return F1, precision and recall of the task's kind, and macro and micro F1 beside them."""
        return {name: float(value) for name, value in self.scores_of(self.tally(predicted, classes)).items()}

    def scores_of(self, tally: Tally) -> dict[str, Any]:
        """Return the same for a tally, or for each in a stack."""
        return {
            "f1": self.f1_of(tally),
            "precision": self._average(tally, tally.predicted),
            "recall": self._average(tally, tally.labelled),
            "macro_f1": replace(self, metric="macro").f1_of(tally),
            "micro_f1": replace(self, metric="micro").f1_of(tally),
        }

    def _average(self, tally: Tally, totals: np.ndarray) -> np.ndarray:
        """Average each class's true positives over its total, in the metric's way."""
        if self.metric == "binary":
            return _ratio(tally.hits[..., self.positive], totals[..., self.positive])
        if self.metric == "micro":
            return _ratio(tally.hits.sum(-1), totals.sum(-1))
        # A class that is neither a label nor a prediction has no score, so it cannot lower the mean.
        return _ratio(_ratio(tally.hits, totals).sum(-1), (tally.labelled + tally.predicted > 0).sum(-1))


@dataclass(frozen=True)
class MultiLabelTask(Task):
    """Giving a post any number of `labels`. Each has two outcomes: it applies, or it does not."""

    multi_label: ClassVar = True
    problem_type: ClassVar = "multi_label_classification"

    def classes_of(self, indices: Sequence[Sequence[int]]) -> np.ndarray:
        classes = np.zeros((len(indices), self.size), dtype=np.int64)
        for row, own in zip(classes, indices, strict=True):
            row[list(own)] = 1
        return classes

    def names(self, classes: np.ndarray) -> list[Any]:
        return [[label for label, given in zip(self.labels, row, strict=True) if given] for row in classes.tolist()]

    def targets(self, classes: np.ndarray) -> np.ndarray:
        return classes.astype(float)

    def strata(self, classes: np.ndarray) -> np.ndarray:
        """A post goes by its rarest label. Those with none go together, as `size`."""
        return np.where(classes.any(1), np.where(classes, classes.sum(0), np.inf).argmin(1), self.size)

    def outcomes(self, probabilities: np.ndarray) -> np.ndarray:
        return np.concatenate([probabilities, 1 - probabilities], axis=-1)

    def starting_bias(self, outcomes: np.ndarray) -> list[float]:
        """Each label starts at its share. From one half, a short training would go on learning that most are absent."""
        applies, does_not = np.log(1 + outcomes.sum(0)).reshape(2, -1)
        return (applies - does_not).tolist()

    def log_outcomes(self, logits: Any) -> Any:
        if isinstance(logits, np.ndarray):
            return -np.logaddexp(0, np.concatenate([-logits, logits], axis=-1, dtype=float))
        import torch

        return torch.nn.functional.logsigmoid(torch.cat([logits, -logits], -1).float())

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        return super().logits(probabilities) - np.log(np.maximum(1 - probabilities, np.finfo(float).eps))

    def decide(self, logits: np.ndarray) -> np.ndarray:
        return (logits > 0).astype(np.int64)

    def likeliest(self, probabilities: np.ndarray) -> np.ndarray:
        return self.decide(probabilities - 0.5)

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        return np.maximum(probabilities, 1 - probabilities).min(-1)

    def margins(self, logits: np.ndarray) -> np.ndarray:
        return logits

    def window_weights(self, logits: np.ndarray) -> np.ndarray:
        """A label applies to a post if it does to any part."""
        return np.arange(len(logits))[:, None] == logits.argmax(0)

    def confusion(self, predicted: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Give each label a matrix of its own: (..., labels, 2, 2)."""
        return Task(("no", "yes")).confusion(np.swapaxes(predicted, -1, -2), classes.T)

    def tally(self, predicted: np.ndarray, classes: np.ndarray) -> Tally:
        return Tally(*(part[..., 1] for part in super().tally(predicted, classes)))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)
