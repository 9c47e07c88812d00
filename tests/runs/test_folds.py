import json
import random
from datetime import date, timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import smm4h
from smm4h.runs.finished import choose_again, compress_run, reopen
from smm4h.training import running
from tests.easy import (
    FAST,
    as_options,
    experiment_in,
    posts,
    rows_of,
    staged,
    summary_of,
    write_csv,
    write_rows,
    write_splits,
)

LINEAR = {"candidates": "linear", "clean": False, "augment": False}


@pytest.fixture(scope="module")
def folded(tiny_bert, tmp_path_factory):
    data = write_splits(tmp_path_factory.mktemp("data"))
    write_csv(data / "unlabelled.csv", posts(150, 9))
    settings = staged(tiny_bert, folds=3, options="weights") | {"search.trials": 1}
    return smm4h.run("task5", data, "quick", tmp_path_factory.mktemp("run"), settings=settings), data


def test_every_labelled_post_is_held_out_and_the_folds_models_ship(folded):
    run, data = folded
    summary, board = summary_of(run), reopen(run, {}).board
    assert all(len(entry.probabilities) == 97 + 45 for entry in board.usable())
    assert len(smm4h.load(run).manifest.members) == 3 * len(summary["ensemble"]["members"])
    assert summary["tables"][0]["rows"][-1][4] == summary["held_out"]["f1"]
    for split, key in ("valid", "validation"), ("test", "test"):
        assert smm4h.evaluate(run, data / f"{split}.csv")["f1"] == pytest.approx(summary[key]["f1"])


def test_a_folded_run_chooses_again_and_its_student_is_judged_by_agreement(folded, tmp_path):
    choose_again(folded[0], {"method": "all"})
    result = compress_run(folded[0], tmp_path / "small", None, {})
    assert result["agreement"] > 0.8 and result["compressed"]["validation_f1"] is None


@pytest.mark.parametrize(("preset", "folds"), [("cpu", 3), ("gpu", 5), ("paper", 1)])
def test_the_presets_folds(easy_data, tmp_path, preset, folds):
    assert summary_of(smm4h.run("task5", easy_data, preset, tmp_path, settings=LINEAR))["folds"] == folds


def test_train_on_few_posts_decides_by_folds_and_ships_one_checkpoint_of_them_all(
    command, easy_data, tiny_bert, tmp_path
):
    options = as_options({key: value for key, value in FAST.items() if key != "folds"})
    printed = command("train", "--train", easy_data / "train.csv", "--model", tiny_bert, "--out", tmp_path, *options)
    assert (summary_of(tmp_path)["folds"], smm4h.load(tmp_path).manifest.kind) == (3, "transformers")
    assert (printed + command.notes).count("F1 ") == 2 and printed.count("Validation F1") == 1
    assert smm4h.evaluate(tmp_path, easy_data / "train.csv")["f1"] == summary_of(tmp_path)["validation"]["f1"]


def test_with_shuffled_labels_nothing_derived_from_a_post_lifts_held_out_scores(tmp_path):
    draw, words = random.Random(0), [f"w{number}" for number in range(400)]
    texts = [" ".join(draw.choices(words, k=8)) for _ in range(240)]
    labels = [draw.randrange(2) for _ in texts]
    (data := tmp_path / "data").mkdir()
    write_csv(data / "train.csv", [(n, x, y) for n, (x, y) in enumerate(zip(texts, labels, strict=True))] * 2)
    write_csv(data / "paraphrases.csv", [(n, f"so {text} indeed", "") for n, text in enumerate(texts)])
    write_csv(data / "unlabelled.csv", [(n, f"{text} again", "") for n, text in enumerate(texts)])
    small = {"vectors": "random", "word_size": 16, "char_size": 4, "filters": 4, "hidden_size": 8, "patience": 0}
    settings = {
        "folds": 2,
        "options": "oversample+paraphrase",
        "adapt": True,
        "search": False,
        "clean": False,
        "seeds": 2,
    }
    for name, more in {"linear": {"adapt": False}, "attentive-cnn-bigru": small | {"max_steps": 40}}.items():
        own = settings | more | {"candidates": list({name: 0, "linear": 0})}
        try:
            smm4h.run("task5", data, "quick", tmp_path / name, settings=own)
        except smm4h.UserError as error:
            assert "no better than chance" in str(error)
    corpus = experiment_in(tmp_path / "none", data, folds=2).board.corpus
    trials = {path.parent: json.loads(path.read_text())["trial"] for path in tmp_path.glob("*/trials/*/result.json")}
    assert any(x["paraphrases"] for x in trials.values()) and any(x["adaptation"] for x in trials.values())
    for folder, trial in trials.items():
        assert roc_auc_score(corpus.held_out(trial["fold"])[1], np.load(folder / "valid.npy")[:, 1]) < 0.66


def test_a_candidate_that_is_clearly_behind_stops_after_its_first_fold(tiny_bert, tmp_path):
    file = write_csv(tmp_path / "train.csv", posts(400, 0))
    experiment = experiment_in(tmp_path / "trials", file, folds=3)
    good = experiment.candidate(tiny_bert)
    first, second = experiment.train([good, good.with_training(learning_rate=1e-9, seed=3)])
    assert (len(first.trials), len(second.trials), second.result.status) == (3, 1, "stopped")
    assert experiment.board.usable() == [first]


def test_a_time_column_shows_a_model_that_fails_on_later_posts(tmp_path):
    def row(n, key, text, label):
        late = text.replace("fever", "chills").replace("cough", "aches") if n >= 300 else text
        return {"id": key, "text": late, "label": label, "when": (date(2021, 1, 1) + timedelta(n)).strftime("%d/%m/%Y")}

    file = write_rows(tmp_path / "train.csv", [row(n, *post) for n, post in enumerate(posts(400, 0))])
    summary = summary_of(smm4h.run("task5", file, "cpu", tmp_path / "run", settings=LINEAR | {"time_column": "when"}))
    later = summary["later"]
    assert (later["from"], later["posts"], summary["tables"][-1]["key"]) == ("2021-10-28", 100, "later")
    assert later["f1"] < later["f1_in_folds"] - 0.2
    with pytest.raises(smm4h.UserError, match="no dates"):
        smm4h.run("task5", file, "cpu", tmp_path / "other", settings=LINEAR | {"time_column": "label"})


def test_the_sheet_of_doubtful_labels_leads_with_those_that_are_wrong(tmp_path):
    run = smm4h.run("task5", write_csv(tmp_path / "train.csv", posts(400, 0)), "cpu", tmp_path / "run", settings=LINEAR)
    rows = rows_of(run / "doubtful_labels.csv")[:20]
    assert all(("fever" in row["text"]) != (row["label"] == "1") for row in rows)
    assert not (run / "doubtful_labels.csv").stat().st_mode & 0o077


def test_all_rows_train_and_only_random_ones_calibrate(command, tmp_path, monkeypatch):
    rows = [{"id": key, "text": text, "label": label, "picked": "random"} for key, text, label in posts(150, 0)]
    rows += [{"id": x[0], "text": x[1], "label": "1", "picked": "unsure"} for x in posts(300, 1) if "fever" in x[1]]
    sizes, train = [], running._train
    monkeypatch.setattr(running, "_train", lambda job: sizes.append((found := train(job))[1].rows) or found)
    command("train", "--train", write_rows(tmp_path / "a.csv", rows), "--model", "linear", "--out", tmp_path / "model")
    assert sizes == [220] * 5 + [250]
    texts, labels = zip(*((text, int(label)) for _, text, label in posts(2000, 2)), strict=True)
    assert smm4h.load(tmp_path / "model").predict_proba(texts)[:, 1].mean() == pytest.approx(np.mean(labels), abs=0.05)
