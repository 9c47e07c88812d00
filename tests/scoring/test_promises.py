"""`--recall`, `--precision` and `--explain`."""

import json

import numpy as np
import pytest
from scipy.special import expit

import smm4h
from smm4h import UserError
from smm4h.scoring.explaining import without, words_of
from smm4h.selection.operating_points import held_out_curves
from tests.easy import posts, rows_of, task_of, write_csv

TASK = task_of(2)


def scored(rows, random):
    truth = (random.random(rows) < 0.18).astype(int)
    margins = 5 * truth - 4 + random.normal(0, 2.2, rows)
    return np.column_stack([expit(-margins), expit(margins)]), margins, truth


@pytest.mark.parametrize(("goal", "level"), [("recall", 0.95), ("recall", 0.8), ("precision", 0.9), ("precision", 0.7)])
def test_a_promise_holds_in_nine_studies_of_ten_without_giving_much_away(goal, level):
    random, reached = np.random.default_rng(0), []
    for _ in range(150):
        (probabilities, _, truth), (_, margins, later) = scored(2000, random), scored(5000, random)
        curve = held_out_curves(probabilities, truth, np.arange(2000), TASK)["1"]
        try:
            given = margins > curve.threshold(goal, level, "1")
        except UserError:
            continue
        reached.append(TASK.scores(given.astype(int), later)[goal])
    assert len(reached) > 75 and np.mean(np.array(reached) >= level) >= 0.9 and np.mean(reached) < level + 0.08


def test_too_few_labels_are_told_how_many_it_takes():
    probabilities, _, truth = scored(110, np.random.default_rng(0))
    with pytest.raises(UserError, match=r"takes about (59|60),"):
        held_out_curves(probabilities, truth, np.arange(110), TASK)["1"].threshold("recall", 0.95, "1")


def test_predict_moves_the_threshold_by_what_the_manifest_holds(command, tmp_path):
    train, test = (write_csv(tmp_path / f"{seed}.csv", posts(900, seed)) for seed in (1, 2))
    command("train", "--train", train, "--model", "linear", "--out", model := tmp_path / "model")
    assert "fever" not in json.dumps(json.loads((model / "smm4h.json").read_text()))
    truth = np.array([int(row["label"]) for row in rows_of(test)])
    command("predict", model, test, "--out", tmp_path / "out.csv", "--recall", 0.95)
    given = [row["label"] for row in rows_of(tmp_path / "out.csv")]
    assert TASK.scores(np.array(given, dtype=int), truth)["recall"] >= 0.95 > smm4h.evaluate(model, test)["recall"]
    assert smm4h.load(model).predict([row["text"] for row in rows_of(test)], recall=0.95) == given
    for wrong in ["--recall", 95], ["--recall", 0.9, "--precision", 0.9]:
        assert "either" in command("predict", model, test, "--out", tmp_path / "out.csv", *wrong, fails=True)


def test_a_model_that_lacks_the_counts_names_the_command_that_adds_them(command, linear, tmp_path):
    file = write_csv(tmp_path / "a.csv", posts(400, 1))
    words = "predict", linear, file, "--out", tmp_path / "out.csv", "--recall", 0.8
    assert "--save-curves" in command(*words, fails=True)
    command("evaluate", linear, file, "--save-curves")
    assert "Wrote 400" in command(*words)


def test_the_driving_words_are_found_in_short_and_long_posts(command, linear, tmp_path):
    padding = " ".join(f"zz{number}" for number in range(400))
    texts = ["qq FEVER! xx fever", f"{padding} cough {padding}", "qq vaccine xx", ""]
    command(
        "predict",
        linear,
        write_csv(tmp_path / "a.csv", [(1, x, "") for x in texts]),
        "--out",
        tmp_path / "b.csv",
        "--explain",
    )
    found = [row["words"].split() for row in rows_of(tmp_path / "b.csv")]
    assert [own[:1] for own in found] == [["FEVER"], ["cough"], ["vaccine"], []] and found == smm4h.load(
        linear
    ).explain(texts)


def test_removing_those_words_moves_any_model_more_than_removing_others(bert, linear, invented):
    texts, random = invented(40, 3)[0], np.random.default_rng(0)
    for model in map(smm4h.load, (bert, linear)):
        classes, tops = model.decision.classes(model.predict_proba(texts)), [own[:2] for own in model.explain(texts)]
        others = [random.permutation(words_of(text))[: len(own)] for text, own in zip(texts, tops, strict=True)]
        left = [
            model.predict_proba(list(map(without, texts, gone)))[range(40), classes].mean() for gone in (tops, others)
        ]
        assert left[0] < left[1]
