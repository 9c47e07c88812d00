import shutil

import pytest
from transformers import MarianMTModel

from smm4h.base.errors import UserError
from smm4h.text import translation
from smm4h.text.paraphrase import back_translate
from smm4h.text.translation import translate
from tests.tiny_marian import marian

SENTENCES = ["my head aches", "fever", "i have a fever and chills", "no cough", "tired"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return str(marian(tmp_path_factory.mktemp("marian")))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SMM4H_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "translations"


@pytest.fixture
def batches(monkeypatch):
    """Translate one sentence at a time, and record the length of each."""
    seen, generate = [], MarianMTModel.generate

    def record(self, **inputs):
        seen.append(inputs["input_ids"].shape[1])
        return generate(self, **inputs)

    monkeypatch.setattr(translation, "_BATCH_TOKENS", {"cpu": 1, "cuda": 1})
    monkeypatch.setattr(MarianMTModel, "generate", record)
    return seen


def test_each_sentence_is_translated_once_longest_first(model, batches):
    first = translate(SENTENCES * 2, model)
    assert all(first.values())
    assert translate(reversed(SENTENCES), model) == first
    assert len(batches) == len(SENTENCES)
    assert batches == sorted(batches, reverse=True)


def test_blank_and_overlong_sentences_never_reach_the_model(model, batches):
    assert set(translate(["", " ", "x y " * 200], model).values()) == {""}
    assert not batches


def test_another_prefix_or_changed_weights_miss_the_cache(model, batches, tmp_path):
    copy = str(shutil.copytree(model, tmp_path / "copy"))
    translate(["fever"], copy)
    translate(["fever"], copy, prefix="to German: ")
    assert batches[1] > batches[0]
    marian(tmp_path / "copy", seed=1)
    translate(["fever"], copy)
    assert len(batches) == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: line[: len(line) // 2],
        lambda line: line[:-4] + b'~~"}]',
        lambda line: b"\xff\x00" * 9,
        lambda line: b"7",
    ],
    ids=["torn by a kill", "altered", "not text", "not an entry"],
)
def test_a_damaged_cache_costs_only_its_damaged_batch(model, batches, cache, damage):
    first = translate(SENTENCES, model)
    [path] = cache.iterdir()
    *whole, last = path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join([*whole, damage(last)]))
    assert translate(SENTENCES, model) == translate(SENTENCES, model) == first
    assert len(batches) == len(SENTENCES) + 1


def test_an_interrupted_translation_keeps_its_finished_batches(model, batches, monkeypatch):
    generate = MarianMTModel.generate

    def interrupt(self, **inputs):
        if len(batches) == 3:
            raise KeyboardInterrupt
        return generate(self, **inputs)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MarianMTModel, "generate", interrupt)
        translate(SENTENCES, model)
    assert all(translate(SENTENCES, model).values())
    assert len(batches) == len(SENTENCES)


def test_every_post_of_a_round_trip_is_kept_or_counted(model):
    posts = ["I took 50 mg. No rash!", "", "@ann my head aches 🤕", "fever"]
    result = back_translate(posts, model, model)
    assert len(result.by_row) + sum(result.rejected.values()) == len(posts)
    assert not {0, 1} & set(result.by_row)


def test_a_model_that_cannot_translate_is_named(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "encoder")
    (folder / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(UserError, match="not a sequence-to-sequence model"):
        translate(["fever"], str(folder))
