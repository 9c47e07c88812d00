"""Each class's share of some posts, from a model's answers for all of them and true labels for a random few.

This is prediction-powered inference (Angelopoulos et al., 2023), with the weight on the model tuned as in their PPI++.
"""

from typing import NamedTuple

import numpy as np

from smm4h.selection.uncertainty import DRAWS, PRIOR, central_95


class Shares(NamedTuple):
    """Each class's share and, where there is one, its 95% interval."""

    share: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None


def raw_shares(given: np.ndarray, posts: int) -> Shares:
    """Return the shares of the model's own labels. docs/benchmarks.md shows why nothing corrects them unaided."""
    return Shares(given / posts)


def trust(probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return, for each class, the weight on the model that makes intervals narrowest. A useless model gets none."""
    spread = probabilities - probabilities.mean(0)
    return ((spread * targets).sum(0) / np.maximum((spread**2).sum(0), 1e-12)).clip(0)


def powered_shares(
    others: np.ndarray, posts: int, probabilities: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> Shares:
    """Estimate the shares among `posts` posts, of which those with `probabilities` and `targets` are a random sample.

    `others` is the sum of the probabilities of the rest. The model's mean error on the sample is taken off their mean.
    """
    labelled, rest = len(targets), posts - len(targets)
    errors, predicted = targets - weights * probabilities, weights * others / max(rest, 1)
    random = np.random.default_rng(0)
    drawn, (missed, false) = random.exponential(size=(DRAWS, labelled)), random.gamma(PRIOR, size=(2, DRAWS, 1))
    # Half a post of each of the worst errors, which a few labels may happen not to show.
    draws = (drawn @ errors + missed - false * weights) / (drawn.sum(1, keepdims=True) + missed + false)
    if not labelled:
        return Shares((others / posts).clip(0, 1), np.zeros_like(others), np.ones_like(others))
    least, most = targets.sum(0) / posts, (targets.sum(0) + rest) / posts
    # An impossible estimate is brought back with its whole interval, which would otherwise shrink to nothing.
    share = (least + rest / posts * (predicted + errors.mean(0))).clip(least, most)
    # The sample's own posts are known, so doubt shrinks as they come to be all.
    low, high = share + (central_95(draws) - errors.mean(0)) * np.sqrt(rest / posts)
    return Shares(share, low.clip(least, share), high.clip(share, most))
