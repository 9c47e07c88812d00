import json
import random
import shutil
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import smm4h
from smm4h import UserError
from tests.easy import posts, rows_of, write_rows


@pytest.fixture(scope="module")
def rows():
    days = (date(2021, 3, 1) + timedelta(n % 21) for n in range(900))
    return [
        {
            "id": key,
            "text": f"{text} n{key}",
            "truth": label,
            "ward": "$a=" if int(key) % 4 else "",
            "day": f"{day:%d/%m/%Y}",
        }
        for (key, text, label), day in zip(posts(900, 3), days, strict=True)
    ]


@pytest.fixture(scope="module")
def file(rows, tmp_path_factory):
    blank = rows[0] | {"id": "x", "text": "[deleted]"}
    return write_rows(tmp_path_factory.mktemp("count") / "posts.csv", [*rows, blank])


def labelled(rows, path, count, seed=0, **more):
    chosen = random.Random(seed).sample(rows, count)
    return write_rows(path, [{"id": row["id"], "text": row["text"], "label": row["truth"]} | more for row in chosen])


def positive(found):
    return {row["group"]: row for row in found if row["label"] in ("yes", "1")}


def test_without_labels_the_share_is_predicts_and_has_no_interval(command, linear, file, tmp_path):
    found = json.loads(command("count", linear, file, "--json"))
    summary = command("predict", linear, file, "--out", tmp_path / "out.csv")
    share = np.mean([row["label"] == "yes" for row in rows_of(tmp_path / "out.csv")[:-1]])
    assert found[1] == {
        "group": "all",
        "label": "yes",
        "posts": 900,
        "share": pytest.approx(share),
        "low": None,
        "high": None,
    }
    assert f"{share:.1%}" in summary and "smm4h suggest" in command("count", linear, file)


def test_groups_are_columns_values_and_periods_in_order(linear, file):
    assert [(name, row["posts"]) for name, row in positive(smm4h.count(linear, file, "day:week")).items()] == [
        ("2021-03-01", 301),
        ("2021-03-08", 301),
        ("2021-03-15", 298),
    ]
    assert list(positive(smm4h.count(linear, file, ["ward", "day:month"]))) == ["$a=, 2021-03", "(blank), 2021-03"]


@pytest.mark.parametrize(("by", "message"), [("day:weak", "'week'"), ("wart", "'ward'"), ("ward:day", "No date")])
def test_a_grouping_that_cannot_be_made_is_refused(linear, file, by, message):
    with pytest.raises(UserError, match=message):
        smm4h.count(linear, file, by)


def test_labels_correct_a_model_that_is_far_off(save_linear, rows, file, tmp_path):
    eager, truth = save_linear(tmp_path / "eager", bias=[0, 3]), np.mean([row["truth"] == "1" for row in rows])
    sheet = labelled(rows, tmp_path / "sheet.csv", 200)
    raw, corrected = (positive(smm4h.count(eager, file, labelled=each))["all"] for each in (None, sheet))
    assert raw["share"] > corrected["high"] > truth > corrected["low"]
    assert smm4h.count(eager, pd.read_csv(file, dtype=str), labelled=pd.read_csv(sheet, dtype=str))[1] == corrected


def test_labels_from_another_file_or_with_no_random_row_are_refused(linear, rows, file, tmp_path):
    others = [row | {"id": f"other{n}", "text": f"other {n}"} for n, row in enumerate(rows)]
    with pytest.raises(UserError, match="not in the file"):
        smm4h.count(linear, file, labelled=labelled(others, tmp_path / "a.csv", 50))
    with pytest.raises(UserError, match="picked at random"):
        smm4h.count(linear, file, labelled=labelled(rows, tmp_path / "b.csv", 50, picked="unsure"))


def test_intervals_hold_for_the_sheet_that_trained_the_model(command, rows, file, tmp_path):
    truth, held = np.mean([row["truth"] == "1" for row in rows]), []
    for seed in range(6):
        fair = labelled(rows, tmp_path / "fair.csv", 120, seed, picked="random")
        rest = [row for row in rows if row["truth"] == "1" and row["id"] not in {x["id"] for x in rows_of(fair)}]
        hard = labelled(rest, tmp_path / "hard.csv", 60, seed, picked="unsure")
        command("train", "--train", fair, "--train", hard, "--model", "linear", "--out", tmp_path / str(seed))
        found = positive(smm4h.count(tmp_path / str(seed), file, labelled=[fair, hard]))["all"]
        held.append(found["low"] <= truth <= found["high"])
        # The model knows its own posts by heart, which would make this a quarter as wide.
        assert found["high"] - found["low"] > 0.05
    assert sum(held) >= 5


def test_a_sheet_that_trained_the_model_is_refused_without_held_out_answers(command, rows, file, tmp_path):
    sheet = labelled(rows, tmp_path / "sheet.csv", 120, picked="random")
    command("train", "--train", sheet, "--model", "linear", "--out", tmp_path / "one", "--set", "folds=1")
    assert "no held-out answers" in command("count", tmp_path / "one", file, "--labelled", sheet, fails=True)
    pushed = shutil.copytree(tmp_path / "one", tmp_path / "pushed", ignore=shutil.ignore_patterns("seen.npy"))
    assert "lacks the record" in command("count", pushed, file, "--labelled", sheet, fails=True)


@pytest.mark.parametrize("by", [[], ["ward"], ["ward", "day:week"]])
@pytest.mark.parametrize(("suffix", "start"), [(".csv", b"group,"), (".png", b"\x89PNG"), (".html", b"<!doctype")])
def test_out_is_a_table_a_plot_or_a_page_with_no_post(linear, rows, file, tmp_path, by, suffix, start):
    sheet = labelled(rows, tmp_path / "sheet.csv", 60) if len(by) != 1 else None
    smm4h.count(linear, file, by, sheet, out := tmp_path / f"out{suffix}")
    assert out.read_bytes().startswith(start) and b"fever" not in out.read_bytes()
