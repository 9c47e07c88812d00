"""Write `version_1.tar.xz`: a run and a model of every kind, and the answers that they gave.

Run it in a checkout of commit 2a02a21, as `PYTHONPATH=. python PATH/TO/make_version_1.py`. The posts are invented.
"""

import json
import os
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import smm4h
from smm4h.cli import app
from tests import tiny
from tests.easy import FAST, as_options, posts, staged, write_csv, write_splits

# Each style changes some of these, so a change to what an old model is fed shows in its answers.
POSTS = [text for _, text, _ in posts(20, 9)] + [
    "I've got a fever, and I don't feel well!Took 50mg (again) 💊😡",
    "ask @jo@social.example or @jo-ann.example.com today #FeverDay",
    "https://t.co/abc123頭が痛いです cough",
    "I canâ€™t stop this cough",
    "मुझे बुखार है และ ปวดหัว fever",
    "",
    "[deleted]",
    "the news today " * 40 + "fever cough fever",
]
SMALL = {"hidden_size": 8, "intermediate_size": 16, "max_position_embeddings": 64, "initializer_range": 0.1}
CNN = {"vectors": "tiny-bert", "word_size": 8, "char_size": 4, "filters": 4, "hidden_size": 8}


def command(*words, **settings):
    app([*words, *as_options(settings)], standalone_mode=False)


def make():
    from smm4h.models.heads import build
    from smm4h.scoring import screen

    build.HeadConfig = partial(build.HeadConfig, head_size=8)
    tiny.SIZES |= {"hidden_size": 8, "intermediate_size": 16}
    tiny.bert(Path("tiny-bert"), **SMALL)
    tiny.bertweet(Path("bertweet"))
    write_csv(write_splits(Path("data")) / "unlabelled.csv", posts(400, 4))
    fast = FAST | {"num_train_epochs": 8}
    smm4h.run("task5", "data", "quick", "staged", settings=staged("tiny-bert", pool_size=3, method="all") | fast)
    mixed = fast | CNN | {"candidates": ["tiny-bert:B3", "attentive-cnn-bigru", "linear"], "seeds": 1}
    mixed["per_device_train_batch_size"] = 8
    smm4h.run("pmi", "data", "quick", "mixed", settings=mixed | {"ensemble": True, "method": "all"})
    refit = {"candidates": "tiny-bert", "refit": True, "cleaning": "plain"}
    smm4h.run("task6", "data", "quick", "refit", "select", fast | refit)
    for model in "linear", "bertweet":
        command("train", "--train", "data/train.csv", "--model", model, "--out", f"one-{model}", **fast)
    screen.RAREST_POSTS = 15
    command("compress", "staged", "--out", "compressed")
    names = ["staged", "mixed", "refit", "one-linear", "one-bertweet", "compressed"]
    models = {name: smm4h.load(name) for name in names}
    answers = {name: [model.predict(POSTS), model.predict_proba(POSTS).tolist()] for name, model in models.items()}
    Path("answers.json").write_text(json.dumps({"posts": POSTS, "models": answers}))
    return [*names, "answers.json"]


if __name__ == "__main__":
    out = Path(__file__).resolve().with_name("version_1.tar.xz")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(out, "w:xz", preset=9) as archive:
        os.chdir(folder)
        for name in make():
            archive.add(name)
