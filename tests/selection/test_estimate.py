from typing import get_args

import numpy as np
import pytest
from scipy.special import softmax

from smm4h.selection.decision import Rule, decide
from smm4h.selection.estimate import CrossValidation
from smm4h.selection.settings import Method
from smm4h.selection.uncertainty import paired_gain
from tests.easy import task_of

BINARY = task_of(2)
METHODS = get_args(Method)


def estimate(probabilities, labels, task, rule):
    return CrossValidation(probabilities, labels, np.arange(len(labels)), task, rule.judge).estimate(rule)


@pytest.mark.parametrize("rule", [Rule(*each, calibrate=False, judge="f1") for each in [("best", 1), ("power-set", 7)]])
def test_the_estimate_removes_the_optimism_of_choosing_and_its_interval_holds(pool, rule):
    optimism, errors, held = [], [], []
    everything, all_labels = pool(25, 2000, noise=2.0)
    for seed in range(80):
        rows = np.random.default_rng(seed).permutation(2000)
        probabilities, labels = everything.take(rows, axis=1), all_labels[rows]
        seen, truth = probabilities[:, :200], labels[:200]
        predicted = decide(seen, truth, BINARY, rule).predict(probabilities)
        real, expected = BINARY.f1(predicted[200:], labels[200:]), estimate(seen, truth, BINARY, rule)
        # Easy or hard validation rows move every model's score, and would drown the effect of choosing.
        votes = probabilities.argmax(-1)
        luck = BINARY.f1(votes[:, :200], truth).mean() - BINARY.f1(votes[:, 200:], labels[200:]).mean()
        optimism.append(BINARY.f1(predicted[:200], truth) - real - luck)
        errors.append(expected.f1 - real - luck)
        held.append(expected.low <= real <= expected.high)
    assert np.mean(optimism) > 0.04
    assert abs(np.mean(errors)) < 0.02
    assert np.mean(held) >= 0.9


def test_one_model_used_as_it_is_keeps_its_validation_score(pool):
    probabilities, labels = pool(1, 300)
    result = estimate(probabilities, labels, BINARY, Rule("best", 1, calibrate=False))
    assert result.f1 == pytest.approx(BINARY.f1(probabilities[0].argmax(-1), labels))


def test_a_perfect_score_on_few_rows_still_leaves_doubt():
    labels = np.arange(20) % 2
    result = estimate(np.eye(2)[labels][None], labels, BINARY, Rule("greedy", 5))
    assert result.low < 0.95 < result.f1 == result.high == 1


@pytest.mark.parametrize("method", METHODS)
def test_a_few_rows_with_classes_missing_give_a_wide_interval(pool, method):
    result = estimate(*pool(3, 3, classes=4), task_of(4, "macro"), Rule(method, 3))
    assert result.high - result.low > 0.3


def test_a_class_absent_from_validation_does_not_drag_the_interval_down(pool):
    probabilities, labels = pool(1, 300)
    padded, rule = np.pad(probabilities, [(0, 0), (0, 0), (0, 1)]), Rule("best", 1, calibrate=False)
    two, three = (estimate(each, labels, task_of(each.shape[-1], "macro"), rule) for each in (probabilities, padded))
    assert (three.f1, three.low, three.high) == pytest.approx((two.f1, two.low, two.high), abs=0.01)


def test_the_size_curve_starts_at_the_best_model_and_meets_itself_when_nothing_is_left_to_choose(pool):
    probabilities, labels = pool(8, 300, noise=2.0)
    curve = CrossValidation(probabilities, labels, np.arange(300), BINARY, "brier").size_curve(pool_size=20)
    assert [point["size"] for point in curve] == list(range(1, 9))
    assert curve[0]["validation"] == BINARY.f1(probabilities.argmax(-1), labels).max()
    assert curve[-1]["validation"] == pytest.approx(curve[-1]["held_out"])
    assert sum(point["validation"] - point["held_out"] for point in curve) > 0


def test_pairing_tells_a_small_steady_change_from_noise(pool):
    probabilities, labels = pool(2, 700)
    before, other = probabilities.argmax(-1)
    after = np.where(np.cumsum(before != labels) <= 10, labels, before)
    found, back = (paired_gain(*pair, labels, np.arange(700), BINARY) for pair in [(before, after), (after, before)])
    assert found["p"] < 0.01 and 0 < found["low"] < found["gain"] < found["high"]
    assert (back["gain"], back["p"]) == (-found["gain"], found["p"])
    assert paired_gain(before, other, labels, np.arange(700), BINARY)["p"] > 0.05
    assert paired_gain(before, before, labels, np.arange(700), BINARY) == {"gain": 0, "low": 0, "high": 0, "p": 1}


def test_repeats_of_a_post_count_once(pool):
    probabilities, labels = pool(1, 100)
    rule, rows = Rule("best", 1, calibrate=False), np.tile(np.arange(100), 4)
    once, repeated = (CrossValidation(probabilities[:, x], labels[x], x, BINARY, "brier") for x in (rows[:100], rows))
    widths = [each.high - each.low for each in (once.estimate(rule), repeated.estimate(rule))]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_the_interval_of_macro_f1_covers_with_many_rare_classes():
    task, shares, held = task_of(14, "macro"), np.array([20, 20, *[1] * 12]) / 52, []
    for seed in range(60):
        random = np.random.default_rng(seed)
        labels = random.choice(14, 4300, p=shares)
        probabilities = softmax(np.log(shares) + 1.5 * np.eye(14)[labels] + random.normal(size=(4300, 14)), axis=1)
        result = estimate(probabilities[None, :300], labels[:300], task, Rule("best", 1, calibrate=False))
        held.append(result.low <= task.f1(probabilities[300:].argmax(1), labels[300:]) <= result.high)
    assert np.mean(held) >= 0.9


def test_more_posts_raise_the_estimate_unless_the_model_is_at_chance(pool):
    probabilities, labels = pool(1, 2000)
    rule, gains = Rule("best", 1, calibrate=False), []
    for truth in labels, np.random.default_rng(0).permutation(labels):
        folds = CrossValidation(probabilities, truth, np.arange(2000), BINARY, "brier")
        gains.append(folds.estimate(rule, growth=1.5).f1 - folds.estimate(rule).f1)
    assert gains[0] > 0.005 > abs(gains[1])
