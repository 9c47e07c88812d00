"""Choose an ensemble from validation probabilities: the pool, the members' weights, then the calibration."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from smm4h.errors import UserError, suggest
from smm4h.selection.calibration import Calibration, fit_calibration, move_threshold
from smm4h.selection.metrics import Metric
from smm4h.selection.power_set import BUDGET, search

METHODS = ("best", "all", "top-5", "power-set", "bagged-power-set", "greedy", "bagged-greedy")
GREEDY_STEPS = 20
BAGS = 20
# Each bag's power set is over at most this many models, which keeps all of them exact and quick.
BAG_MODELS = 10
# Every member costs a whole forward pass, so one with under this share of the heaviest member's weight is dropped.
NEGLIGIBLE = 0.15


@dataclass(frozen=True)
class Rule:
    """How to choose: a method, the number of best models it may draw on, and what is fitted after it."""

    method: str
    pool_size: int
    calibrate: bool = True
    threshold: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise UserError(f"There is no ensemble method {self.method!r}. {suggest(self.method, METHODS)}")
        if self.pool_size < 1:
            raise UserError(f"An ensemble's pool size must be at least 1, not {self.pool_size}.")


@dataclass(frozen=True)
class Choice:
    """Weights over all the models given, which sum to 1. `proven` is False only for an unfinished power set."""

    weights: np.ndarray
    calibration: Calibration
    proven: bool

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        """Turn the models' probabilities (models, rows, classes) into the ensemble's (rows, classes)."""
        return self.calibration.apply(_blend(self.weights, probabilities))


def rank(probabilities: np.ndarray, labels: np.ndarray, metric: Metric) -> np.ndarray:
    """Order the models best first: by F1, then by Brier score. Adding a model never reorders the others."""
    errors = _errors(probabilities, labels)
    return np.lexsort((np.einsum("mrc,mrc->m", errors, errors), -metric.f1_each(probabilities.argmax(-1), labels)))


def choose(probabilities: np.ndarray, labels: np.ndarray, metric: Metric, rule: Rule, budget: int = BUDGET) -> Choice:
    """Keep the `rule.pool_size` best models, weight them and calibrate. `budget` bounds the power-set search."""
    pool = rank(probabilities, labels, metric)[: rule.pool_size]
    weights = np.zeros(len(probabilities))
    weights[pool], proven = _weigh(probabilities[pool], labels, metric, rule.method, budget)
    weights[weights < NEGLIGIBLE * weights.max()] = 0
    weights /= weights.sum()
    blend = _blend(weights, probabilities)
    calibration = fit_calibration(blend, labels) if rule.calibrate else Calibration(1.0, (0.0,) * metric.classes)
    if rule.threshold:
        calibration = move_threshold(calibration, blend, metric)
    return Choice(weights, calibration, proven)


def _weigh(pool: np.ndarray, labels: np.ndarray, metric: Metric, method: str, budget: int) -> tuple[np.ndarray, bool]:
    """Return relative weights for a pool that is ordered best first, and whether the search finished."""
    places = np.arange(len(pool))
    match method:
        case "power-set":
            subset = search(pool, labels, metric, budget)
            return np.isin(places, subset.members), subset.proven
        case "bagged-power-set":

            def power_set(models: np.ndarray, truth: np.ndarray) -> np.ndarray:
                members = search(models, truth, metric, budget).members
                return np.bincount(members, minlength=len(models)) / len(members)

            return _bagged(power_set, pool, labels, min(len(pool), BAG_MODELS)), True
        case "greedy":
            return _greedy(pool, labels), True
        case "bagged-greedy":
            return _bagged(_greedy, pool, labels, len(pool)), True
        case _:
            return places < {"best": 1, "top-5": 5, "all": len(pool)}[method], True


def _greedy(pool: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Add, with replacement, whichever model most lowers the Brier score, and keep the best ensemble on the way."""
    # The Brier score of a weighted mean is a quadratic form in the weights, so the rows are read only once.
    errors = _errors(pool, labels).reshape(len(pool), -1)
    products = errors @ errors.T
    alone = products.diagonal()
    picks = np.zeros((GREEDY_STEPS, len(pool)))
    for step in range(GREEDY_STEPS):
        picks[step:, (2 * products @ picks[step] + alone).argmin()] += 1
    weights = picks / picks.sum(1, keepdims=True)
    return weights[(weights @ products * weights).sum(1).argmin()]


def _bagged(
    weigh: Callable[[np.ndarray, np.ndarray], np.ndarray], pool: np.ndarray, labels: np.ndarray, models: int
) -> np.ndarray:
    """Add up the weights that `weigh` gives on bootstrap samples of the rows, each with `models` of the pool."""
    random = np.random.default_rng(0)
    weights = np.zeros(len(pool))
    for _ in range(BAGS):
        rows = random.integers(len(labels), size=len(labels))
        drawn = np.sort(random.permutation(len(pool))[:models])
        weights[drawn] += weigh(pool[drawn].take(rows, axis=1), labels[rows])
    return weights


def _errors(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return probabilities - np.eye(probabilities.shape[-1])[labels]


def _blend(weights: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    # Equal weights become exactly 1, so that a subset's tied votes stay tied as they were in the search.
    members = np.flatnonzero(weights)
    relative = weights[members] / weights.max()
    return (relative[:, None, None] * probabilities[members]).sum(0) / relative.sum()
