"""Fixtures for scoring: invented posts, and saved models that tell them apart."""

import csv
import random

import numpy as np
import pytest

from smm4h.base.task import Task
from smm4h.models.linear import fit
from smm4h.models.manifest import Manifest, Member
from smm4h.scoring import loading

SICK = ["i", "have", "a", "fever", "cough", "sick", "today", "feel"]
NEWS = ["news", "cases", "vaccine", "people", "the", "day", "today", "a"]


def invent(count, seed=0):
    draw = random.Random(seed)
    labels = [int(draw.random() < 0.4) for _ in range(count)]
    return [" ".join(draw.choices(SICK if label else NEWS, k=draw.randint(5, 9))) for label in labels], labels


def manifest(kind, **fields):
    return Manifest(**{"kind": kind, "labels": ["no", "yes"], "metric": "binary", "positive": "yes"} | fields)


@pytest.fixture
def small_chunks_and_own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(loading, "CHUNK_POSTS", 16)
    monkeypatch.setenv("SMM4H_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def invented():
    return invent


@pytest.fixture(scope="session")
def save_linear():
    texts, labels = invent(80)
    model = fit(texts, np.eye(2)[labels], Task(("no", "yes")))

    def save(folder, **fields):
        model.save(folder)
        manifest("linear", **fields).save(folder)
        return folder

    return save


@pytest.fixture(scope="session")
def save_ensemble(save_linear):
    def save(folder, styles=("none", "plain", "plain"), **fields):
        for number, style in enumerate(styles):
            save_linear(folder / "members" / str(number), cleaning=style)
        members = [Member(folder=f"members/{number}", weight=number + 1) for number in range(len(styles))]
        manifest("ensemble", **{"members": members} | fields).save(folder)
        return folder

    return save


@pytest.fixture
def linear(tmp_path, save_linear):
    return save_linear(tmp_path / "linear")


@pytest.fixture
def bert(tmp_path):
    from smm4h.models.encoders import build
    from smm4h.models.families import ModelSpec
    from tests import tiny

    name = str(tiny.bert(tmp_path / "encoder", initializer_range=0.3))
    build(ModelSpec(name), Task(("no", "yes")), "none", 16).save(tmp_path / "bert")
    manifest("transformers", max_length=16).save(tmp_path / "bert")
    return tmp_path / "bert"


@pytest.fixture
def write_csv(tmp_path):
    def write(rows, header=("id", "text"), name="posts.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return tmp_path / name

    return write
