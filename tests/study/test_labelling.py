import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

import smm4h
from smm4h import UserError
from smm4h.data.formulas import guarded, unguarded
from smm4h.selection.agreement import krippendorff_alpha
from smm4h.study.suggesting import most_useful
from tests.easy import rows_of, write_rows

AWKWARD = ["@sam i have a fever 😷", "=1+1 cough", "'@quoted news", '-feel sick,\n"today"', "plain vaccine news"]
LONG_IDS = [str(1298765432109876543 + 7 * row) for row in range(5)]


@pytest.fixture
def export(write_csv, invented):
    return write_csv(enumerate(invented(400, 5)[0], 1000))


def test_with_no_model_a_sheet_is_a_fair_sample_with_no_repeats_or_blanks(write_csv):
    rows = [(n, f"post {n}") for n in range(1000)] + [(1000, "RT @a: post 1"), (1001, "[removed]"), (1002, "")]
    sheet = smm4h.suggest(file := write_csv(rows), 300)
    assert {(row["label"], row["picked"]) for row in sheet} == {("", "random")}
    assert np.mean([int(row["id"]) for row in sheet]) == pytest.approx(500, abs=45)
    assert len(smm4h.suggest(file, 2000)) == 1000
    assert smm4h.suggest(file, 300) == sheet != smm4h.suggest(file, 300, seed=1)


def test_with_a_model_the_rest_are_near_its_threshold_and_varied(linear, write_csv, invented):
    alike = [f"fever cough news cases vaccine sick number {n}" for n in range(40)]
    mixed = [f"{a} {b}" for a, b in zip(invented(60, 6)[0], invented(60, 7)[0], strict=True)]
    sheet = smm4h.suggest(write_csv(enumerate(invented(300, 5)[0] + alike + mixed)), 50, model=linear)
    texts = {kind: [row["text"] for row in sheet if row["picked"] == kind] for kind in ("random", "unsure")}
    doubt = {kind: smm4h.load(linear).predict_proba(own).min(1).mean() for kind, own in texts.items()}
    assert (len(texts["random"]), len(texts["unsure"])) == (10, 40) and doubt["unsure"] > 1.5 * doubt["random"]


def test_a_post_that_is_much_like_a_chosen_one_is_passed_over(linear):
    texts = [
        "fever news alpha beta gamma",
        "fever news alpha beta gamma delta",
        "sick cough cough epsilon zeta",
        "i feel sick",
    ]
    assert sorted(most_useful(texts, smm4h.load(linear), 2))[1] >= 2


@given(st.text(alphabet="'=@+- a1", max_size=6))
def test_guarding_a_cell_is_undone_exactly(cell):
    assert unguarded(guarded(cell)) == cell


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_sheet_holds_no_formula_and_reads_back_as_it_was(command, write_csv, tmp_path, suffix):
    file, out = write_csv(zip(LONG_IDS, AWKWARD, strict=True)), tmp_path / f"sheet{suffix}"
    command("suggest", file, "--n", 5, "--out", out)
    read = smm4h.read_posts(out)
    assert sorted(zip(read["id"], read["text"], strict=True)) == sorted(zip(LONG_IDS, AWKWARD, strict=True))
    if suffix == ".csv":
        assert list(rows_of(out)[0]) == ["id", "text", "label", "picked"]
        assert not any(row["text"][0] in "=@-" for row in rows_of(out))
    else:
        assert {cell.data_type for row in openpyxl.load_workbook(out).active for cell in row if cell.value} == {"s"}
    assert not out.stat().st_mode & 0o077


DAMAGE = {
    "an exponent": lambda row: row | {"id": "1.29877E+18"},
    "fifteen digits": lambda row: row | {"id": row["id"][:15] + "0000"},
    "no ids": lambda row: {key: value for key, value in row.items() if key != "id"},
    "no texts": lambda row: {key: value for key, value in row.items() if key != "text"},
    "lost emoji": lambda row: row | {"id": "", "text": row["text"].encode("ascii", "replace").decode()},
    "an edited text": lambda row: row | {"text": row["text"] + " (checked)" * ("fever" in row["text"])},
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_sheet_that_a_spreadsheet_damaged_still_finds_its_posts(linear, write_csv, tmp_path, damage):
    file = write_csv([*zip(LONG_IDS, AWKWARD, strict=True), ("9", "the last one")])
    smm4h.suggest(write_csv(zip(LONG_IDS, AWKWARD, strict=True), name="five.csv"), 5, tmp_path / "sheet.csv")
    rows = [row | {"label": "yes"} for row in rows_of(tmp_path / "sheet.csv")]
    whole, back = write_rows(tmp_path / "whole.csv", rows), write_rows(tmp_path / "back.csv", list(map(damage, rows)))
    assert [row["id"] for row in smm4h.suggest(file, 9, labelled=back)] == ["9"]
    assert smm4h.count(linear, file, labelled=back) == smm4h.count(linear, file, labelled=whole)
    merged = smm4h.merge([back, whole])
    assert merged["shared"] == 5 and sorted(row["id"] for row in merged["rows"]) == LONG_IDS


def test_labels_are_never_written_over(command, export, tmp_path):
    for _ in range(2):
        command("suggest", export, "--n", 5, "--out", sheet := tmp_path / "sheet.csv")
    before = write_rows(sheet, [row | {"label": "1"} for row in rows_of(sheet)]).read_bytes()
    assert "would be lost" in command("suggest", export, "--n", 5, "--out", sheet, fails=True)
    assert "overwritten" in command("merge", sheet, "--out", sheet, fails=True)
    other = write_rows(tmp_path / "other.csv", [row | {"label": "0"} for row in rows_of(sheet)])
    assert "would be lost" in command("merge", other, "--out", sheet, fails=True)
    assert sheet.read_bytes() == before


def test_a_dataframe_and_a_dataset_read_as_the_file_does(export):
    frame = pd.read_csv(export)
    sheets = [smm4h.suggest(each, 20) for each in (export, frame, frame.set_index("id"), Dataset.from_pandas(frame))]
    assert all(sheet == sheets[0] for sheet in sheets)
    with pytest.raises(UserError, match="The DataFrame has no text column"):
        smm4h.suggest(frame[["id"]], 20)


def test_alpha_is_the_one_in_krippendorffs_worked_example():
    # From "Computing Krippendorff's Alpha-Reliability" (2011): four observers, with gaps. Nominal alpha is 0.743.
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = [[int(x) - 1 for x in unit if x != "."] for unit in zip(*observers, strict=True)]
    found = krippendorff_alpha([np.eye(5)[unit] for unit in units])
    assert found["alpha"] == pytest.approx(0.743, abs=0.001) and found["low"] < 0.743 < found["high"]


def test_merge_takes_the_majority_in_any_spelling_and_order_and_lists_ties(command, tmp_path):
    votes = {"a": ["yes", "yes", "no", "no", ""], "b": ["Yes", "no", "no", "yes", ""], "c": ["1", "1", "0", "", ""]}
    for name, labels in votes.items():
        rows = [{"id": f"p{n}", "text": f"secret {n}", "label": x, "picked": "random"} for n, x in enumerate(labels)]
        write_rows(tmp_path / f"{name}.csv", rows[:: -1 if name == "b" else 1])
    sheets, out = [tmp_path / f"{name}.csv" for name in votes], tmp_path / "out.csv"
    printed = command("merge", *sheets, "--out", out)
    assert [(row["label"], row["picked"]) for row in rows_of(out)] == [
        (x, "random") for x in ("yes", "yes", "no", "", "")
    ]
    assert "alpha" in printed and printed.endswith("p3\n") and "secret" not in printed + command.notes
    ruling = write_rows(tmp_path / "ruling.csv", [{"id": "p3", "label": "no"}])
    assert "tied" not in command("merge", *sheets, "--settled", ruling, "--out", out)
    assert rows_of(out)[3]["label"] == "no"


def test_sheets_whose_ids_are_other_files_row_numbers_are_not_confused(tmp_path):
    for name in "ab":
        with (tmp_path / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("id", "text", "label"), *((n, f"post {name}{n}", n % 2) for n in range(6))])
    merged = smm4h.merge([tmp_path / "a.csv", tmp_path / "b.csv"])
    assert (len(merged["rows"]), merged["shared"], merged["agreement"]) == (12, 0, None)
