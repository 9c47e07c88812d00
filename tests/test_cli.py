import errno
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from transformers import pipeline

import smm4h
from smm4h.models.checkpoint import Checkpoint
from tests.easy import FAST, as_options, posts, summary_of, write_csv
from tests.hub.stand_in import stand_in_hub


@pytest.fixture
def train(command, easy_data, tiny_bert, tmp_path):
    def call(file=easy_data / "train.csv", model=tiny_bert, fails=False, **settings):
        options = ["--train", file, "--model", model, "--out", tmp_path / "model", *as_options(FAST | settings)]
        return command("train", *options, fails=fails)

    return call


@pytest.mark.parametrize("words", [["--help"], ["run", "task5", "--data", "x", "--set", "trails=3"], ["run", "tsak5"]])
def test_help_and_mistakes_import_nothing_heavy(words):
    ran = subprocess.run([sys.executable, "-X", "importtime", "-m", "smm4h", *words], capture_output=True, text=True)
    imported = {line.rsplit("|", 1)[-1].strip() for line in ran.stderr.splitlines()}
    assert "typer" in imported and not imported & {"torch", "numpy", "transformers", "huggingface_hub"}
    assert "Traceback" not in ran.stderr


def test_a_trained_model_predicts_evaluates_and_agrees_with_transformers(train, command, easy_data, tmp_path):
    model, test = tmp_path / "model", easy_data / "test.csv"
    assert "Expected F1" in train()
    assert json.loads(command("evaluate", model, test, "--json"))["f1"] > 0.7
    assert "F1 of 1" in command("evaluate", model, test)
    command("predict", model, test, "--out", tmp_path / "answers.zip")
    with zipfile.ZipFile(tmp_path / "answers.zip") as archive:
        assert archive.read("submission.tsv").decode().startswith("tweet_id\tlabel\n020\t")
    texts = list(smm4h.read_posts(test, recipe="task5")["text"])
    loaded = smm4h.load(model)
    answers = pipeline("text-classification", str(model), top_k=None)(smm4h.clean(texts, loaded.manifest.cleaning))
    stock = [[each["score"] for each in sorted(answer, key=lambda each: each["label"])] for answer in answers]
    assert loaded.predict(texts) == [answer[0]["label"] for answer in answers]
    odds = loaded.predict_proba(texts) * np.exp(loaded.manifest.offsets)
    assert loaded.manifest.offsets[1] > 0
    np.testing.assert_allclose(odds / odds.sum(1, keepdims=True), stock, atol=1e-5)
    assert not [path for path in model.rglob("*") if path.suffix in (".bin", ".pt", ".pkl", ".pth")]


def test_training_again_keeps_the_model_that_is_there(train, tmp_path):
    train(model="linear")
    before = summary_of(tmp_path / "model")
    train(model="linear")
    assert "already in use" in train(fails=True)
    assert summary_of(tmp_path / "model") == before


@pytest.mark.parametrize("extras", [True, False])
def test_extras_switch_r_drop_and_calibration(extras, train, tmp_path, monkeypatch):
    fitted = []
    monkeypatch.setattr(Checkpoint, "calibrate", lambda model, scale, bias: fitted.append(scale != 1))
    train(extras=extras, max_steps=1)
    (trial,) = summary_of(tmp_path / "model")["trials"].values()
    assert [bool(trial["training"]["r_drop"]), any(fitted)] == [extras, extras]


def test_three_classes_are_scored_by_macro_f1(train, tmp_path):
    rows = [(id_, text, "pill" if "💊" in text else label) for id_, text, label in posts(90, 0)]
    train(write_csv(tmp_path / "three.csv", rows), "linear")
    assert (summary_of(tmp_path / "model")["metric"], smm4h.load(tmp_path / "model").labels) == (
        "macro",
        ["0", "1", "pill"],
    )


@pytest.mark.parametrize(
    ("fault", "message"), [(OSError(errno.ENOSPC, "full"), "disk is full"), (KeyboardInterrupt(), "Interrupted")]
)
def test_a_fault_gives_a_short_message_and_the_same_command_finishes(fault, message, train, tmp_path, monkeypatch):
    def fail(*_):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", fail)
        assert message in train(fails=True)
    train()
    assert smm4h.load(tmp_path / "model").predict(["fever cough fever"]) == ["1"]


@pytest.mark.parametrize("model", ["encoder", "attentive-cnn-bigru"])
def test_a_push_after_training_holds_no_post_and_a_failed_one_costs_nothing(model, train, command, tiny_bert, tmp_path):
    rows = [(f"7357{id_}991", f"{text} zqxplanted", label) for id_, text, label in posts(90, 0)]
    arguments = write_csv(tmp_path / "private.csv", rows), tiny_bert if model == "encoder" else model
    settings = {"repo_id": "lab/posts"} | ({} if model == "encoder" else {"vectors": tiny_bert, "word_size": 8})
    with stand_in_hub(tmp_path / "hf") as hub:
        hub.drop = "commit"
        assert "smm4h push" in train(*arguments, fails=True, **settings)
        hub.drop = None
        command("push", tmp_path / "model", "lab/posts")
        local, remote = (smm4h.load(name).predict_proba(["a fever"]) for name in (tmp_path / "model", "lab/posts"))
        np.testing.assert_array_equal(local, remote)
        for secret in ("zqxplanted", rows[0][0], str(tmp_path.parent)):
            assert secret.encode() not in hub.received


def test_a_command_for_one_process_refuses_several(command, monkeypatch, tmp_path):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert "one process" in command("compress", tmp_path, "--out", tmp_path / "small", fails=True)


def test_inspect_reads_with_the_options_given(command, tmp_path):
    (tmp_path / "old.csv").write_bytes("text,label\ncafé au lait,1\n".encode("cp1252"))
    assert "encoding" in command("inspect", tmp_path / "old.csv", fails=True)
    assert "old.csv" in command("inspect", tmp_path / "old.csv", "--set", "encoding=cp1252")


def test_importing_the_package_turns_off_onnx_runtimes_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = "import os, sys, smm4h; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 False\n"
