"""Runs and models that format 1 wrote. `make_version_1.py` made them."""

import json
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest

import smm4h
from smm4h.base.storage import files_under
from tests.easy import posts, summary_of
from tests.hub.stand_in import stand_in_hub

RUNS = ["staged", "mixed", "refit"]
MODELS = [*RUNS, "one-linear", "one-bertweet", "compressed"]


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).with_name("version_1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "answers.json").read_text())


def check_answers(model, name, stored):
    labels, probabilities = stored["models"][name]
    assert model.predict(stored["posts"]) == labels
    np.testing.assert_allclose(
        model.predict_proba(stored["posts"]), probabilities, atol=1e-5 if name != "compressed" else 1e-3
    )


@pytest.mark.parametrize("name", MODELS)
def test_each_kind_gives_its_answers_here_pickled_and_from_the_hub_and_is_left_as_it_was(name, stored, tmp_path):
    before = {file: (tmp_path / name / file).read_bytes() for file in files_under(tmp_path / name)}
    model = smm4h.load(tmp_path / name)
    check_answers(model, name, stored)
    check_answers(pickle.loads(pickle.dumps(model)), name, stored)
    with stand_in_hub(tmp_path / "hf"):
        model.push_to_hub("lab/old")
        check_answers(smm4h.load("lab/old"), name, stored)
    assert before == {file: (tmp_path / name / file).read_bytes() for file in files_under(tmp_path / name)}


@pytest.mark.parametrize("name", RUNS)
def test_choosing_again_calibrates_a_run_and_keeps_what_it_had(name, stored, tmp_path, command):
    run, old = tmp_path / name, summary_of(tmp_path / name)
    (run / "model/notes.txt").write_text("mine")
    for _ in range(2):
        command("ensemble", run, "--set", "method=best")
    _, texts, labels = zip(*posts(45, 1), strict=True)
    model, new = smm4h.load(run), summary_of(run)
    assert model.predict_proba(texts)[:, 1].mean() == pytest.approx(labels.count("1") / 45, abs=0.01)
    assert np.mean(np.array(model.predict(texts)) == labels) == pytest.approx(new["validation"]["micro_f1"])
    assert [table["key"] for table in new["tables"]][: len(old["tables"])] == [x["key"] for x in old["tables"]]
    assert (run / "model/notes.txt").is_file() and not (run / "model/members").exists()
    assert run.stat().st_mode & 0o077 == 0
    (earlier,) = (run / "earlier").iterdir()
    check_answers(smm4h.load(earlier), name, stored)


@pytest.mark.parametrize("name", ["staged", "refit"])
def test_a_run_compresses(name, stored, tmp_path, command):
    command("compress", tmp_path / name, "--out", tmp_path / "small")
    small = smm4h.load(tmp_path / "small")
    assert np.mean(np.array(small.predict(stored["posts"][:20])) == stored["models"][name][0][:20]) >= 0.9
    assert ("validation" in small.manifest.scores) == (name != "refit")


def test_a_later_format_is_refused(stored, tmp_path):
    (tmp_path / "one-linear/smm4h.json").write_text('{"format_version": 3}')
    with pytest.raises(smm4h.UserError, match="later release"):
        smm4h.load(tmp_path / "one-linear")
