"""Calibration by a scale and a bias on log probabilities, and a decision threshold folded into that bias."""

from dataclasses import dataclass

import numpy as np

from smm4h.selection.metrics import Metric

# The smallest normal float32: it keeps the logarithm of a zero finite and changes no other probability.
FLOOR = 2.0**-126
SCALE_RANGE = (0.02, 10.0)
# Standard deviations of the priors that hold the fit near "no change" when rows are few or separable.
LOG_SCALE_PRIOR = 0.5
BIAS_PRIOR = 1.0
# Smallest first, so that a tie leaves the threshold where it is.
SHIFTS = np.array(sorted(np.arange(-20, 21) / 10, key=abs))


@dataclass(frozen=True)
class Calibration:
    """The map from p to softmax(scale * log p + bias)."""

    scale: float
    bias: tuple[float, ...]

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        """Return calibrated probabilities, in the same shape."""
        logits = self.scale * _log(probabilities) + np.asarray(self.bias)
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)


def fit_calibration(probabilities: np.ndarray, labels: np.ndarray) -> Calibration:
    """Fit the scale and the bias by regularised maximum likelihood."""
    from scipy.optimize import minimize

    # Classes come first, since NumPy reduces a short last axis slowly.
    logs = np.ascontiguousarray(_log(probabilities).T)
    classes = len(logs)
    truth = labels == np.arange(classes)[:, None]
    precision = np.array([LOG_SCALE_PRIOR, *[BIAS_PRIOR] * classes]) ** -2

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = np.exp(point[0]) * logs
        logits = scaled + point[1:, None]
        logits -= logits.max(0)
        logits -= np.log(np.exp(logits).sum(0))
        residual = np.exp(logits) - truth
        gradient = np.append((residual * scaled).sum(), residual.sum(1))
        return precision @ point**2 / 2 - (logits * truth).sum(), gradient + precision * point

    bounds = [np.log(SCALE_RANGE), *[(None, None)] * classes]
    point = minimize(loss, np.zeros(classes + 1), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    return Calibration(float(np.exp(point[0])), tuple(point[1:].tolist()))


def move_threshold(calibration: Calibration, probabilities: np.ndarray, metric: Metric) -> Calibration:
    """Shift each class's bias to maximise the F1 that the calibrated probabilities themselves expect.

    A sweep against the labels would chase the few rows beside the threshold. The expectation is smooth in the shift.
    """
    calibrated = calibration.apply(probabilities)
    logits = _log(calibrated)
    classes = np.eye(metric.classes)
    shift = np.zeros(metric.classes)
    for column in [metric.positive] if metric.kind == "binary" else range(metric.classes):
        candidates = shift + SHIFTS[:, None] * classes[column]
        expected = np.array([calibrated.T @ classes[(logits + each).argmax(-1)] for each in candidates])
        shift = candidates[metric.f1_of(expected).argmax()]
    return Calibration(calibration.scale, tuple((shift + calibration.bias).tolist()))


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(np.asarray(probabilities, dtype=np.float64), FLOOR))
