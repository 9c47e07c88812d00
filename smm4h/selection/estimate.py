"""The F1 to expect on new posts, found by repeating the whole choice on folds and scoring the rows left out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from smm4h.selection.ensemble import Rule, choose, rank
from smm4h.selection.metrics import Metric, confusion
from smm4h.selection.uncertainty import central_95, plausible_confusions

# With ten folds, a model that won by luck tends to win in all of them, and its luck goes uncounted.
FOLDS = 5
REPEATS = 4
# A fold's power set gets a small budget. The last gains of a long search are fitted to noise and don't carry over.
FOLD_BUDGET = 2_000_000
# The interval is for the score on a test set this many times the size of the validation set, or larger.
TEST_SET_RATIO = 4


@dataclass(frozen=True)
class Estimate:
    """Expected F1, its 95% interval, and the mean out-of-fold confusion matrix (true class by predicted class)."""

    f1: float
    low: float
    high: float
    confusion: np.ndarray


def estimate(probabilities: np.ndarray, labels: np.ndarray, metric: Metric, rule: Rule) -> Estimate:
    """Cross-validate `choose`. Give it every finished trial, or the choice of the pool goes uncounted."""
    predicted = np.zeros((REPEATS, len(labels)), dtype=np.int64)
    apparent = []
    for repeat, seen, unseen in _folds(labels):
        choice = choose(probabilities.take(seen, axis=1), labels[seen], metric, rule, FOLD_BUDGET)
        classes = choice.apply(probabilities).argmax(-1)
        predicted[repeat, unseen] = classes[unseen]
        apparent.append(metric.f1(classes[seen], labels[seen]))
    counts = confusion(predicted, labels, metric.classes)
    f1, mean_counts = float(metric.f1_of(counts).mean()), counts.mean(0)
    low, high = _interval(mean_counts, metric, optimism=float(np.mean(apparent)) - f1)
    return Estimate(f1, min(low, f1), max(high, f1), mean_counts)


def size_curve(probabilities: np.ndarray, labels: np.ndarray, metric: Metric, pool_size: int) -> list[dict[str, float]]:
    """For ensembles grown one model at a time by F1, give each size's F1 on the rows that chose it and on others."""

    def grow(seen: np.ndarray, scored: np.ndarray) -> np.ndarray:
        order = _forward_order(probabilities.take(seen, axis=1), labels[seen], metric, pool_size)
        return probabilities[order].take(scored, axis=1).cumsum(0).argmax(-1)

    rows = np.arange(len(labels))
    validation = metric.f1_each(grow(rows, rows), labels)
    predicted = np.zeros((REPEATS, len(validation), len(labels)), dtype=np.int64)
    for repeat, seen, unseen in _folds(labels):
        predicted[repeat][:, unseen] = grow(seen, unseen)
    held_out = metric.f1_each(predicted, labels).mean(0)
    return [
        {"size": index + 1, "validation": float(validation[index]), "held_out": float(held_out[index])}
        for index in range(len(validation))
    ]


def _folds(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield the repeat's number, the rows to choose on and the rows to score, stratified by class."""
    random = np.random.default_rng(0)
    for repeat in range(REPEATS):
        dealt = np.lexsort((random.random(len(labels)), labels))
        for fold in range(min(FOLDS, len(labels))):
            yield repeat, np.delete(dealt, np.s_[fold::FOLDS]), dealt[fold::FOLDS]


def _interval(counts: np.ndarray, metric: Metric, optimism: float) -> tuple[float, float]:
    """Combine the chance in which rows were drawn with the doubt about the correction for choosing.

    The optimism that was taken off is itself an estimate, so it is allowed to be wrong by as much again.
    """
    random = np.random.default_rng(0)
    # The test set's own luck adds variance, just as fewer validation rows would.
    plausible = plausible_confusions(counts / (1 + 1 / TEST_SET_RATIO), random)
    # The draws must average over the same classes as the score does, so the prior brings in no other.
    labelled, predicted = counts.sum(1) > 0, counts.sum(0) > 0
    draws = metric.f1_of(plausible * np.outer(labelled, labelled | predicted))
    low, high = central_95(draws + random.normal(0, abs(optimism) / 2, len(draws))).clip(0, 1)
    return float(low), float(high)


def _forward_order(probabilities: np.ndarray, labels: np.ndarray, metric: Metric, pool_size: int) -> list[int]:
    """Order the pool so that each model is the one that gives the best F1 when added to those before it."""
    waiting = rank(probabilities, labels, metric)[:pool_size].tolist()
    order: list[int] = []
    while waiting:
        sums = probabilities[order].sum(0) + probabilities[waiting]
        order.append(waiting.pop(metric.f1_each(sums.argmax(-1), labels).argmax()))
    return order
