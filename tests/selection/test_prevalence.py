import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import beta

from smm4h.selection.prevalence import powered_shares, trust


def population(quality, bias=0.0, share=0.18, rows=20_000):
    random = np.random.default_rng(0)
    truth = (random.random((rows, 1)) < share).astype(float)
    return expit(quality * (2 * truth - 1) + random.normal(0, 1.5, truth.shape) + bias), truth


def estimate(probabilities, truth, rows):
    others, weights = probabilities.sum(0) - probabilities[rows].sum(0), trust(probabilities[rows], truth[rows])
    return np.concatenate(powered_shares(others, len(truth), probabilities[rows], truth[rows], weights))


@pytest.mark.parametrize(("quality", "bias", "narrower"), [(3, 0, 0.4), (3, 2, 0.1), (0, 0, -0.02)])
def test_intervals_hold_whatever_the_models_errors_and_narrow_with_a_good_one(quality, bias, narrower):
    (probabilities, truth), random = population(quality, bias), np.random.default_rng(1)
    _, low, high = np.transpose([estimate(probabilities, truth, random.choice(20_000, 300, False)) for _ in range(300)])
    assert 0.92 <= np.mean((low <= truth.mean()) & (truth.mean() <= high)) <= 0.98
    assert np.mean(high - low) < (1 - narrower) * 2 * 1.96 * np.sqrt(0.18 * 0.82 / 300)


def test_with_no_weight_on_the_model_the_interval_is_jeffreyss():
    truth = (np.arange(20) < 3)[:, None].astype(float)
    found = np.concatenate(powered_shares(np.zeros(1), 10**9, truth * 0, truth, np.zeros(1)))
    assert found == pytest.approx([0.15, *beta.ppf([0.025, 0.975], 3.5, 17.5)], abs=0.02)


@pytest.mark.parametrize(("labels", "width"), [(0, 0.99), (3, 0.4), (10, 0.15)])
def test_few_labels_that_all_agree_with_the_model_still_give_a_wide_interval(labels, width):
    truth = np.zeros((labels, 1))
    _, low, high = np.concatenate(powered_shares(np.array([200.0]), 1000, truth, truth, np.ones(1)))
    assert high - low > width


def test_a_file_that_is_all_labelled_has_its_true_share():
    probabilities, truth = population(1, rows=50)
    assert estimate(probabilities, truth, np.arange(50)) == pytest.approx([truth.mean()] * 3)


def test_an_estimate_below_zero_keeps_an_interval():
    truth = np.zeros((50, 1))
    share, low, high = np.concatenate(powered_shares(np.array([10.0]), 1000, truth + 0.2, truth, np.ones(1)))
    assert share == low == 0 and high > 0.03
