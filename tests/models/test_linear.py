import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from smm4h.models import linear, ngrams
from smm4h.models.linear import load
from tests.easy import task_of

TEXTS = ["i have a fever", "my fever is worse", "cases rise in town", "town reports cases", "a headache", "a headache"]
LABELS = [1, 1, 0, 0, 0, 1]


def fit(texts, targets):
    return linear.fit(texts, targets, task_of(targets.shape[1]))


@pytest.fixture(scope="module")
def model():
    return fit(TEXTS, np.eye(2)[LABELS])


def test_it_generalises_over_case_and_spelling(model):
    assert model.logits(["FEVERISH", "two more case counts"])[0].argmax(axis=1).tolist() == [1, 0]


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.lists(st.text() | st.sampled_from([*TEXTS, "\ud83d", "f" * 16_000]), max_size=6))
def test_a_posts_logits_do_not_depend_on_its_neighbours(model, texts):
    assert model.logits(texts)[0].tolist() == [model.logits([text])[0][0].tolist() for text in texts]


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.lists(st.text("abc1", min_size=1, max_size=8), min_size=1, max_size=8))
def test_every_ngram_is_counted_once(words):
    [block] = ngrams.count_ngrams([" ".join(words)])
    characters = sum(max(0, len(word) + 3 - size) for word in words for size in range(2, 6))
    upper = block.bucket >= ngrams.BUCKETS // 2
    assert (block.times[~upper].sum(), block.times[upper].sum()) == (2 * len(words) - 1, characters)


def test_the_hashes_that_saved_models_rely_on_do_not_change():
    [block] = ngrams.count_ngrams(["Flu 😷"])
    assert block.bucket[:6].tolist() == [5875, 140347, 155792, 285827, 296307, 333745]


def test_soft_targets_and_class_weights_set_the_probabilities():
    texts, targets = ["same words"] * 200, np.tile([0.8, 0.2], (200, 1))
    for weights, expected in (1, 0.2), (np.array([1, 4]), 0.5):
        logits = fit(texts, targets * weights).logits(texts[:1])[0]
        assert softmax(logits, axis=1)[0, 1] == pytest.approx(expected, abs=0.01)


def test_posts_with_nothing_in_common_give_the_prior():
    assert fit(["a", "b", "c"], np.eye(2)[[0, 1, 1]]).logits(["a"])[0].argmax() == 1


def test_a_calibrated_model_reloads_with_the_calibration_in_it(model, tmp_path):
    model.save(tmp_path)
    copy = load(tmp_path)
    copy.calibrate(2.0, (0.5, -1.0))
    copy.save(tmp_path)
    np.testing.assert_allclose(load(tmp_path).logits(TEXTS)[0], 2 * model.logits(TEXTS)[0] + [0.5, -1], atol=1e-5)
    assert b"fever" not in (tmp_path / "linear.safetensors").read_bytes()


def test_a_class_that_no_post_has_gets_a_column_and_little_weight():
    chances = softmax(fit(TEXTS, np.eye(3)[LABELS]).logits(TEXTS)[0], axis=1)
    assert chances.shape == (6, 3) and chances[:, 2].max() < 0.01


def test_much_text_is_fitted_in_shards_that_bound_memory_and_keep_a_rare_class(monkeypatch):
    draw = np.random.default_rng(0)
    texts = [" ".join(draw.choice(" ".join(TEXTS).split(), 30)) + " rash" * (row % 80 == 0) for row in range(4000)]
    targets = np.eye(2)[[int("rash" in text) for text in texts]]

    def measured():
        tracemalloc.start()
        answers, peak = fit(texts, targets).logits(texts)[0].argmax(1), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return answers.tolist(), peak

    fit(TEXTS, np.eye(2)[LABELS])
    whole, whole_peak = measured()
    monkeypatch.setattr(linear, "SHARD_CHARACTERS", sum(map(len, texts)) // 8 + 1)
    sharded, peak = measured()
    assert sharded == whole == targets.argmax(1).tolist() and peak < whole_peak / 2
