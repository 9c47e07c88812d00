"""Calibration, which makes probabilities true, and thresholds, which turn them into the labels with the best F1."""

import numpy as np

from smm4h.base.task import Scale, Tally, Task

SCALE_RANGE = (0.02, 10.0)
# Standard deviations of the priors that hold the fit near "no change" when rows are few or separable.
LOG_SCALE_PRIOR = 0.5
BIAS_PRIOR = 3.0
# With several labels, each one's scale departs from the shared one only as far as its own posts show.
OWN_SCALE_PRIOR = 0.3
# The best F1 of a handful of positives is partly luck, and a threshold that is too high costs more than one too low.
UNSEEN_MISTAKES = 4
# The offsets to try: from -10 to 10, and closest together near zero.
OFFSETS = np.sinh(np.arange(-40, 41) * 3 / 40)


def calibrated(probabilities: np.ndarray, scale: Scale, bias: tuple[float, ...], task: Task) -> np.ndarray:
    """Return the activation of scale * log p + bias."""
    return task.probabilities(np.multiply(scale, task.logits(probabilities)) + np.asarray(bias))


def fit_calibration(probabilities: np.ndarray, targets: np.ndarray, task: Task) -> tuple[Scale, tuple[float, ...]]:
    """Return the scale and the bias, by regularised maximum likelihood."""
    from scipy.optimize import minimize

    # Column by column in memory, since NumPy reduces a short last axis slowly.
    logits, outcomes = np.asfortranarray(task.logits(probabilities)), np.asfortranarray(task.outcomes(targets))
    # The scale turns about the mean. About zero it would move a rare class's prior, at a cost that few rows can't pay.
    centre = logits.mean(0)
    spread = logits - centre
    # The shared scale's logarithm, each label's addition to that, and the bias.
    own = task.size * task.multi_label
    precision = np.array([LOG_SCALE_PRIOR, *[OWN_SCALE_PRIOR] * own, *[BIAS_PRIOR] * task.size]) ** -2

    def scale_at(point: np.ndarray) -> np.ndarray:
        return np.exp(point[0] + (point[1 : 1 + own] if own else 0))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = scale_at(point) * spread
        logs = task.log_outcomes(scaled + (centre + point[1 + own :]))
        residual = np.exp(logs[:, : task.size]) - outcomes[:, : task.size]
        by_class = (residual * scaled).sum(0)
        gradient = np.concatenate([[by_class.sum()], by_class[:own], residual.sum(0)])
        return precision @ point**2 / 2 - (logs * outcomes).sum(), gradient + precision * point

    bounds = [np.log(SCALE_RANGE), *[(-3, 3)] * own, *[(None, None)] * task.size]
    point = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    scale = scale_at(point)
    return tuple(scale.tolist()) if own else float(scale), tuple((point[1 + own :] + (1 - scale) * centre).tolist())


def expected_tally(probabilities: np.ndarray, predicted: np.ndarray, task: Task) -> Tally:
    """Return the tally that predicted classes can expect, if the probabilities are true."""
    chosen = task.targets(predicted)
    return Tally((chosen * probabilities).sum(0), probabilities.sum(0), chosen.sum(0))


def fit_offsets(probabilities: np.ndarray, task: Task) -> tuple[float, ...]:
    """Return what to add to each class's logit so as to maximise the F1 that the probabilities expect.

    A sweep against the labels would chase the few rows beside the threshold. The expectation is smooth.
    """
    if task.metric == "micro":
        return (_yes_or_no_offset(probabilities.ravel()) if task.multi_label else 0.0,) * task.size
    if task.multi_label:
        return tuple(map(_yes_or_no_offset, probabilities.T))
    if task.metric == "binary" and task.size == 2:
        offset = _yes_or_no_offset(probabilities[:, task.positive])
        return (0.0, offset) if task.positive else (offset, 0.0)
    logits, offsets, rows = task.logits(probabilities), np.zeros(task.size), np.arange(len(probabilities))
    for column in task.scored:
        own, logits[:, column] = logits[:, column].copy(), -np.inf
        rival = logits.argmax(1)
        # Each row leaves its rival for this class from one offset on, so the tallies are running sums.
        start = np.searchsorted(OFFSETS, logits[rows, rival] - own, side="right")
        changes = np.zeros((2, len(OFFSETS) + 1, task.size))
        for tally, weights in zip(changes, (probabilities, np.broadcast_to(1.0, probabilities.shape)), strict=True):
            np.add.at(tally, (0, rival), weights[rows, rival])
            np.add.at(tally, (start, rival), -weights[rows, rival])
            np.add.at(tally, (start, column), weights[:, column])
        hits, predicted = changes.cumsum(1)[:, :-1]
        expected = task.f1_of(Tally(hits, probabilities.sum(0), predicted))
        tied = OFFSETS[expected >= expected.max() - 1e-12]
        offsets[column] = tied[np.abs(tied).argmin()]
        logits[:, column] = own + offsets[column]
    return tuple(offsets.tolist())


def _yes_or_no_offset(chances: np.ndarray) -> float:
    """Put the threshold at half the best F1, where a post adds as much as it costs. No row need lie near it."""
    hits = np.sort(chances)[::-1].cumsum()
    threshold = max((hits / (np.arange(1, len(hits) + 1) + hits[-1] + UNSEEN_MISTAKES)).max(), 1e-9)
    return float(np.log((1 - threshold) / threshold))
