"""The luck of the posts: an interval for any score, and whether a gain is clear of it.

Posts of one group, such as repeats or one author's, are drawn together, and so count once.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from smm4h.base.task import Tally, Task

DRAWS = 2000
# More groups than this are drawn in bundles, which vary as much.
BUNDLES = 2000
# Each class starts with this many true positives, false negatives and false positives (Jeffreys's prior). Unlike a
# plain bootstrap, that allows for kinds of mistake that a few posts happen not to show.
PRIOR = 0.5


def central_95(draws: np.ndarray) -> np.ndarray:
    """Return the two ends of the central 95% of `draws`, along the first axis."""
    return np.quantile(draws, (0.025, 0.975), axis=0)


def interval(score: float, draws: np.ndarray) -> tuple[float, float]:
    """Return a score's 95% interval. The draws give its shape alone, since a prior pulls rare classes to one half."""
    low, high = (score + central_95(draws) - np.median(draws)).clip(0, 1)
    return float(low), float(high)


def bundles(groups: np.ndarray) -> np.ndarray:
    """Number the units in which posts are drawn."""
    distinct, index = np.unique(groups, return_inverse=True)
    return np.random.default_rng(0).permutation(len(distinct))[index] % BUNDLES


def _weighted_sums(weights: np.ndarray, units: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Sum (rows, classes) values under each draw of the units' weights."""
    return weights @ np.transpose([np.bincount(units, column) for column in values.T])


def resampled(
    chosen: Sequence[np.ndarray], targets: np.ndarray, groups: np.ndarray, spread: float = 1, prior: float = PRIOR
) -> list[Tally]:
    """Draw plausible tallies, by a Bayesian bootstrap, for each set of predictions given as (rows, classes).

    All sets get the same draws. `spread` multiplies the variance.
    """
    random, units = np.random.default_rng(0), bundles(groups)
    weights = random.gamma(1 / spread, spread, (DRAWS, units.max() + 1))
    extra_hits, missed, false = random.gamma(prior / spread, spread, (3, DRAWS, targets.shape[1]))
    totals = partial(_weighted_sums, weights, units)
    # The draws must average over the same classes as the score does, so the prior brings in no other.
    present, labelled = sum(chosen, targets).any(0), totals(targets)
    extra_hits, missed, false = extra_hits * present, missed * present, false * present
    return [
        Tally(totals(each * targets) + extra_hits, labelled + extra_hits + missed, totals(each) + extra_hits + false)
        for each in chosen
    ]


def paired_gain(
    before: np.ndarray, after: np.ndarray, classes: np.ndarray, groups: np.ndarray, task: Task
) -> dict[str, float]:
    """Return the change in F1 between two sets of predictions, with its 95% interval and its two-sided p-value."""
    first, second = resampled([task.targets(before), task.targets(after)], task.targets(classes), groups, prior=0)
    low, high = central_95(task.f1_of(second) - task.f1_of(first)).tolist()
    gain = float(task.f1(after, classes) - task.f1(before, classes))
    return {"gain": gain, "low": low, "high": high, "p": _swapping_test(before, after, classes, groups, task)}


def _swapping_test(before: np.ndarray, after: np.ndarray, classes: np.ndarray, groups: np.ndarray, task: Task) -> float:
    """Return how often swapping the two models' answers, group by group, makes as large a gap: a randomisation test."""
    units, change, targets = bundles(groups), task.targets(after) - task.targets(before), task.targets(classes)
    swaps = np.random.default_rng(0).integers(2, size=(DRAWS, units.max() + 1)).astype(float)
    # The first draw swaps nothing.
    swaps[0] = 0
    hits, given = _weighted_sums(swaps, units, change * targets), _weighted_sums(swaps, units, change)
    one, other = task.tally(before, classes), task.tally(after, classes)
    first = task.f1_of(Tally(one.hits + hits, one.labelled, one.predicted + given))
    gaps = np.abs(task.f1_of(Tally(other.hits - hits, one.labelled, other.predicted - given)) - first)
    return float(np.mean(gaps >= gaps[0] - 1e-12))
