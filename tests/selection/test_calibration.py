import numpy as np
import pytest
from scipy.special import softmax

from smm4h.selection.calibration import Calibration, fit_calibration, move_threshold
from smm4h.selection.metrics import Metric


def true_probabilities(priors, rows=8000):
    random = np.random.default_rng(0)
    truth = softmax(random.normal(0, 1.5, (rows, len(priors))) + priors, axis=-1)
    return truth, random.multinomial(1, truth).argmax(-1)


@pytest.mark.parametrize("priors", [[2, 0], [1, 0, -1]])
def test_it_undoes_overconfidence_and_a_shifted_prior(priors):
    truth, labels = true_probabilities(priors)
    distorted = softmax(2 * np.log(truth) - priors, axis=-1)
    assert np.abs(fit_calibration(distorted, labels).apply(distorted) - truth).mean() < 0.015


def test_it_can_be_folded_into_a_last_layer():
    logits = np.random.default_rng(0).normal(0, 10, (50, 3))
    calibration = Calibration(0.4, (1.0, -2.0, 0.0))
    assert calibration.apply(softmax(logits, axis=-1)) == pytest.approx(softmax(0.4 * logits + [1, -2, 0], axis=-1))


@pytest.mark.parametrize("confidence", [0.0, 0.1, 0.5, 0.9, 1.0])
@pytest.mark.parametrize("positives", [0, 5])
def test_few_separable_or_reversed_rows_give_a_modest_fit_with_a_positive_scale(confidence, positives):
    labels = (np.arange(40) < positives).astype(int)
    calibration = fit_calibration(np.where(np.eye(2)[labels], confidence, 1 - confidence), labels)
    assert 0 < calibration.scale < 3
    assert np.abs(calibration.bias).max() < 4


def test_the_binary_threshold_moves_to_half_the_best_f1():
    truth, labels = true_probabilities([2, 0])
    metric = Metric("binary", 2)
    predicted = move_threshold(Calibration(1.0, (0.0, 0.0)), truth, metric).apply(truth).argmax(-1)
    assert truth[predicted == 1, 1].min() == pytest.approx(metric.f1(predicted, labels) / 2, abs=0.03)
    assert metric.f1(predicted, labels) > metric.f1(truth.argmax(-1), labels)


def test_thresholds_favour_rare_classes_for_macro_f1_and_stay_put_for_micro():
    truth, _ = true_probabilities([3, 0, 0], rows=1000)
    neutral = Calibration(1.0, (0.0, 0.0, 0.0))
    common, *rare = move_threshold(neutral, truth, Metric("macro", 3)).bias
    assert common < min(rare)
    assert move_threshold(neutral, truth, Metric("micro", 3)) == neutral
