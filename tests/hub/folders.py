"""A small saved model of each kind."""

import shutil

import numpy as np
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from smm4h.base.task import Task
from smm4h.models.checkpoint import Checkpoint, load
from smm4h.models.cnn_bigru.build import build_cnn_bigru
from smm4h.models.cnn_bigru.options import CnnBigruOptions
from smm4h.models.heads.build import add_head
from smm4h.models.linear import fit
from smm4h.models.manifest import Manifest, Member
from tests import tiny

LABELS = ["no", "yes"]
POSTS = ["I have a fever today @sam", "vaccine news https://example.org/a", "took 50mg 💊", "", "cough " * 300]
SCORES = {"validation": {"f1": 0.9}, "estimate": {"f1": 0.85, "low": 0.8, "high": 0.895}, "test": {"f1": 0.84}}


def manifest(kind, **fields):
    shared = {"labels": LABELS, "metric": "binary", "positive": "yes", "task": "task5", "scores": SCORES}
    return Manifest(kind=kind, **shared | fields)


def linear(folder, texts=POSTS, **fields):
    fit(texts * 2, np.eye(2)[np.arange(2 * len(texts)) % len(texts) % 2], Task(tuple(LABELS))).save(folder)
    manifest("linear", cleaning="plain", **fields).save(folder)
    return folder


def neural(folder, model, tokenizer, cleaning):
    # Fresh weights this small answer almost one half to everything, which would hide a wrong vocabulary.
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    Checkpoint(model, tokenizer, 64).save(folder)
    manifest("transformers", cleaning=cleaning, max_length=64, base_models=["org/encoder"]).save(folder)


def build_all(root):
    """Save each kind of model but the compressed one in a folder of its name under `root`."""
    torch.manual_seed(0)
    for name, style in ("bert", "plain"), ("roberta", "plain"), ("bertweet", "bertweet"):
        base = getattr(tiny, name)(root / f"{name}-base")
        model = AutoModelForSequenceClassification.from_pretrained(base, id2label=dict(enumerate(LABELS)))
        tokenizer = AutoTokenizer.from_pretrained(base)
        neural(root / name, model, tokenizer, style)
    headed = add_head(AutoModel.from_pretrained(root / "bert-base"), "bilstm", Task(tuple(LABELS)))
    neural(root / "head", headed, AutoTokenizer.from_pretrained(root / "bert-base"), "plain")
    options = CnnBigruOptions(vectors="random", vocabulary_size=50, word_size=8, char_size=4, filters=4, hidden_size=4)
    neural(root / "cnn-bigru", *build_cnn_bigru(LABELS, options, 64), "pmi")
    linear(root / "linear")
    names = ["bertweet", "cnn-bigru", "linear"]
    for index, name in enumerate(names):
        shutil.copytree(root / name, root / "ensemble" / "members" / str(index))
    members = [Member(folder=f"members/{index}", weight=(index + 1) / 6) for index in range(len(names))]
    manifest("ensemble", members=members, scale=1.5, bias=[0.0, 0.2]).save(root / "ensemble")


def compressed(folder, source):
    from smm4h.distillation.export import save_quantized

    network = load(source)
    network.tokenizer.save_pretrained(folder)
    save_quantized(network.model, folder / "model.onnx")
    linear(folder / "screen")
    manifest("compressed", cleaning="plain", max_length=64, screens=[{"folder": "screen", "confidence": 0.9}]).save(
        folder
    )
    return folder
