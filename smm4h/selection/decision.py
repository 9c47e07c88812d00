"""From held-out probabilities to a decision: the pool, the members' weights, the calibration, then the thresholds."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from smm4h.base.task import Scale, Task
from smm4h.selection.calibration import calibrated, fit_calibration, fit_offsets
from smm4h.selection.power_set import BUDGET, search
from smm4h.selection.ranking import rank
from smm4h.selection.settings import Judge, Method

GREEDY_STEPS = 20
BAGS = 20
# Each bag's power set is over at most this many models, which keeps all of them exact and quick.
BAG_MODELS = 10
# Every member costs a whole forward pass, so one with under this share of the heaviest member's weight is dropped.
NEGLIGIBLE = 0.15


@dataclass(frozen=True)
class Rule:
    """How to decide: a method, the number of best models it may draw on, and what is fitted after it."""

    method: Method
    pool_size: int
    calibrate: bool = True
    threshold: bool = False
    judge: Judge = "brier"


@dataclass(frozen=True)
class Decision:
    """How models' probabilities become one calibrated answer, and that a label. It is saved with the model."""

    task: Task
    weights: tuple[float, ...]
    scale: Scale
    bias: tuple[float, ...]
    # The thresholds: added to the calibrated log probabilities before the largest is taken.
    offsets: tuple[float, ...]
    # False only for a power-set search that ran out of budget.
    proven: bool = True
    # How far, in logits, the members that have not been asked may move an answer, for each unit of their weight.
    doubt: float | None = None

    def blend(self, each: np.ndarray) -> np.ndarray:
        """Return the weighted mean (rows, classes) of the models' probabilities (models, rows, classes)."""
        # Equal weights become exactly 1, so that a subset's tied votes stay tied as they were in the search.
        members = np.flatnonzero(self.weights)
        relative = np.take(self.weights, members) / max(self.weights)
        return (relative[:, None, None] * each[members]).sum(0) / relative.sum()

    def probabilities(self, each: np.ndarray) -> np.ndarray:
        """Return the calibrated probabilities, given the models'."""
        return self.calibrate(self.blend(each))

    def calibrate(self, blend: np.ndarray) -> np.ndarray:
        """Return the calibrated probabilities, given a mean of the models'."""
        return calibrated(blend, self.scale, self.bias, self.task)

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        """Return logits with the thresholds in them, given calibrated probabilities."""
        return self.task.logits(probabilities) + np.asarray(self.offsets)

    def classes(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each row's class, given calibrated probabilities. It need not be the likeliest."""
        return self.task.decide(self.logits(probabilities))

    def predict(self, each: np.ndarray) -> np.ndarray:
        """Return each row's class, given the models' probabilities."""
        return self.classes(self.probabilities(each))


def decide(
    each: np.ndarray, classes: np.ndarray, task: Task, rule: Rule, order: np.ndarray | None = None, budget: int = BUDGET
) -> Decision:
    """Fit a decision to held-out probabilities. `order` is their ranking if known, and `budget` the power set's."""
    pool = (rank(each, classes, task, rule.judge) if order is None else order)[: rule.pool_size]
    weights, zeros = np.zeros(len(each)), (0.0,) * task.size
    weights[pool], proven = _weigh(each[pool], classes, task, rule.method, budget)
    weights[weights < NEGLIGIBLE * weights.max()] = 0
    decision = Decision(task, tuple((weights / weights.sum()).tolist()), 1.0, zeros, zeros, proven)
    if rule.calibrate:
        scale, bias = fit_calibration(decision.blend(each), task.targets(classes), task)
        decision = replace(decision, scale=scale, bias=bias)
    return replace(decision, offsets=fit_offsets(decision.probabilities(each), task)) if rule.threshold else decision


def _weigh(pool: np.ndarray, classes: np.ndarray, task: Task, method: Method, budget: int) -> tuple[np.ndarray, bool]:
    """Return relative weights for a pool that is ordered best first, and whether the search finished."""

    def power_set(models: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, bool]:
        subset = search(models, truth, task, budget)
        return np.bincount(subset.members, minlength=len(models)) / len(subset.members), subset.proven

    def greedy(models: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, bool]:
        return _greedy(models - task.targets(truth)), True

    match method:
        case "power-set":
            return power_set(pool, classes)
        case "bagged-power-set":
            return _bagged(power_set, pool, classes, min(len(pool), BAG_MODELS)), True
        case "greedy":
            return greedy(pool, classes)
        case "bagged-greedy":
            return _bagged(greedy, pool, classes, len(pool)), True
        case _:
            return np.arange(len(pool)) < {"best": 1, "top-5": 5, "all": len(pool)}[method], True


def _greedy(errors: np.ndarray) -> np.ndarray:
    """Add, with replacement, whichever model most lowers the Brier score, and keep the best ensemble on the way."""
    # The Brier score of a weighted mean is a quadratic form in the weights, so the rows are read only once.
    errors = errors.reshape(len(errors), -1)
    products = errors @ errors.T
    alone = products.diagonal()
    picks = np.zeros((GREEDY_STEPS, len(errors)))
    for step in range(GREEDY_STEPS):
        picks[step:, (2 * products @ picks[step] + alone).argmin()] += 1
    weights = picks / picks.sum(1, keepdims=True)
    return weights[(weights @ products * weights).sum(1).argmin()]


def _bagged(weigh: Callable[..., tuple], pool: np.ndarray, classes: np.ndarray, models: int) -> np.ndarray:
    """Add up the weights that `weigh` gives on bootstrap samples of the rows, each with `models` of the pool."""
    random = np.random.default_rng(0)
    weights = np.zeros(len(pool))
    for _ in range(BAGS):
        rows = random.integers(len(classes), size=len(classes))
        drawn = np.sort(random.permutation(len(pool))[:models])
        weights[drawn] += weigh(pool[drawn].take(rows, axis=1), classes[rows])[0]
    return weights
