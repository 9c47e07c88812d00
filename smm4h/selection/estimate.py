"""The F1 to expect on new posts, found by repeating the whole decision on folds and scoring the rows left out."""

from dataclasses import dataclass

import numpy as np

from smm4h.base.task import Tally, Task
from smm4h.selection.decision import Rule, decide
from smm4h.selection.ranking import rank
from smm4h.selection.settings import Judge
from smm4h.selection.uncertainty import interval, resampled

# With ten folds, a model that won by luck tends to win in all of them, and its luck goes uncounted.
FOLDS = 5
REPEATS = 4
# A fold's power set gets a small budget. The last gains of a long search are fitted to noise and don't carry over.
FOLD_BUDGET = 2_000_000
# The interval is for the score on a test set of this many posts, or more.
TEST_POSTS = 5000
# The odds of a model's skill grow as this power of the posts that it learns from. docs/benchmarks.md has the measure.
LEARNING = 0.2
# With this few posts in a class, what ships differs from the folds' models by half as much as luck moves their score.
UNSTEADY = 30


@dataclass(frozen=True)
class Estimate:
    """Expected F1 and its 95% interval."""

    f1: float
    low: float
    high: float


class CrossValidation:
    """Stratified folds of held-out probabilities. Give it every finished model, or the pool's choice goes uncounted."""

    def __init__(self, each: np.ndarray, classes: np.ndarray, groups: np.ndarray, task: Task, judge: Judge) -> None:
        self.each, self.classes, self.groups, self.task = each, classes, groups, task
        self.order = rank(each, classes, task, judge)
        # The repeat's number, the rows to decide on, the rows to score, and the models' ranking on the former.
        self.folds: list[tuple[int, np.ndarray, np.ndarray, np.ndarray]] = []
        random, rows = np.random.default_rng(0), np.arange(len(classes))
        _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
        for repeat in range(REPEATS):
            dealt = np.lexsort((random.random(len(firsts)), task.strata(classes)[firsts])).argsort()[group_of] % FOLDS
            for fold in np.unique(dealt):
                seen = rows[dealt != fold] if len(firsts) > 1 else rows
                self.folds.append((repeat, seen, rows[dealt == fold], rank(each[:, seen], classes[seen], task, judge)))

    def estimate(self, rule: Rule, growth: float = 1) -> Estimate:
        """Repeat `decide` on each fold, and score the rows left out.

        What ships has learnt from `growth` times as many posts as a model that gave held-out probabilities.
        """
        each, classes, task = self.each, self.classes, self.task
        predicted = np.zeros((REPEATS, *classes.shape), dtype=np.int64)
        apparent = []
        for repeat, seen, unseen, order in self.folds:
            answers = decide(each.take(seen, axis=1), classes[seen], task, rule, order, FOLD_BUDGET).predict(each)
            predicted[repeat, unseen] = answers[unseen]
            apparent.append(task.f1(answers[seen], classes[seen]))
        held_out = float(task.f1(predicted, classes).mean())
        f1 = _with_more_posts(held_out, task.tally(predicted[0], classes), len(classes), growth, task)
        # The test set's own luck adds variance, just as fewer held-out posts would. So does another model's.
        targets, spread = task.targets(classes), 1 + len(classes) / TEST_POSTS
        spread += (growth > 1) * UNSTEADY / (UNSTEADY + np.median(targets.sum(0)[task.scored]))
        draws = task.f1_of(*resampled([task.targets(predicted[0])], targets, self.groups, spread))
        # Each correction, for choosing and for more posts, is itself an estimate, and may be wrong by as much again.
        doubt = np.hypot(np.mean(apparent) - held_out, f1 - held_out) / 2
        return Estimate(f1, *interval(f1, draws + np.random.default_rng(1).normal(0, doubt, len(draws))))

    def size_curve(self, pool_size: int) -> list[dict[str, float]]:
        """For ensembles grown one model at a time by F1, give each size's F1 on the rows that chose it and others."""
        rows = np.arange(len(self.classes))
        validation = self.task.f1(self._grow(rows, rows, self.order[:pool_size]), self.classes)
        predicted = np.zeros((REPEATS, len(validation), *self.classes.shape), dtype=np.int64)
        for repeat, seen, unseen, order in self.folds:
            predicted[repeat][:, unseen] = self._grow(seen, unseen, order[:pool_size])
        scores = zip(validation.tolist(), self.task.f1(predicted, self.classes).mean(0).tolist(), strict=True)
        return [{"size": size, "validation": own, "held_out": other} for size, (own, other) in enumerate(scores, 1)]

    def _grow(self, seen: np.ndarray, scored: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """Add whichever model gives the best F1 on the rows seen, and return each size's classes for the others."""
        known, waiting = self.each.take(seen, axis=1), pool.tolist()
        order: list[int] = []
        while waiting:
            means = (known[order].sum(0) + known[waiting]) / (len(order) + 1)
            order.append(waiting.pop(self.task.f1(self.task.likeliest(means), self.classes[seen]).argmax()))
        sizes = np.arange(1, len(order) + 1)[:, None, None]
        return self.task.likeliest(self.each[order].take(scored, axis=1).cumsum(0) / sizes)


def _with_more_posts(f1: float, tally: Tally, rows: int, growth: float, task: Task) -> float:
    """Move an F1 along a learning curve. Neither a model at chance nor a perfect one gains."""
    chance = float(task.f1_of(tally._replace(hits=tally.labelled * tally.predicted / rows)))
    if not chance < f1 < 1:
        return f1
    odds = (f1 - chance) / (1 - f1) * growth**LEARNING
    return chance + (1 - chance) * odds / (1 + odds)
