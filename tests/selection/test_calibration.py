import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from smm4h.selection.calibration import OFFSETS, calibrated, expected_tally, fit_calibration, fit_offsets
from smm4h.selection.decision import Rule, decide
from tests.easy import task_of

BINARY = task_of(2)


def true_probabilities(priors, rows=8000, seed=0):
    random = np.random.default_rng(seed)
    truth = softmax(random.normal(0, 1.5, (rows, len(priors))) + priors, axis=-1)
    return truth, random.multinomial(1, truth).argmax(-1)


@pytest.mark.parametrize("priors", [[2, 0], [1, 0, -1], [7, 0]])
def test_it_undoes_overconfidence_and_a_shifted_prior(priors):
    (truth, labels), task = true_probabilities(priors), task_of(len(priors))
    distorted = softmax(2 * np.log(truth) - priors, axis=-1)
    assert (
        np.abs(calibrated(distorted, *fit_calibration(distorted, task.targets(labels), task), task) - truth).mean()
        < 0.015
    )


def test_it_can_be_folded_into_a_last_layer():
    logits = np.random.default_rng(0).normal(0, 10, (50, 3))
    expected = softmax(0.4 * logits + [1, -2, 0], axis=-1)
    assert calibrated(softmax(logits, axis=-1), 0.4, (1.0, -2.0, 0.0), task_of(3)) == pytest.approx(expected)


@pytest.mark.parametrize("confidence", [0.0, 0.1, 0.5, 0.9, 1.0])
@pytest.mark.parametrize("positives", [0, 5])
def test_few_separable_or_reversed_rows_give_a_modest_positive_scale(confidence, positives):
    targets = BINARY.targets((np.arange(40) < positives).astype(int))
    scale, bias = fit_calibration(np.where(targets, confidence, 1 - confidence), targets, BINARY)
    assert 0 < scale < 3 and np.isfinite(bias).all()


@pytest.mark.parametrize("positive", [0, 1])
def test_the_threshold_moves_to_half_the_best_f1_and_the_probabilities_stay_true(positive):
    (truth, labels), task = true_probabilities(np.roll([0, 3.3], positive)), task_of(2, positive=positive)
    decision = decide(truth[None], labels, task, Rule("best", 1, threshold=True))
    chances, predicted = decision.probabilities(truth[None])[:, positive], decision.predict(truth[None])
    assert chances.mean() == pytest.approx(np.mean(labels == positive), abs=0.001)
    assert chances[predicted == positive].min() == pytest.approx(task.f1(predicted, labels) / 2, abs=0.03)
    assert task.f1(predicted, labels) > task.f1(truth.argmax(-1), labels)


@pytest.mark.parametrize(("share", "least"), [(0.005, 0.6), (0.02, 0.85), (0.07, 0.85)])
@pytest.mark.parametrize("prior", [-6, 0], ids=["timid", "class weights"])
def test_a_rare_class_gets_most_of_the_best_thresholds_f1(share, least, prior):
    ours, best = [], []
    for seed in range(30):
        labels = (np.arange(6000) % round(1 / share) == 0).astype(int)
        scores = np.random.default_rng(seed).normal(2.6 * labels)
        each = expit(np.outer(scores + prior, [-1, 1]))[None]
        predicted = decide(each[:, :600], labels[:600], BINARY, Rule("best", 1, threshold=True)).predict(each)
        hits = labels[600:][np.argsort(-scores[600:])].cumsum()
        ours.append(BINARY.f1(predicted[600:], labels[600:]))
        best.append((2 * hits / (np.arange(1, 5401) + hits[-1])).max())
    assert np.mean(ours) >= least * np.mean(best)


def test_thresholds_favour_rare_classes_for_macro_f1_and_stay_put_for_micro():
    truth, _ = true_probabilities([3, 0, 0], rows=1000)
    common, *rare = fit_offsets(truth, task_of(3, "macro"))
    assert common < min(rare)
    assert fit_offsets(truth, task_of(3, "micro")) == (0, 0, 0)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 60), st.sampled_from(["binary", "macro"]))
def test_the_last_offset_fitted_is_the_best_of_all_that_could_be_tried(seed, rows, metric):
    (truth, _), task = true_probabilities([2, 0, -2], rows, seed), task_of(3, metric, positive=2)
    *others, last = fit_offsets(truth, task)

    def expected(offset):
        return task.f1_of(expected_tally(truth, (np.log(truth) + np.array([*others, offset])).argmax(1), task))

    assert expected(last) == pytest.approx(max(map(expected, OFFSETS)))
