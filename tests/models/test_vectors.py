import zipfile

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from smm4h.base.errors import UserError
from smm4h.models.cnn_bigru import glove, vectors
from smm4h.models.cnn_bigru.build import build_cnn_bigru, check_vectors
from smm4h.models.cnn_bigru.options import CnnBigruOptions
from smm4h.models.cnn_bigru.vectors import load_vectors
from smm4h.text.cleaning import clean
from smm4h.text.lexicon import health_words
from tests import tiny

TOKENS = ["<user>", ".", "the", "\x85", "<url>", "<hashtag>", "took", "<smile>", "url", "<sadface>", "rare", "xanax"]
TEXT = "".join(f"{token} {row} 0.5 -1e-2 0\n" for row, token in enumerate(TOKENS))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SMM4H_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def text_file(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text(TEXT, encoding="utf-8")
    return path


@pytest.fixture
def archive(tmp_path):
    with zipfile.ZipFile(tmp_path / glove.ARCHIVE, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("glove.twitter.27B.25d.txt", "the 9 9\n")
        file.writestr(glove.MEMBER, TEXT)
    return tmp_path / glove.ARCHIVE


def options(source, **changes):
    return CnnBigruOptions(**{"vectors": str(source), "word_size": 4, "vocabulary_size": 4} | changes)


def source_rows(source):
    return {word: TOKENS[int(vector[0])] for word, vector in zip(*load_vectors(options(source)), strict=True)}


@pytest.mark.parametrize("source", ["text_file", "archive"])
def test_glove_gives_its_commonest_words_its_fillers_and_the_health_words(source, request):
    fillers = {"user_mention": "<user>", "url": "<url>", "emo_pos": "<smile>", "emo_neg": "<sadface>"}
    assert source_rows(request.getfixturevalue(source)) == {w: w for w in (".", "the", "took", "xanax")} | fillers


def test_a_cleaned_post_reaches_gloves_own_vectors(text_file):
    model, tokenizer = build_cnn_bigru(["a", "b"], options(text_file), 16)
    ids = tokenizer(clean(["@someone Took Xanax :) :( https://example.org unheard"], "pmi"))["input_ids"][0]
    known = ["<user>", "took", "xanax", "<smile>", "<sadface>", "<url>"]
    expected = [[TOKENS.index(token), 0.5, -0.01, 0] for token in known] + [[0, 0, 0, 0]]
    assert torch.equal(model.word_vectors[ids], torch.tensor(expected))


def test_glove_is_downloaded_once_and_not_by_the_check(archive, monkeypatch):
    dry_runs = []
    monkeypatch.setattr(glove, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(glove, "hf_hub_download", lambda *_, dry_run: dry_runs.append(dry_run) or str(archive))
    for _ in range(2):
        check_vectors(options("glove"))
        assert source_rows("glove")["took"] == "took"
    assert dry_runs == [True, False]


def test_an_unreachable_hub_is_named_with_a_way_out(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(glove, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(glove, "hf_hub_download", refuse)
    with pytest.raises(UserError, match="local copy"):
        check_vectors(options("glove"))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.txt"):
        check_vectors(options(tmp_path / "absent.txt"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", "", "no word vectors"),
        ("v.txt", "a 1 2 3\nb 1 2\n", "line 2"),
        ("v.txt", "a 1 two\n", "line 1"),
        ("v.txt", "a 1 nan\n", "line 1"),
        ("v.txt", "400000 200\na 1 2\n", "no header"),
        ("v.zip", "a 1 2\n", "not a zip"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=message):
        load_vectors(options(tmp_path / name))


def test_the_cache_answers_until_the_file_changes(text_file, monkeypatch):
    words, _ = load_vectors(options(text_file))
    with monkeypatch.context() as patch:
        patch.delattr(vectors, "read_glove")
        assert load_vectors(options(text_file))[0] == words
    text_file.write_text("other 1 2 3 4\n")
    assert load_vectors(options(text_file))[0] == ["other"]


@pytest.mark.parametrize("kept", [0, 3, 300])
def test_a_damaged_cache_is_made_again(text_file, cache, kept):
    _, before = load_vectors(options(text_file))
    (path,) = cache.rglob("*.npz")
    path.write_bytes(path.read_bytes()[:kept])
    np.testing.assert_array_equal(load_vectors(options(text_file))[1], before)


@pytest.mark.parametrize("size", [2, 6])
def test_resizing_keeps_the_distances_that_fit(text_file, size):
    _, own = load_vectors(options(text_file))
    _, resized = load_vectors(options(text_file, word_size=size))
    assert resized.shape == (len(own), size)
    np.testing.assert_allclose(*(np.linalg.norm(table - table[0], axis=1) for table in (own, resized)), atol=1e-5)


@pytest.mark.parametrize("layout", [tiny.bert, tiny.roberta, tiny.biobert, tiny.bertweet])
def test_an_encoder_gives_its_whole_words_and_the_health_words(tmp_path, layout):
    words, table = load_vectors(options(layout(tmp_path / "encoder"), vocabulary_size=1000, word_size=16))
    assert {"fever", "today", "user_mention", "dont", *health_words()} <= set(words)
    assert not any(word.startswith(("##", "Ġ")) or word.endswith("@@") for word in words)
    assert table.shape == (len(set(words)), 16)
    assert table.std() == pytest.approx(vectors.SCALE, rel=0.01)


def test_words_that_an_encoder_holds_alike_stay_alike(tmp_path):
    folder = tiny.bert(tmp_path / "encoder")
    encoder, ids = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder).get_vocab()
    encoder.get_input_embeddings().weight.data[ids["fever"]] = encoder.get_input_embeddings().weight.data[ids["sick"]]
    encoder.save_pretrained(folder)
    found = dict(zip(*load_vectors(options(folder, vocabulary_size=1000)), strict=True))
    assert np.allclose(found["fever"], found["sick"], atol=1e-4)
    assert not np.allclose(found["fever"], found["news"], atol=1e-2)


def test_random_vectors_cover_common_and_health_words():
    words, table = load_vectors(options("random"))
    assert {"the", "emo_pos", *health_words()} <= set(words)
    assert len(np.unique(table, axis=0)) == len(words)


def test_a_seed_gives_the_same_model_with_or_without_the_cache(tmp_path):
    settings, built = options(tiny.bert(tmp_path / "encoder")), []
    for _ in range(2):
        torch.manual_seed(0)
        built.append(build_cnn_bigru(["a", "b"], settings, 16)[0].state_dict())
    torch.testing.assert_close(*built, rtol=0, atol=0)
