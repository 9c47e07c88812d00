"""Saved folders of the CNN-BiGRU and of the heads, which both carry their own code."""

import json
import os
import subprocess
import sys

import pytest
import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer

from smm4h.base.task import Task
from smm4h.models.checkpoint import Checkpoint, load
from smm4h.models.cnn_bigru.build import build_cnn_bigru
from smm4h.models.cnn_bigru.options import CnnBigruOptions
from smm4h.models.heads.build import add_head
from tests import tiny

POSTS = ["", "fever", "😷🤒", "i took 2.5mg today and feel sick", "no cough " * 40]
FAMILIES = ["M1", "M9", "nonlinear", "bilstm-attention"]
PIPELINE = """
import json, sys
sys.modules["smm4h"] = None
from transformers import pipeline
posts, folders = json.load(sys.stdin)
pipelines = (pipeline("text-classification", folder, trust_remote_code=True, device="cpu") for folder in folders)
print(json.dumps([classify(posts, batch_size=3, top_k=None) for classify in pipelines]))
"""


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setenv("SMM4H_CACHE", str(tmp_path / "cache"))
    encoder = tiny.bert(tmp_path / "encoder")

    def built(family):
        if family.startswith("M"):
            options = CnnBigruOptions(vectors=str(encoder), ablation=family, word_size=8, filters=4, hidden_size=4)
            return build_cnn_bigru(["no", "yes"], options, max_length=32)
        model = add_head(AutoModel.from_pretrained(encoder), family, Task(("no", "yes")))
        return model, AutoTokenizer.from_pretrained(encoder)

    return built


def probabilities(model, tokenizer):
    return model.eval()(**tokenizer(POSTS, padding=True, return_tensors="pt")).logits.softmax(dim=1)


def test_a_pipeline_gives_our_probabilities_where_smm4h_cannot_be_imported(build, tmp_path):
    expected = []
    for family in FAMILIES:
        model, tokenizer = build(family)
        expected.append(probabilities(model, tokenizer)[:, 1].tolist())
        Checkpoint(model, tokenizer, min(512, tokenizer.model_max_length)).save(tmp_path / "first" / family)
        load(tmp_path / "first" / family).save(tmp_path / family)
    done = subprocess.run(
        [sys.executable, "-c", PIPELINE],
        input=json.dumps([POSTS, [str(tmp_path / family) for family in FAMILIES]]),
        env=os.environ | {"HF_MODULES_CACHE": str(tmp_path / "modules"), "HF_HUB_OFFLINE": "1"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    answers = json.loads(done.stdout)
    found = [[item["score"] for post in posts for item in post if item["label"] == "yes"] for posts in answers]
    torch.testing.assert_close(torch.tensor(found), torch.tensor(expected))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_folder_loads_equal_without_running_its_code_and_saves_again(build, tmp_path, family):
    model, tokenizer = build(family)
    Checkpoint(model, tokenizer, min(512, tokenizer.model_max_length)).save(tmp_path / "first")
    files = {path.name: path.read_bytes() for path in (tmp_path / "first").iterdir()}
    for script in (tmp_path / "first").glob("*.py"):
        script.write_text("raise SystemExit('the folder ran')")

    network = load(tmp_path / "first")
    loaded, loaded_tokenizer = network.model, network.tokenizer
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    assert dict(loaded.named_parameters()).keys() == dict(model.named_parameters()).keys()
    torch.testing.assert_close(probabilities(loaded, loaded_tokenizer), probabilities(model, tokenizer))

    network.save(tmp_path / "second")
    again = {path.name: path.read_bytes() for path in (tmp_path / "second").iterdir()}
    assert again.keys() == files.keys()
    assert all(again[name] == files[name] for name in files if name.endswith(".py"))
    assert not any(str(tmp_path).encode() in content for content in [*files.values(), *again.values()])


def test_the_word_vectors_are_still_frozen_after_loading(build, tmp_path):
    Checkpoint(*build("M1"), 32).save(tmp_path / "model")
    assert not load(tmp_path / "model").model.word_vectors.requires_grad


@pytest.mark.parametrize("family", ["M1", "bilstm-attention"])
def test_recurrent_weights_that_share_one_buffer_as_under_cudnn_are_all_saved(build, tmp_path, family):
    model, tokenizer = build(family)
    for layer in (module for module in model.modules() if isinstance(module, nn.RNNBase)):
        nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(layer.parameters()), layer.parameters())
        assert len({weight.untyped_storage().data_ptr() for weight in layer.parameters()}) == 1
    Checkpoint(model, tokenizer, min(512, tokenizer.model_max_length)).save(tmp_path / "model")
    torch.testing.assert_close(load(tmp_path / "model").model.state_dict(), model.state_dict(), rtol=0, atol=0)
