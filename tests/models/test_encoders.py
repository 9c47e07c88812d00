import numpy as np
import pytest
import torch
from transformers import AutoModel

from smm4h.errors import UserError
from smm4h.models.backbones import Candidate, backbone
from smm4h.models.checkpoints import fold_calibration, load_checkpoint, save_checkpoint
from smm4h.models.encoders import build_encoder, length_limit
from smm4h.models.inference import predict_logits, tokenize
from smm4h.models.sources import locate, revision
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


def build(folder, variant=None):
    name = str(folder)
    return build_encoder(Candidate(name, variant), revision(name), ["a", "b"], backbone(name).style)


@pytest.mark.parametrize("variant", [None, "bilstm-attention"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_saved_model_gives_the_same_ids_and_calibrated_logits(layout, variant, tmp_path):
    source = str(LAYOUTS[layout](tmp_path / layout))
    model, tokenizer = build(source, variant)
    texts, length = clean(POSTS, backbone(source).style), length_limit(source, 4000)
    logits, truncated = predict_logits(model, tokenizer, texts, length)
    fold_calibration(model, 2.0, [0.5, -1.0])
    save_checkpoint(model, tokenizer, tmp_path / "first")
    save_checkpoint(*load_checkpoint(tmp_path / "first"), tmp_path / "second")
    model, reloaded = load_checkpoint(tmp_path / "second")
    assert truncated == 1
    assert tokenize(reloaded, texts, length) == tokenize(tokenizer, texts, length)
    np.testing.assert_allclose(predict_logits(model, reloaded, texts, length)[0], 2 * logits + [0.5, -1], atol=1e-5)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_emoji_is_one_token_with_a_vector(layout, tmp_path):
    source = str(LAYOUTS[layout](tmp_path / layout))
    model, tokenizer = build(source)
    ids = tokenizer(clean(["😡💊🤒"], backbone(source).style)[0], add_special_tokens=False)["input_ids"]
    assert len(set(ids)) == len(ids) == 3
    assert tokenizer.unk_token_id not in ids
    assert model.get_input_embeddings().weight[ids].isfinite().all()


@pytest.mark.parametrize(("name", "cased"), [("Bio_ClinicalBERT", True), ("covid-twitter-bert-v2", False)])
def test_case_follows_pretraining(name, cased, tmp_path):
    _, tokenizer = build(tiny.bert(tmp_path / name))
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
    assert build(folder)[0].dtype == torch.float32


def test_a_cached_model_is_used_when_the_hub_is_out_of_reach(tmp_path, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    snapshot = tiny.bert(tmp_path / "models--lab--cached/snapshots" / ("a" * 40))
    (snapshot.parents[1] / "refs").mkdir()
    (snapshot.parents[1] / "refs/main").write_text(snapshot.name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("smm4h.models.sources.snapshot_download", unreachable)
    assert (locate("lab/cached"), revision("lab/cached")) == (snapshot, snapshot.name)


def test_a_missing_model_is_named_with_the_fix(tmp_path):
    with pytest.raises(UserError, match=r"nobody/nothing.*local copy"):
        locate("nobody/nothing")
    with pytest.raises(UserError, match=r"no config\.json and no weights and no tokenizer"):
        locate(str(tmp_path))
