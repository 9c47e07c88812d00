"""Whether one set of predictions beats another by more than the luck of the validation rows."""

from dataclasses import dataclass

import numpy as np

from smm4h.selection.metrics import Metric
from smm4h.selection.uncertainty import DRAWS, central_95


@dataclass(frozen=True)
class Gain:
    """A change in F1, its 95% interval, and whether that interval excludes zero (for a loss as for a gain)."""

    mean: float
    low: float
    high: float
    clear: bool


def paired_gain(before_pred: np.ndarray, after_pred: np.ndarray, labels: np.ndarray, metric: Metric) -> Gain:
    """Bootstrap the change in F1, scoring both sets of predicted classes on the same resampled rows."""
    # Rows that agree in label and both predictions are interchangeable, so only their counts need resampling.
    kinds, counts = np.unique(np.array([labels, before_pred, after_pred], dtype=np.int64), axis=1, return_counts=True)
    resampled = np.random.default_rng(0).multinomial(len(labels), counts / len(labels), size=DRAWS)

    def scores(predicted: np.ndarray) -> np.ndarray:
        confusions = np.zeros((metric.classes**2, DRAWS))
        np.add.at(confusions, kinds[0] * metric.classes + predicted, resampled.T)
        return metric.f1_of(confusions.T.reshape(DRAWS, metric.classes, metric.classes))

    low, high = central_95(scores(kinds[2]) - scores(kinds[1])).tolist()
    return Gain(metric.f1(after_pred, labels) - metric.f1(before_pred, labels), low, high, low > 0 or high < 0)
