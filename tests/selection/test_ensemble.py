import numpy as np
import pytest

from smm4h.errors import UserError
from smm4h.selection.ensemble import METHODS, NEGLIGIBLE, Rule, choose, rank
from smm4h.selection.metrics import Metric
from smm4h.selection.power_set import best_subset

BINARY = Metric("binary", 2)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("models", "classes"), [(1, 2), (14, 2), (8, 4)])
def test_every_method_gives_the_same_sound_weights_each_time_from_the_pool_alone(pool, method, models, classes):
    probabilities, labels = pool(models, 120, classes)
    metric, rule = Metric("macro", classes), Rule(method, pool_size=6, threshold=True)
    choice, again = (choose(probabilities, labels, metric, rule) for _ in range(2))
    assert choice.weights.sum() == pytest.approx(1)
    assert not choice.weights[rank(probabilities, labels, metric)[6:]].any()
    assert choice.weights[choice.weights != 0].min() >= NEGLIGIBLE * choice.weights.max()
    assert choice.apply(probabilities).sum(-1) == pytest.approx(np.ones(120))
    assert np.array_equal(choice.apply(probabilities), again.apply(probabilities))


@pytest.mark.parametrize(("method", "count"), [("best", 1), ("top-5", 5), ("all", 7)])
def test_the_simple_methods_take_the_best_models(pool, method, count):
    probabilities, labels = pool(9, 200)
    weights = choose(probabilities, labels, BINARY, Rule(method, 7)).weights
    assert weights[rank(probabilities, labels, BINARY)[:count]] == pytest.approx([1 / count] * count)


def test_the_uncalibrated_power_set_scores_what_the_search_promised(pool):
    probabilities, labels = pool(9, 200)
    choice = choose(probabilities, labels, BINARY, Rule("power-set", 9, calibrate=False))
    assert BINARY.f1(choice.apply(probabilities).argmax(-1), labels) == best_subset(probabilities, labels).score
    assert choice.proven


def test_an_unfinished_power_set_is_not_called_proven(pool):
    assert not choose(*pool(24, 200), BINARY, Rule("power-set", 24), budget=1000).proven


@pytest.mark.parametrize("method", ["greedy", "bagged-greedy"])
def test_greedy_prefers_a_weaker_different_model_to_copies_and_to_noise(pool, method):
    probabilities, labels = pool(3, 1500, noise=[1.0, 1.4, 0.0])
    probabilities[2] = probabilities[2, ::-1]
    weights = choose(probabilities[[0, 0, 0, 1, 2]], labels, BINARY, Rule(method, 5)).weights
    assert weights[0] > weights[3] > 0.2
    assert not weights[[1, 2, 4]].any()


def test_ranking_is_by_f1_then_brier_score_and_ignores_the_other_models(pool):
    right, surer, wrong = [[0.6, 0.4], [0.4, 0.6]], [[0.9, 0.1], [0.1, 0.9]], [[1.0, 0.0], [0.51, 0.49]]
    assert rank(np.array([wrong, right, surer]), np.array([0, 1]), BINARY).tolist() == [2, 1, 0]
    probabilities, labels = pool(12, 40)
    everyone = rank(probabilities, labels, BINARY)
    assert np.array_equal(rank(probabilities[:7], labels, BINARY), everyone[everyone < 7])


@pytest.mark.parametrize(("method", "size", "message"), [("gready", 5, "'greedy'"), ("all", 0, "at least 1")])
def test_a_bad_rule_is_refused(method, size, message):
    with pytest.raises(UserError, match=message):
        Rule(method, size)
