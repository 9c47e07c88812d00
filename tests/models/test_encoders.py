import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForMaskedLM

from smm4h.base.errors import UserError
from smm4h.base.pretrained import locate, revision
from smm4h.base.task import Task
from smm4h.models import encoders
from smm4h.models.backbones import backbone
from smm4h.models.checkpoint import load, tokenize
from smm4h.models.families import ModelSpec
from smm4h.text.cleaning import clean
from tests import tiny

LAYOUTS = {
    "bertweet-base": tiny.bertweet,
    "covid-twitter-bert": tiny.bert,
    "biobert-v1.1": tiny.biobert,
    "roberta-base": tiny.roberta,
    "distilbert": tiny.distilbert,
}
POSTS = ["@jo I have a Fever 😡💊 https://t.co/x", "", "cough " * 600, "no"]


def length_limit(name, wanted):
    return encoders.defaults(ModelSpec(name), (), wanted).max_length


def build(folder, variant=None, labels="ab"):
    name = str(folder)
    return encoders.build(ModelSpec(name, variant), Task(tuple(labels)), backbone(name).style, length_limit(name, 4000))


@pytest.mark.parametrize("variant", [None, "bilstm-attention"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_saved_model_gives_the_same_ids_and_calibrated_logits(layout, variant, tmp_path):
    source = str(LAYOUTS[layout](tmp_path / layout))
    network, texts = build(source, variant), clean(POSTS, backbone(source).style)
    logits, truncated = network.logits(texts)
    network.calibrate(2.0, [0.5, -1.0])
    network.save(tmp_path / "first")
    load(tmp_path / "first").save(tmp_path / "second")
    reloaded = load(tmp_path / "second")
    assert truncated == 1
    assert tokenize(reloaded.tokenizer, texts, 100) == tokenize(network.tokenizer, texts, 100)
    np.testing.assert_allclose(reloaded.logits(texts)[0], 2 * logits + [0.5, -1], atol=1e-5)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_emoji_is_one_token_with_a_vector(layout, tmp_path):
    source = str(LAYOUTS[layout](tmp_path / layout))
    network = build(source)
    model, tokenizer = network.model, network.tokenizer
    ids = tokenizer(clean(["😡💊🤒"], backbone(source).style)[0], add_special_tokens=False)["input_ids"]
    assert len(set(ids)) == len(ids) == 3
    assert tokenizer.unk_token_id not in ids
    assert model.get_input_embeddings().weight[ids].isfinite().all()


@pytest.mark.parametrize(("name", "cased"), [("Bio_ClinicalBERT", True), ("covid-twitter-bert-v2", False)])
def test_case_follows_pretraining(name, cased, tmp_path):
    tokenizer = build(tiny.bert(tmp_path / name)).tokenizer
    assert (tokenizer.tokenize("Fever") != tokenizer.tokenize("fever")) == cased


def test_a_renamed_bertweet_keeps_its_conventions(tmp_path):
    source = str(tiny.bertweet(tmp_path / "mine"))
    assert (backbone(source).style, length_limit(source, 500)) == ("bertweet", 128)


def test_an_uncased_bertweet_gets_lower_case_around_its_fillers():
    style = backbone("vinai/bertweet-covid19-base-uncased").style
    assert clean(["@jo So SICK https://t.co/x"], style) == ["@USER so sick HTTPURL"]


def test_half_precision_checkpoints_train_in_float32(tmp_path):
    folder = tiny.bert(tmp_path / "half")
    AutoModel.from_pretrained(folder).half().save_pretrained(folder)
    assert build(folder).model.dtype == torch.float32


def test_a_cached_model_is_used_when_the_hub_is_out_of_reach(tmp_path, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    snapshot = tiny.bert(tmp_path / "models--lab--cached/snapshots" / ("a" * 40))
    (snapshot.parents[1] / "refs").mkdir()
    (snapshot.parents[1] / "refs/main").write_text(snapshot.name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("smm4h.base.pretrained.snapshot_download", unreachable)
    assert (locate("lab/cached"), revision("lab/cached")) == (snapshot, snapshot.name)
    half = shutil.copytree(snapshot.parents[1], tmp_path / "models--lab--half")
    next(half.rglob("model.safetensors")).unlink()
    with pytest.raises(UserError, match="could not be downloaded"):
        locate("lab/half")


def test_a_missing_model_is_named_with_the_fix(tmp_path):
    with pytest.raises(UserError, match=r"nobody/nothing.*local copy"):
        locate("nobody/nothing")
    with pytest.raises(UserError, match=r"no config\.json and no weights and no tokenizer"):
        locate(str(tmp_path))


@pytest.mark.parametrize("variant", [None, "nonlinear"])
@pytest.mark.parametrize(
    "change",
    [
        lambda weights: {f"module.{name}": value for name, value in weights.items()},
        lambda weights: {name: value for name, value in weights.items() if "layer.1.output" not in name},
        lambda weights: weights | {"embeddings.word_embeddings.weight": torch.zeros(9, 32)},
    ],
    ids=["renamed", "missing", "resized"],
)
def test_weights_that_would_be_left_random_are_refused(change, variant, tmp_path):
    file = tiny.bert(tmp_path) / "model.safetensors"
    save_file(change(load_file(file)), file.with_name("changed"), {"format": "pt"})
    file.with_name("changed").replace(file)
    for attempt in lambda: encoders.check(ModelSpec(str(tmp_path))), lambda: build(tmp_path, variant):
        with pytest.raises(UserError, match=r"lacks \d+ of the weights"):
            attempt()


@pytest.mark.parametrize("layout", [tiny.bert, tiny.roberta])
def test_a_checkpoint_pretrained_on_masked_words_needs_no_pooler(layout, tmp_path):
    AutoModelForMaskedLM.from_pretrained(layout(tmp_path)).save_pretrained(tmp_path)
    encoders.check(ModelSpec(str(tmp_path)))
    assert build(tmp_path).logits(POSTS)[0].shape == (4, 2)


@pytest.mark.parametrize("layout", [tiny.bert, tiny.roberta, tiny.distilbert])
@pytest.mark.parametrize(("labels", "kept"), [("ab", True), ("ba", False), ("xy", False)])
def test_a_trained_head_is_kept_only_for_the_same_labels(layout, labels, kept, tmp_path):
    trained = build(layout(tmp_path / "base"))
    trained.save(tmp_path / "trained")
    again = build(tmp_path / "trained", labels=labels).model
    pairs = zip(trained.model.classifier.parameters(), again.classifier.parameters(), strict=True)
    assert {torch.equal(*pair) for pair in pairs} == {kept}
    torch.testing.assert_close(again.base_model.state_dict(), trained.model.base_model.state_dict())
