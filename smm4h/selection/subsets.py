"""The power-set problem reduced to the rows that matter, and the two searches of it that need only NumPy."""

from dataclasses import dataclass

import numpy as np

from smm4h.base.task import Tally, Task

# A subset's merit is its F1 less this much per member: above F1's rounding error, and below any real difference.
MEMBER_COST = 1e-14
# A summed margin this far from zero has the same sign in whatever order it is added up.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Dispute:
    """The rows on which the models disagree, and the confusion matrix of the rest, which no subset changes."""

    probabilities: np.ndarray  # (models, classes, disputed rows)
    labels: np.ndarray
    settled: np.ndarray
    task: Task

    @classmethod
    def of(cls, probabilities: np.ndarray, labels: np.ndarray, task: Task) -> "Dispute":
        """Set aside the rows on which every model clearly prefers the same class."""
        by_class = np.ascontiguousarray(probabilities.transpose(0, 2, 1), dtype=np.float64)
        first = by_class[0].argmax(0)
        contenders = (by_class >= by_class[:, first, np.arange(len(labels))][:, None] - ROUNDING).any(0)
        disputed = contenders.sum(0) > 1
        settled = task.confusion(first[~disputed], labels[~disputed])
        return cls(by_class.compress(disputed, axis=2), labels[disputed], settled, task)

    def merits(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return the merit of subsets given their summed probabilities (subsets, classes, disputed rows)."""
        # This is argmax, which NumPy computes several times more slowly over so short an axis.
        top, predicted = sums[:, 0], np.zeros(sums[:, 0].shape, dtype=np.int16)
        for column in range(1, self.task.size):
            predicted = np.maximum(predicted, (sums[:, column] > top) * np.int16(column))
            top = np.maximum(top, sums[:, column])
        f1 = self.task.f1_of(Tally.of(self.settled + self.task.confusion(predicted, self.labels)))
        return _merits(f1, sizes)


@dataclass(frozen=True)
class LabelDispute:
    """The same for posts with several labels, where what is disputed is whether one label applies to one post."""

    probabilities: np.ndarray  # (models, 1, disputed pairs), less one half
    # What each pair adds to a tally if it is predicted, as (pairs, labels), beside the tally of all else.
    hits: np.ndarray
    predicted: np.ndarray
    settled: Tally
    task: Task

    @classmethod
    def of(cls, probabilities: np.ndarray, labels: np.ndarray, task: Task) -> "LabelDispute":
        """Set aside the pairs on which every model clearly agrees."""
        margins = probabilities - 0.5
        given, denied = (margins > ROUNDING).all(0), (margins < -ROUNDING).all(0)
        rows, columns = np.nonzero(~(given | denied))
        predicted = np.eye(task.size, dtype=np.float32)[columns]
        hits = predicted * labels[rows].astype(np.float32)
        return cls(margins[:, None, rows, columns], hits, predicted, task.tally(given, labels), task)

    def merits(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return the merit of subsets given their summed margins."""
        given, (hits, labelled, predicted) = (sums[:, 0] > 0).astype(np.float32), self.settled
        tally = Tally(hits + given @ self.hits, labelled, predicted + given @ self.predicted)
        return _merits(self.task.f1_of(tally), sizes)


def _merits(f1: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.where(sizes > 0, f1 - MEMBER_COST * sizes, -1.0)


def subset_sums(values: np.ndarray) -> np.ndarray:
    """Sum every subset of the first axis, in index order. Bit i of a result's index says whether it includes i."""
    sums = np.zeros((2 ** len(values), *values.shape[1:]), dtype=values.dtype)
    for index, value in enumerate(values):
        np.add(sums[: 2**index], value, out=sums[2**index : 2 ** (index + 1)])
    return sums


def try_all(dispute: Dispute | LabelDispute) -> np.ndarray:
    """Score every subset at once, and return the best as a mask over the models."""
    models = np.arange(len(dispute.probabilities))
    merits = dispute.merits(subset_sums(dispute.probabilities), subset_sums(np.ones_like(models)))
    tied = np.flatnonzero(merits > merits.max() - MEMBER_COST / 2)
    masks = (tied[:, None] >> models) & 1
    return np.array(max(masks.tolist()), dtype=bool)


def tabu_search(dispute: Dispute | LabelDispute, steps: int) -> np.ndarray:
    """Walk from the empty set by the best addition or removal not made lately, and return the best subset met.

    The first step tries each model alone, so the result is never worse than the best single model.
    """
    count = len(dispute.probabilities)
    pauses = np.random.default_rng(0).integers(1, count // 3 + 2, steps)
    members, frozen_until = np.zeros(count, dtype=bool), np.zeros(count, dtype=int)
    best, best_merit = members, -1.0
    for step in range(steps):
        signs = np.where(members, -1, 1)
        sums = dispute.probabilities[members].sum(0) + signs[:, None, None] * dispute.probabilities
        merits = dispute.merits(sums, members.sum() + signs)
        move = np.where((frozen_until <= step) | (merits > best_merit), merits, -2.0).argmax()
        members[move] ^= True
        frozen_until[move] = step + 1 + pauses[step]
        if merits[move] > best_merit:
            best, best_merit = members.copy(), merits[move]
    return best
