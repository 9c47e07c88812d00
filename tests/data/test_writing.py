import csv
import json
import zipfile

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from smm4h.base.errors import UserError
from smm4h.data.writing import check_format, write_submission, write_table

COLUMNS = {"id": str, "label": str, "p_yes": float, "text": str}
FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1+1", "\t=1+1"]


def read(path):
    if path.suffix == ".parquet":
        return [list(row.values()) for row in pq.read_table(path).to_pylist()]
    if path.suffix == ".xlsx":
        rows = list(load_workbook(path).active.values)[1:]
        return [[cell if isinstance(cell, float) else unescape(cell or "") for cell in row] for row in rows]
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            return [list(json.loads(line).values()) for line in file]
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))[1:]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
@settings(deadline=None, derandomize=True, max_examples=25)
@given(
    st.lists(st.text() | st.sampled_from([*FORMULAS, "007", "1" * 19, "a\r\nb", '"', "_x0041_", "#N/A"]), max_size=5)
)
def test_ids_come_back_as_they_went_in(tmp_path_factory, suffix, ids):
    path = tmp_path_factory.mktemp("out") / f"out{suffix}"
    write_table(path, COLUMNS, ([each, "yes", 0.25, "post"] for each in ids))
    assert [(row[0], float(row[2])) for row in read(path)] == [(each, 0.25) for each in ids]


def test_formulas_stay_text_and_numbers_stay_as_they_are(tmp_path):
    rows = [["1", "-1", 0.5, text] for text in [*FORMULAS, "-3.5", "-"]]
    for suffix in "csv", "tsv", "xlsx", "jsonl":
        write_table(tmp_path / f"out.{suffix}", COLUMNS, rows)
    guarded = [["1", "-1", "0.5", text] for text in [*(f"'{text}" for text in FORMULAS), "-3.5", "-"]]
    assert read(tmp_path / "out.csv") == read(tmp_path / "out.tsv") == guarded
    assert read(tmp_path / "out.xlsx") == read(tmp_path / "out.jsonl") == rows
    assert {cell.data_type for cell in load_workbook(tmp_path / "out.xlsx").active["D"]} == {"s"}


def test_a_submission_is_one_tsv_in_a_zip(tmp_path):
    write_submission(tmp_path / "out.zip", ["01", "01"], ["ADE", "NoADE"])
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert [archive.read(name) for name in archive.namelist()] == [b"tweet_id\tlabel\n01\tADE\n01\tNoADE\n"]


@pytest.mark.parametrize(("name", "cell"), [("out.xlsx", "x" * 40_000), ("out.zip", "a\tb"), ("out.txt", "a")], ids=len)
def test_what_a_format_cannot_hold_is_refused_and_leaves_no_file(tmp_path, name, cell):
    with pytest.raises(UserError):
        write_table(tmp_path / name, COLUMNS, [[cell, "yes", 0.5, "post"]])
    assert not list(tmp_path.iterdir())


def test_too_many_rows_for_a_worksheet_are_refused(tmp_path):
    with pytest.raises(UserError, match="parquet"):
        check_format(tmp_path / "out.xlsx", 1_048_576)
