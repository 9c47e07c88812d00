import shutil
import signal
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest

import smm4h
from smm4h.base.errors import UserError
from smm4h.base.storage import claim
from smm4h.runs.finished import choose_again
from smm4h.study.evaluation import evaluate
from smm4h.training import experiment
from tests.easy import as_options, posts, results_of, staged, summary_of, write_csv


@pytest.fixture(scope="module")
def run(easy_data, tiny_bert):
    def call(out, data=easy_data, until=None, **settings):
        return smm4h.run("task5", data, "quick", out, until, staged(tiny_bert, **settings))

    return call


@pytest.fixture(scope="module")
def finished(run, tmp_path_factory):
    return run(tmp_path_factory.mktemp("run"))


@pytest.fixture
def moved(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved")


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(experiment, "run_job", lambda job: pytest.fail("trained again"))


def test_a_run_leaves_scores_that_its_model_reproduces(finished, easy_data):
    summary = summary_of(finished)
    assert [table["key"] for table in summary["tables"]] == [
        "stages",
        "select",
        "clean",
        "augment",
        "search",
        "ensemble",
    ]
    assert summary["estimate"]["low"] <= summary["estimate"]["f1"] <= summary["estimate"]["high"]
    for split, key in ("valid", "validation"), ("test", "test"):
        assert evaluate(finished, easy_data / f"{split}.csv")["f1"] == pytest.approx(summary[key]["f1"])
    with zipfile.ZipFile(finished / "submission.zip") as archive:
        rows = [line.split("\t") for line in archive.read("submission.tsv").decode().splitlines()[1:]]
    ids, texts, _ = zip(*posts(31, 2), strict=True)
    assert rows == [list(pair) for pair in zip(ids, smm4h.load(finished).predict(texts), strict=True)]
    assert (finished / "report.html").is_file()


def test_a_moved_run_is_repeated_without_training(run, finished, moved, no_training):
    assert results_of(run(moved)) == results_of(finished)
    assert not (moved / "earlier").exists()


def test_the_test_file_chooses_nothing(run, finished, easy_data, tmp_path):
    data = shutil.copytree(easy_data, tmp_path / "data")
    write_csv(data / "test.csv", [(id_, text, str(1 - int(label))) for id_, text, label in posts(97, 0)])
    other = run(tmp_path / "run", data)
    assert results_of(other) == results_of(finished)
    assert summary_of(other)["test"]["f1"] < 0.3
    np.testing.assert_array_equal(*(smm4h.load(folder).predict_proba(["a cough"]) for folder in (other, finished)))


def test_changed_data_trains_anew_and_the_earlier_results_stay(run, finished, moved, easy_data, tmp_path):
    data = shutil.copytree(easy_data, tmp_path / "data")
    write_csv(data / "train.csv", posts(97, 5))
    run(moved, data, "select")
    (earlier,) = (moved / "earlier").iterdir()
    assert summary_of(earlier) == summary_of(finished)
    assert smm4h.load(earlier).labels == ["0", "1"]
    assert not summary_of(moved)["trials"].keys() & {path.name for path in (finished / "trials").iterdir()}
    assert [table["key"] for table in summary_of(moved)["tables"]] == ["stages", "select"]


@pytest.mark.parametrize("file", ["valid.npy", "result.json", "model/*.safetensors"])
def test_a_damaged_trial_is_trained_again(file, run, finished, moved):
    member = summary_of(moved)["ensemble"]["members"][0]["trial"]
    path = next((moved / "trials" / member).glob(file))
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    assert results_of(run(moved)) == results_of(finished)


def test_a_killed_run_ends_as_an_unbroken_one(run, finished, easy_data, tiny_bert, tmp_path):
    words = [
        "run",
        "task5",
        "--data",
        easy_data,
        "--preset",
        "quick",
        "--out",
        tmp_path,
        *as_options(staged(tiny_bert)),
    ]
    with subprocess.Popen([sys.executable, "-m", "smm4h", *words], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(tmp_path.glob("trials/search-*.json")):
            time.sleep(0.01)
        time.sleep(0.2)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert results_of(run(tmp_path)) == results_of(finished)


@pytest.mark.parametrize("method", ["power-set", "all", "best"])
def test_the_ensemble_is_chosen_again_without_training(method, moved, easy_data, no_training):
    choose_again(moved, {"method": method})
    summary = summary_of(moved)
    assert summary["ensemble"]["method"] == method
    *papers, shipped = summary["tables"][-1]["rows"]
    assert (shipped[0] == "Shipped: power-set" and shipped[1:] == papers[-1][1:]) == (method == "power-set")
    assert evaluate(moved, easy_data / "valid.csv")["f1"] == pytest.approx(summary["validation"]["f1"])
    with pytest.raises(UserError, match="takes training"):
        choose_again(moved, {"learning_rate": 1})


def test_a_refit_changes_the_weights_and_not_the_choice(run, finished, moved):
    run(moved, refit=True)
    assert all(results_of(moved)[key] == results_of(finished)[key] for key in ("validation", "ensemble", "search"))
    assert not np.array_equal(*(smm4h.load(folder).predict_proba(["a cough"]) for folder in (moved, finished)))


def test_a_folder_in_use_is_left_alone(run, moved, tmp_path):
    with claim(moved / "trials", moved), pytest.raises(UserError, match="Another command"):
        run(moved)
    (tmp_path / "model").mkdir()
    with pytest.raises(UserError, match="not a run's folder"):
        run(tmp_path)


def test_all_that_is_wrong_is_named_before_anything_is_written(run, tmp_path, no_training):
    with pytest.raises(UserError, match=r"(?s)no training file.*lab/first.*lab/second"):
        run(tmp_path / "run", tmp_path, candidates=["lab/first"], models=["lab/second"])
    assert not (tmp_path / "run").exists()


def test_a_run_with_no_usable_trial_says_why(run, tiny_bert, tmp_path):
    with pytest.raises(UserError, match="tiny-bert diverged"):
        run(tmp_path, until="select", candidates=[tiny_bert], learning_rate=1e30)
