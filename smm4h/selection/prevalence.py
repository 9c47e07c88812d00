"""The share of each class in a scored file, corrected for the model's error rates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from smm4h.selection.uncertainty import central_95, draws_for, with_prior

# The weight of the equation that makes the shares sum to 1, where the others have weight 1.
SUM_WEIGHT = 100.0


@dataclass(frozen=True)
class Share:
    """A class's share of the predictions, its estimated true share, and a 95% interval for the latter."""

    raw: float
    corrected: float
    low: float
    high: float


def class_shares(predicted_counts: ArrayLike, confusion: ArrayLike) -> list[Share]:
    """Estimate the true shares from the counts of predictions and a held-out confusion matrix (true by predicted).

    The interval allows for chance in both. It opens towards 0 to 1 for classes that the model cannot tell apart.
    """
    counts, held_out = np.asarray(predicted_counts, dtype=float), np.asarray(confusion, dtype=float)
    if not counts.any():
        return [Share(0.0, 0.0, 0.0, 1.0) for _ in counts]
    raw = counts / counts.sum()
    # A class with no held-out rows has unknown error rates: the point takes it as error-free and the draws do not.
    rates = _fractions(held_out + np.diag(held_out.sum(1) == 0))
    # The pull is about the noise in the rates, so it decides only what they cannot.
    corrected = _unmix(rates, raw, pull=0.5 / np.sqrt(held_out.sum() + 1))
    random, posterior = np.random.default_rng(0), with_prior(held_out)
    drawn = ((_fractions(random.gamma(posterior)), random.dirichlet(counts + 0.5)) for _ in range(draws_for(len(raw))))
    low, high = central_95(np.array([_unmix(each, shares, pull=0.0) for each, shares in drawn]))
    # A share pinned at 0 may mean that the error rates don't hold on this file, so the raw share stays in play.
    fallback = raw if (corrected == 0).any() else corrected
    low, high = np.min([low, corrected, fallback], axis=0), np.max([high, corrected, fallback], axis=0)
    return [Share(*values) for values in np.column_stack([raw, corrected, low, high]).tolist()]


def _unmix(rates: np.ndarray, predicted: np.ndarray, pull: float) -> np.ndarray:
    """Solve shares @ rates = predicted for shares that are not negative and sum to 1, pulled towards `predicted`."""
    equations = np.vstack([rates.T, pull * np.eye(len(rates)), np.full(len(rates), SUM_WEIGHT)])
    return _fractions(nnls(equations, np.concatenate([predicted, pull * predicted, [SUM_WEIGHT]]))[0])


def _fractions(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(-1, keepdims=True)
