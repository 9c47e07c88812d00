from typing import get_args

import numpy as np
import pytest

from smm4h.selection.decision import NEGLIGIBLE, Rule, decide
from smm4h.selection.power_set import best_subset
from smm4h.selection.ranking import has_collapsed, rank
from smm4h.selection.settings import Method
from tests.easy import task_of

BINARY = task_of(2)
METHODS = get_args(Method)


def weights_of(*arguments):
    return np.array(decide(*arguments).weights)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("models", "classes"), [(1, 2), (14, 2), (8, 4)])
def test_every_method_gives_the_same_sound_weights_each_time_from_the_pool_alone(pool, method, models, classes):
    probabilities, labels = pool(models, 120, classes)
    task, rule = task_of(classes, "macro"), Rule(method, pool_size=6, threshold=True)
    decision = decide(probabilities, labels, task, rule)
    weights = np.array(decision.weights)
    assert weights.sum() == pytest.approx(1)
    assert not weights[rank(probabilities, labels, task, "brier")[6:]].any()
    assert weights[weights != 0].min() >= NEGLIGIBLE * weights.max()
    assert decision.probabilities(probabilities).sum(-1) == pytest.approx(np.ones(120))
    assert decision == decide(probabilities, labels, task, rule)


@pytest.mark.parametrize(("method", "count"), [("best", 1), ("top-5", 5), ("all", 7)])
def test_the_simple_methods_take_the_best_models(pool, method, count):
    probabilities, labels = pool(9, 200)
    weights = weights_of(probabilities, labels, BINARY, Rule(method, 7))
    assert weights[rank(probabilities, labels, BINARY, "brier")[:count]] == pytest.approx([1 / count] * count)


def test_the_uncalibrated_power_set_scores_what_the_search_promised(pool):
    probabilities, labels = pool(9, 200)
    choice = decide(probabilities, labels, BINARY, Rule("power-set", 9, calibrate=False))
    assert BINARY.f1(choice.predict(probabilities), labels) == best_subset(probabilities, labels).score
    assert choice.proven


def test_an_unfinished_power_set_is_not_called_proven(pool):
    assert not decide(*pool(24, 200), BINARY, Rule("power-set", 24), budget=1000).proven


@pytest.mark.parametrize("method", ["greedy", "bagged-greedy"])
def test_greedy_prefers_a_weaker_different_model_to_copies_and_to_noise(pool, method):
    probabilities, labels = pool(3, 1500, noise=[1.0, 1.4, 0.0])
    probabilities[2] = probabilities[2, ::-1]
    weights = weights_of(probabilities[[0, 0, 0, 1, 2]], labels, BINARY, Rule(method, 5))
    assert weights[0] > weights[3] > 0.2
    assert not weights[[1, 2, 4]].any()


def test_each_judge_ranks_its_own_way_and_ignores_the_other_models(pool):
    (honest, noisy), labels = pool(2, 500, noise=[0, 1])
    # Its order is the honest model's, but no post reaches one half.
    timid = honest * [1, 1e-6] / (honest * [1, 1e-6]).sum(1, keepdims=True)
    assert rank(np.array([noisy, timid]), labels, BINARY, "brier").tolist() == [1, 0]
    assert rank(np.array([noisy, timid]), labels, BINARY, "f1").tolist() == [0, 1]
    probabilities, labels = pool(12, 40)
    everyone = rank(probabilities, labels, BINARY, "f1")
    assert np.array_equal(rank(probabilities[:7], labels, BINARY, "f1"), everyone[everyone < 7])


@pytest.mark.parametrize("classes", [2, 4])
def test_a_model_has_collapsed_only_if_it_ranks_no_better_than_chance(pool, classes):
    (sound,), labels = pool(1, 200, classes)
    task, lopsided = task_of(classes), 0.1 * sound + 0.9 * np.eye(classes)[0]
    assert set(lopsided.argmax(1)) == {0} and not has_collapsed(lopsided, labels, task)
    assert has_collapsed(np.full_like(sound, 1 / classes), labels, task) and has_collapsed(1 - sound, labels, task)
