"""Each writing command, killed at each of its writes: a copy of the folder is taken just before every one."""

import os
import shutil
import sys

import pytest

import smm4h
from smm4h import UserError
from smm4h.base.storage import DRAFT, files_under
from smm4h.data import illness
from smm4h.distillation import export
from smm4h.report import page
from tests.easy import FAST, as_options, posts, write_csv, write_splits

WRITES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "os.chmod", "os.truncate"}
POSTS = [text for _, text, _ in posts(12, 8)]
RUN = ["run", "task5", "--data", "data", "--preset", "quick", "--out", "run"]
RUN += as_options({"candidates": "linear", "clean": False, "options": "weights", "method": "all"})
watchers = []


def audit(event, arguments):
    if watchers and (event in WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))):
        watcher = watchers.pop()
        try:
            watcher()
        finally:
            watchers.append(watcher)


sys.addaudithook(audit)


def copy_file(source, target):
    # Large files are written in one call, and so are either whole or absent.
    (os.link if os.path.getsize(source) > 100_000 else shutil.copy)(source, target)  # noqa: PTH202


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_under(folder) if "/." not in f"/{name}"}


def answers(folder):
    try:
        return smm4h.load(folder).predict_proba(POSTS).tolist()
    except UserError:
        return None


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "render", lambda *_, **__: "page")
    monkeypatch.setattr(page, "diagnose", lambda *_: {})
    monkeypatch.setattr(page, "size_chart", lambda *_: None)
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    write_splits(tmp_path / "home/data")
    return tmp_path / "home"


@pytest.fixture
def kills(home, command, monkeypatch):
    """Run a command, then visit each distinct state that a kill could have left."""

    def visit(*words):
        states = {}

        def take_copy():
            names = [name for name in files_under(home) if DRAFT not in name]
            state = tuple((name, (home / name).stat().st_ino) for name in names)
            if state not in states:
                states[state] = shutil.copytree(home, home.with_name(f"kill-{len(states)}"), copy_function=copy_file)

        watchers.append(take_copy)
        try:
            command(*words)
        finally:
            watchers.clear()
        assert len(states) > 3
        for folder in states.values():
            monkeypatch.chdir(folder)
            yield folder

    return visit


def test_a_first_run(home, kills, command):
    for folder in kills(*RUN):
        assert answers(folder / "run") in (None, answers(home / "run"))
        command(*RUN)
        assert answers(folder / "run") == answers(home / "run") is not None


@pytest.mark.parametrize("words", [["ensemble", "run", "--set", "method=best"], RUN], ids=["ensemble", "run again"])
def test_a_finished_run_always_loads_and_keeps_the_users_files(words, home, kills, command):
    command(*RUN)
    (home / "run/model/notes.txt").write_text("mine")
    before = answers(home / "run")
    for folder in kills(*words):
        assert answers(folder / "run") == answers(folder / "run/model") in (before, answers(home / "run"))
        command(*words)
        assert contents(folder / "run/model") == contents(home / "run/model")
        assert (folder / "run/model/notes.txt").read_text() == "mine"
        assert [answers(each) for each in folder.glob("run/earlier/[!.]*")] == [before] * (words != RUN)


def test_train(home, kills, command):
    words = "train", "--train", "data/train.csv", "--model", "linear", "--out", "model"
    for folder in kills(*words):
        assert answers(folder / "model") in (None, answers(home / "model"))
        command(*words)
        assert answers(folder / "model") == answers(home / "model") is not None
        assert files_under(folder / "model") == files_under(home / "model")


@pytest.mark.parametrize(("source", "out"), [("data/test.csv", "out/test.csv"), ("data", "out")])
def test_predict(source, out, home, kills, command, linear):
    words = "predict", linear, source, "--out", out
    command(*words)
    before = contents(home / "out")
    write_csv(home / "data/test.csv", posts(40, 6))
    for folder in kills(*words):
        assert contents(folder / "out") in (before, contents(home / "out"))
        command(*words)
        assert contents(folder / "out") == contents(home / "out") != before


def test_compress(home, kills, command, tiny_bert, monkeypatch):
    command("run", "task6", *RUN[2:8], "--until", "select", *as_options(FAST | {"candidates": tiny_bert}))
    graphs, trace = [], export.export_graph
    monkeypatch.setattr(export, "export_graph", lambda model: graphs.append(graphs or trace(model)) or graphs[0])
    for folder in kills("compress", "run", "--out", "small"):
        if not (folder / "small").exists():
            command("compress", "run", "--out", "small")
        assert answers(folder / "small") == answers(home / "small") is not None


def test_fetch(home, kills, command, monkeypatch):
    monkeypatch.setattr(
        illness, "_checked", lambda _: "".join(f"flu\t{n % 4}\tpost {n}\n" for n in range(200)).encode()
    )
    for folder in kills("fetch", "illness", "--out", "set"):
        command("fetch", "illness", "--out", "set")
        assert contents(folder / "set") == contents(home / "set")
