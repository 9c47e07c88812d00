import json
from itertools import combinations
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import f1_score
from transformers import pipeline

import smm4h
from smm4h.base.task import Task
from smm4h.hub.card import model_card
from smm4h.runs.finished import compress_run
from smm4h.selection.decision import Rule, decide
from smm4h.selection.estimate import CrossValidation
from smm4h.selection.power_set import search
from smm4h.selection.settings import Method
from tests.easy import FAST, as_options, posts_with_several_labels, rows_of, staged, summary_of, write_csv

TASK = Task.of(list("abcd"), "macro", None, multi_label=True)
LONGER = FAST | {"num_train_epochs": 12, "learning_rate": 5e-3}
CNN = {"vectors": "random", "word_size": 16, "char_size": 4, "filters": 8, "hidden_size": 16}


def pool(models, rows, seed=0, shares=(0.4, 0.2, 0.05, 0.01)):
    random = np.random.default_rng(seed)
    truth = (random.random((rows, 4)) < shares).astype(int)
    return expit(4 * truth - 3 + random.normal(size=(rows, 4)) + random.normal(size=(models, rows, 4))), truth


@given(st.integers(0, 1000))
def test_scores_are_scikit_learns(seed):
    (probabilities,), truth = pool(1, 40, seed, shares=0.4)
    scores = TASK.scores(predicted := TASK.likeliest(probabilities), truth)
    assert [scores["macro_f1"], scores["micro_f1"]] == pytest.approx(
        [f1_score(truth, predicted, average=average) for average in ("macro", "micro")]
    )
    np.testing.assert_allclose(TASK.probabilities(TASK.logits(probabilities)), probabilities)


def test_the_power_set_is_the_best_subset():
    each, truth = pool(6, 200)
    subsets = (list(x) for size in range(1, 7) for x in combinations(range(6), size))
    best = max(TASK.f1(TASK.likeliest(each[subset].mean(0)), truth) for subset in subsets)
    found = search(each, truth, TASK)
    assert (found.score, found.proven) == (pytest.approx(best), True)


@pytest.mark.parametrize("method", get_args(Method))
def test_every_method_calibrates_each_label_and_has_an_estimate(method):
    (each, truth), rule = pool(4, 4600), Rule(method, 4, threshold=True)
    decision = decide(each[:, :600], truth[:600], TASK, rule)
    np.testing.assert_allclose(decision.probabilities(each).mean(0), truth.mean(0), atol=0.02)
    estimate = CrossValidation(each[:, :600], truth[:600], np.arange(600), TASK, "brier").estimate(rule)
    assert estimate.low < TASK.f1(decision.predict(each[:, 600:]), truth[600:]) < estimate.high


def test_a_label_with_no_held_out_post_is_given_to_few():
    each, truth = pool(1, 2100, shares=(0.4, 0.2, 0.05, 0))
    decision = decide(each[:, :100], truth[:100], TASK, Rule("best", 1, threshold=True))
    assert decision.predict(each)[:, 3].mean() < 0.1


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    for seed, (name, count) in enumerate({"train": 240, "test": 80, "unlabelled": 200}.items(), 1):
        write_csv(folder / f"{name}.csv", posts_with_several_labels(count, seed))
    return folder


@pytest.fixture(scope="module")
def run(data, tiny_bert, tmp_path_factory):
    settings = staged(tiny_bert, **LONGER | {"folds": 2}, method="all", clean=False, step_limit=None)
    settings |= {"search.trials": 1}
    return smm4h.run("task5", data, "quick", tmp_path_factory.mktemp("run"), settings=settings)


def test_a_run_goes_through_every_stage_and_reports_each_label(run):
    summary, model = summary_of(run), smm4h.load(run)
    assert (summary["metric"], summary["multi_label"]) == ("macro", True) and summary["test"]["f1"] > 0.9
    assert model.predict(["the fever cough fever cough news", "the news today of"]) == [["cough", "fever"], []]
    assert "pill" in (run / "report.html").read_text() and "several" in model_card("a/b", model.manifest, [], False)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx", ".tsv"])
def test_predictions_read_back_as_labels(command, run, data, tmp_path, suffix):
    command("predict", run, data / "test.csv", "--out", out := tmp_path / f"out{suffix}", "--keep", "text")
    read = smm4h.read_posts(out)
    assert list(read["label"]) == smm4h.load(run).predict(read["text"]) and [] in read["label"]
    assert suffix != ".csv" or list(rows_of(out)[0]) == ["id", "label", "p_cough", "p_fever", "p_pill", "text"]


def test_the_studys_commands_work(command, run, data, tmp_path):
    file = data / "unlabelled.csv"
    scores = json.loads(
        command("evaluate", run, data / "test.csv", "--against", run, "--json", "--out", tmp_path / "a.html")
    )
    assert scores["f1"] == pytest.approx(summary_of(run)["test"]["f1"]) and scores["classes"]["pill"]["roc_auc"] > 0.9
    truth = {row["id"]: row["label"] for row in rows_of(file)}
    sheet = [(x["id"], x["text"], truth[x["id"]]) for x in smm4h.suggest(file, 60, model=run, random=0.9)]
    merged = smm4h.merge([write_csv(tmp_path / f"{name}.csv", sheet) for name in "ab"], tmp_path / "merged.csv")
    assert merged["agreement"]["alpha"] == 1 and [row["label"] for row in merged["rows"]] == [row[2] for row in sheet]
    for row in smm4h.count(run, file, labelled=tmp_path / "merged.csv"):
        assert row["low"] <= np.mean([row["label"] in cell for cell in truth.values()]) <= row["high"]
    assert smm4h.load(run).explain(["the news fever today"])[0][0] == "fever"
    assert "cough" in smm4h.load(run).predict(["the cough news cough"], recall=0.8)[0]


def test_a_compressed_model_keeps_the_labels(run, tmp_path):
    assert compress_run(run, tmp_path / "small", None, {})["compressed"]["test_f1"] > 0.85


@pytest.mark.parametrize("family", ["linear", "attentive-cnn-bigru", "", ":B2"])
def test_every_family_learns_and_plain_transformers_agrees(command, family, data, tiny_bert, tmp_path):
    model = family if family[:1].isalpha() else tiny_bert + family
    settings = {"folds": 1, "balance": "weights"} | LONGER | (CNN if "cnn" in family else {})
    command("train", "--train", data / "train.csv", "--model", model, "--out", tmp_path, *as_options(settings))
    assert smm4h.evaluate(tmp_path, data / "test.csv")["f1"] > 0.65
    if family != "linear":
        texts, loaded = [row["text"] for row in rows_of(data / "test.csv")], smm4h.load(tmp_path)
        classify = pipeline("text-classification", str(tmp_path), top_k=None, trust_remote_code=True)
        assert classify.model.config.problem_type == "multi_label_classification"
        answers = classify(smm4h.clean(texts, loaded.manifest.cleaning))
        assert [sorted(x["label"] for x in own if x["score"] > 0.5) for own in answers] == loaded.predict(texts)
