import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smm4h
from smm4h.base.task import Task
from smm4h.models import encoders
from smm4h.models.checkpoint import tokenize
from smm4h.models.families import ModelSpec
from smm4h.models.windows import HEAD_START, OVERLAP, Windows, length_for, split_windows
from tests import tiny
from tests.easy import FAST, FILLER, as_options, posts, summary_of, task_of, write_csv

CNN = {"vectors": "random", "word_size": 8, "char_size": 4, "filters": 8, "hidden_size": 8}
HAY = " ".join(random.Random(0).choices(FILLER[:-2], k=300))
NEEDLE = "fever cough fever"


@given(st.integers(0, 700), st.integers(4, 200), st.integers(0, 1), st.integers(0, 1))
def test_windows_are_full_keep_the_special_tokens_and_overlap(count, length, head, tail):
    tokens = ["<"] * head + list(range(count)) + [">"] * tail
    windows = split_windows(tokens, length, head, tail)
    assert {len(window) for window in windows} == {min(length, len(tokens))}
    bodies = [window[head : len(window) - tail] for window in windows]
    assert [["<"] * head + body + [">"] * tail for body in bodies] == windows
    assert {token for body in bodies for token in body} == set(range(count))
    for before, after in pairwise(bodies):
        assert len(set(before) & set(after)) >= min(OVERLAP, len(before) // 2)


@pytest.mark.parametrize(
    ("lengths", "expected"), [([], 64), ([20] * 999 + [5000], 64), ([70] * 100, 96), ([30, 4000] * 50, 512)]
)
def test_the_length_follows_all_but_the_longest_posts(lengths, expected):
    assert length_for(lengths, 512) == expected


@pytest.mark.parametrize(
    ("metric", "max_length", "tokens", "sizes"),
    [
        ("binary", 512, 512, [512]),
        ("binary", 512, 513, [64, 256, 256, 256, 64]),
        ("binary", 96, 97, [64, 64, 64]),
        ("macro", 512, 513, [512, 512]),
    ],
)
def test_a_report_is_looked_for_in_half_windows_and_at_each_end(metric, max_length, tokens, sizes):
    assert list(map(len, Windows(9999, task_of(2, metric)).split([7] * tokens, max_length, 1, 1))) == sizes


@pytest.mark.parametrize(("middle", "chosen"), [(0.2, 2), (3.0, 1)])
def test_training_starts_on_a_posts_ends_until_the_model_prefers_its_middle(middle, chosen):
    logits = np.array([[0, 0.0], [0, middle], [0, 0.1]])
    assert Windows(99, task_of(2)).weights(logits, [[1, 2, 3]], HEAD_START)[0].argmax() == chosen


def test_one_positive_window_makes_a_post_positive_and_other_classes_are_averaged():
    logits, windows = np.array([[3.0, 0], [0, 1], [5, 0], [2, 0]]), [[1, 2, 3], [4]]
    assert Windows(99, task_of(2)).pool(logits, windows).tolist() == [[0, 1], [2, 0]]
    assert Windows(99, task_of(2, positive=0)).pool(logits, windows).tolist() == [[5, 0], [2, 0]]
    np.testing.assert_allclose(Windows(99, task_of(2, "macro")).pool(logits, windows), [[8 / 3, 1 / 3], [2, 0]])


@pytest.mark.parametrize("layout", [tiny.bert, tiny.roberta, tiny.bertweet])
def test_a_post_is_cut_only_past_the_post_length(layout, tmp_path):
    tokenizer, windows = encoders.read_tokenizer(str(layout(tmp_path / "m"))), Windows(100, Task(("a", "b")))
    texts = ["fever " * 5, "fever " * 89 + "cough", "fever " * 200 + "cough", "x" * 100_000]
    (short, long, longer, _), cut = tokenize(tokenizer, [f" {text}" for text in texts], 20, windows)
    cough = tokenizer(" cough", add_special_tokens=False)["input_ids"]
    assert (len(short), cut) == (1, 2)
    assert long[-1]["input_ids"][-2:-1] == cough != longer[-1]["input_ids"][-2:-1]
    assert {(row["input_ids"][0], len(row["input_ids"])) for row in long} == {(short[0]["input_ids"][0], 20)}


def test_the_default_length_stops_at_the_encoders_limit(tmp_path):
    specs = [ModelSpec(str(layout(tmp_path / layout.__name__))) for layout in (tiny.roberta, tiny.bertweet)]
    assert [encoders.defaults(spec, (HAY * 3,) * 9, None).max_length for spec in specs] == [512, 128]
    assert [encoders.defaults(spec, (NEEDLE,) * 9, None).max_length for spec in specs] == [64, 64]


@pytest.mark.parametrize("family", ["encoder", "attentive-cnn-bigru"])
def test_a_report_at_the_end_of_long_posts_is_learnt_and_found(family, tiny_bert, tmp_path, command):
    def long_posts(count, seed):
        draw = random.Random(seed)
        for row in range(count):
            words = draw.choices(FILLER[:-2], k=40)
            yield f"{seed}-{row}", " ".join(words + NEEDLE.split() * (row % 2) * 2), str(row % 2)

    train, valid = (write_csv(tmp_path / f"{seed}.csv", long_posts(count, seed)) for seed, count in enumerate([96, 40]))
    model, own = (tiny_bert, {}) if family == "encoder" else (family, CNN | {"per_device_train_batch_size": 8})
    settings = as_options(FAST | own | {"max_length": 24, "num_train_epochs": 12, "learning_rate": 5e-3})
    printed = command("train", "--train", train, "--valid", valid, "--model", model, "--out", tmp_path / "m", *settings)
    assert "96 of its 96 posts are over 24 tokens, and are read in windows" in printed + command.notes
    assert summary_of(tmp_path / "m")["validation"]["f1"] > 0.95
    found = smm4h.load(tmp_path / "m").predict([f"{HAY} {NEEDLE} {NEEDLE}", f"{NEEDLE} {NEEDLE} {HAY}", HAY])
    assert found == ["1", "1", "0"]


def test_a_run_says_what_it_cut_and_its_student_reads_windows_too(tiny_bert, tmp_path, command):
    (tmp_path / "data").mkdir()
    write_csv(tmp_path / "data/train.csv", [*posts(97, 0), ("long", HAY * 2, "0")])
    write_csv(tmp_path / "data/valid.csv", posts(45, 1))
    stages = dict.fromkeys(["clean", "augment", "search", "ensemble"], False)
    settings = FAST | stages | {"candidates": tiny_bert, "post_length": 400, "num_train_epochs": 8}
    run = tmp_path / "run"
    command("run", "task5", "--data", tmp_path / "data", "--preset", "quick", "--out", run, *as_options(settings))
    assert "1 of its 98 posts are cut at 400 tokens" in command.notes
    command("compress", run, "--out", tmp_path / "small")
    small = smm4h.load(tmp_path / "small")
    assert (small.manifest.max_length, small.manifest.post_length) == (32, 400)
    early, late, none, too_late = f"{NEEDLE} {HAY}", f"{HAY} {NEEDLE}", HAY, f"{HAY} {HAY} {NEEDLE}"
    for model in smm4h.load(run), small:
        probabilities = model.predict_proba([early, late, none, too_late])[:, 1]
        assert min(probabilities[:2]) > max(probabilities[2:])
