"""The F1 to expect on new posts, found by repeating the whole decision on folds and scoring the rows left out."""

from dataclasses import dataclass

import numpy as np

from smm4h.base.task import Tally, Task
from smm4h.selection.decision import Rule, decide
from smm4h.selection.ranking import rank
from smm4h.selection.settings import Judge
from smm4h.selection.uncertainty import central_95, draws_for, with_prior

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


class CrossValidation:
    """Stratified folds of held-out probabilities. Give it every finished model, or the pool's choice goes uncounted."""

    def __init__(self, each: np.ndarray, classes: np.ndarray, task: Task, judge: Judge) -> None:
        self.each, self.classes, self.task = each, classes, task
        self.order = rank(each, classes, task, judge)
        # The repeat's number, the rows to decide on, the rows to score, and the models' ranking on the former.
        self.folds: list[tuple[int, np.ndarray, np.ndarray, np.ndarray]] = []
        random = np.random.default_rng(0)
        for repeat in range(REPEATS):
            dealt = np.lexsort((random.random(len(classes)), classes))
            for fold in range(min(FOLDS, len(classes))):
                seen = np.delete(dealt, np.s_[fold::FOLDS])
                self.folds.append((repeat, seen, dealt[fold::FOLDS], rank(each[:, seen], classes[seen], task, judge)))

    def estimate(self, rule: Rule) -> Estimate:
        """Repeat `decide` on each fold, and score the rows left out."""
        each, classes, task = self.each, self.classes, self.task
        predicted = np.zeros((REPEATS, len(classes)), dtype=np.int64)
        apparent = []
        for repeat, seen, unseen, order in self.folds:
            answers = decide(each.take(seen, axis=1), classes[seen], task, rule, order, FOLD_BUDGET).predict(each)
            predicted[repeat, unseen] = answers[unseen]
            apparent.append(task.f1(answers[seen], classes[seen]))
        f1, counts = float(task.f1(predicted, classes).mean()), task.confusion(predicted, classes).mean(0)
        low, high = _interval(counts, task, optimism=float(np.mean(apparent)) - f1)
        return Estimate(f1, min(low, f1), max(high, f1), counts)

    def size_curve(self, pool_size: int) -> list[dict[str, float]]:
        """For ensembles grown one model at a time by F1, give each size's F1 on the rows that chose it and others."""
        rows = np.arange(len(self.classes))
        validation = self.task.f1(self._grow(rows, rows, self.order[:pool_size]), self.classes)
        predicted = np.zeros((REPEATS, len(validation), len(rows)), dtype=np.int64)
        for repeat, seen, unseen, order in self.folds:
            predicted[repeat][:, unseen] = self._grow(seen, unseen, order[:pool_size])
        scores = zip(validation.tolist(), self.task.f1(predicted, self.classes).mean(0).tolist(), strict=True)
        return [{"size": size, "validation": own, "held_out": other} for size, (own, other) in enumerate(scores, 1)]

    def _grow(self, seen: np.ndarray, scored: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """Add whichever model gives the best F1 on the rows seen, and return each size's classes for the others."""
        known, waiting = self.each.take(seen, axis=1), pool.tolist()
        order: list[int] = []
        while waiting:
            sums = known[order].sum(0) + known[waiting]
            order.append(waiting.pop(self.task.f1(self.task.decide(sums), self.classes[seen]).argmax()))
        return self.task.decide(self.each[order].take(scored, axis=1).cumsum(0))


def _interval(counts: np.ndarray, task: Task, optimism: float) -> tuple[float, float]:
    """Combine the chance in which rows were drawn with the doubt about the correction for choosing.

    The optimism that was taken off is itself an estimate, so it is allowed to be wrong by as much again.
    """
    random = np.random.default_rng(0)
    # The test set's own luck adds variance, just as fewer validation rows would.
    plausible = random.gamma(with_prior(counts / (1 + 1 / TEST_SET_RATIO)), size=(draws_for(task.size), *counts.shape))
    # The draws must average over the same classes as the score does, so the prior brings in no other.
    labelled, predicted = counts.sum(1) > 0, counts.sum(0) > 0
    draws = task.f1_of(Tally.of(plausible * np.outer(labelled, labelled | predicted)))
    low, high = central_95(draws + random.normal(0, abs(optimism) / 2, len(draws))).clip(0, 1)
    return float(low), float(high)
