from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import softmax

import smm4h
from smm4h.base.errors import UserError
from smm4h.selection import power_set
from smm4h.selection.power_set import MAX_MODELS, best_subset, search
from tests.easy import task_of

STYLES = {
    "smooth": lambda p: p,
    "float32": lambda p: p.astype(np.float32).astype(np.float64),
    "tenths": lambda p: p.round(1),
    "quarters": lambda p: (p * 4).round() / 4,
    "votes": lambda p: np.eye(p.shape[-1])[p.argmax(-1)],
    "duplicates": lambda p: p[np.arange(len(p)) // 2],
    "undecided": lambda p: 0.5 + (p - 0.5) * 1e-10,
}


def make_pool(seed, models, rows, classes, lead=1.0):
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)
    logits = lead * np.eye(classes)[labels] + random.normal(size=(rows, classes))
    return softmax(logits + random.normal(size=(models, rows, classes)), axis=-1), labels


def brute_force(probabilities, labels, metric):
    subsets = [s for size in range(1, len(probabilities) + 1) for s in combinations(range(len(probabilities)), size)]
    scores = metric.f1(np.array([sum(probabilities[m] for m in s).argmax(-1) for s in subsets]), labels)
    first = np.flatnonzero(scores > scores.max() - 1e-13)[0]
    return subsets[first], pytest.approx(scores[first]), True


@pytest.mark.parametrize("small", [0, power_set.SMALL], ids=["compiled", "numpy"])
@settings(max_examples=250, deadline=None, derandomize=True)
@example(shape=(1, 3, 26, 5), lead=1.5, style="tenths", kind="macro", positive=0)
@given(
    shape=st.tuples(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 40), st.integers(2, 5)),
    lead=st.sampled_from([0.0, 1.5, 6.0]),
    style=st.sampled_from(list(STYLES)),
    kind=st.sampled_from(["binary", "macro", "micro"]),
    positive=st.integers(0, 1),
)
def test_the_search_returns_what_brute_force_returns(small, shape, lead, style, kind, positive):
    probabilities, labels = make_pool(*shape, lead)
    probabilities, metric = STYLES[style](probabilities), task_of(shape[-1], kind, positive)
    with patch.object(power_set, "SMALL", small):
        found = search(probabilities, labels, metric)
    assert (found.members, found.score, found.proven) == brute_force(probabilities, labels, metric)


@pytest.mark.parametrize("style", ["smooth", "tenths", "votes"])
@pytest.mark.parametrize(("kind", "classes"), [("binary", 2), ("macro", 3), ("micro", 4)])
def test_it_stays_exact_with_more_mistakes_than_a_byte_can_count(style, kind, classes):
    probabilities, labels = make_pool(1, 10, 1200, classes, lead=0.0)
    probabilities, metric = STYLES[style](probabilities), task_of(classes, kind)
    found = search(probabilities, labels, metric)
    assert (found.members, found.score, found.proven) == brute_force(probabilities, labels, metric)


def test_full_blocks_find_what_numpy_finds():
    probabilities, labels = make_pool(2, 18, 14, 2, lead=0.0)
    with patch.object(power_set, "SMALL", 2**30):
        expected = best_subset(probabilities, labels)
    assert best_subset(probabilities, labels) == expected


def test_thirty_copies_of_one_model_give_the_first():
    probabilities, labels = make_pool(0, 1, 300, 2)
    found = best_subset(probabilities.repeat(30, axis=0), labels)
    assert (found.members, found.proven) == ((0,), True)


def test_an_unfinished_search_says_so_and_still_beats_the_simple_ensembles():
    probabilities, labels = make_pool(0, 70, 200, 2)
    metric = task_of(2)
    found = search(probabilities, labels, metric, budget=5_000_000)
    assert not found.proven
    assert found.score > metric.f1(probabilities.sum(0).argmax(-1), labels)
    assert found.score > metric.f1(probabilities.argmax(-1), labels).max()
    assert found == search(probabilities, labels, metric, budget=5_000_000)


@pytest.mark.parametrize(("classes", "kind"), [(2, "binary"), (3, "macro")])
def test_lists_are_accepted_and_the_default_metric_follows_the_classes(classes, kind):
    probabilities, labels = make_pool(0, 4, 50, classes)
    assert smm4h.best_subset(probabilities.tolist(), labels.tolist()) == best_subset(probabilities, labels, kind)


GOOD = [[[0.9, 0.1], [0.2, 0.8]]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((GOOD[0], [0, 1]), "models, rows, classes"),
        (([], []), "models, rows, classes"),
        (([[[0.5, 0.5]], [[0.5]]], [0]), "same rows and classes"),
        (([[[0.5, 0.5], [np.nan, 0.5]]], [0, 1]), "Model 0 .* row 1"),
        (([[[2.5, -1.0]]], [0]), "softmax"),
        ((GOOD * (MAX_MODELS + 1), [0, 1]), f"limit is {MAX_MODELS}"),
        ((GOOD, [0]), "each of the 2 rows"),
        ((GOOD, [0, [1]]), "ragged"),
        ((GOOD, [0, 2]), "from 0 to 1"),
        ((GOOD, [0, -1]), "from 0 to 1"),
        ((GOOD, [0, 0.5]), "from 0 to 1"),
        ((GOOD, ["no", "yes"]), "from 0 to 1"),
        ((GOOD, [0, 1], "marco"), "Did you mean 'macro'"),
    ],
)
def test_bad_input_is_refused_with_the_fix(arguments, message):
    with pytest.raises(UserError, match=message):
        best_subset(*arguments)
