"""Write a table in the format that a file's extension names, one row at a time."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from smm4h.base.errors import UserError
from smm4h.base.storage import atomic
from smm4h.data.formulas import guarded
from smm4h.data.label_sets import write_set

Cell = str | float | list[str] | None
Cells = Sequence[Cell]
# Each column's name, and whether it holds `str`, `float`, `int` or a `list` of names.
Columns = dict[str, type]

SHEET_ROWS = 1_048_575
CELL_CHARACTERS = 32_767
ROW_GROUP = 8192
SHEETS = (".csv", ".tsv", ".xlsx")
# What XML cannot hold or would change, and text that looks like the escape for it.
NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_format(path: Path, rows: int = 0) -> None:
    """Refuse an extension that we do not write, or more rows than the format holds."""
    if path.suffix.lower() not in WRITERS:
        raise UserError(f"Cannot tell which format to write to {path}. End its name in one of: {', '.join(WRITERS)}.")
    if path.suffix.lower() == ".xlsx" and rows > SHEET_ROWS:
        raise UserError(f"A worksheet holds {SHEET_ROWS:,} rows, and there are {rows:,}. Write .csv or .parquet.")


def write_table(path: Path, columns: Columns, rows: Iterable[Cells]) -> None:
    """Write `rows` in constant memory. The file appears only once it is whole."""
    check_format(path)
    with atomic(path) as draft:
        WRITERS[path.suffix.lower()](draft, columns, iter(rows))


def check_sheet(path: Path) -> None:
    """Refuse a name for a sheet of posts that no spreadsheet opens."""
    if path.suffix.lower() not in SHEETS or path.is_dir():
        raise UserError(f"{path} cannot be a sheet. Give a file name that ends in one of: {', '.join(SHEETS)}.")


def write_sheet(path: Path, columns: Columns, rows: Iterable[Cells]) -> None:
    """Write posts for people to label in a spreadsheet. A new file is private, and every cell reads back as it was."""
    with atomic(path, private=True) as draft:
        write: Any = WRITERS[path.suffix.lower()]
        write(draft, columns, iter(rows), for_people=True)


def write_submission(path: Path, ids: Iterable[str], labels: Iterable[Cell]) -> None:
    """Write a shared-task submission: one TSV of ids and labels, alone in a zip."""
    with atomic(path) as draft:
        _write_zip(draft, {}, zip(ids, labels, strict=True))


def _write_zip(path: Path, _columns: Columns, rows: Iterator[Cells]) -> None:
    # A ZipInfo has a fixed date, so that equal predictions give equal bytes.
    member = zipfile.ZipInfo("submission.tsv")
    member.compress_type = zipfile.ZIP_DEFLATED
    member.external_attr = 0o644 << 16
    with zipfile.ZipFile(path, "w") as archive, io.TextIOWrapper(archive.open(member, "w"), "utf-8", newline="") as tsv:
        tsv.write("tweet_id\tlabel\n")
        for number, row in enumerate(rows, 1):
            label = write_set(row[1]) if isinstance(row[1], list) else row[1]
            if re.search(r"[\t\r\n]", f"{row[0]}{label}"):
                raise UserError(f"Row {number} has a tab or line break in its id or label. A submission cannot.")
            tsv.write(f"{row[0]}\t{label}\n")


def _as_text(cell: Cell) -> str | float | None:
    return guarded(cell) if isinstance(cell, str) else write_set(cell) if isinstance(cell, list) else cell


def _write_delimited(path: Path, columns: Columns, rows: Iterator[Cells], for_people: bool = False) -> None:
    # Excel takes a file with no byte-order mark for the system's own encoding.
    with path.open("w", encoding="utf-8-sig" if for_people else "utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerow(map(_as_text, columns))
        # Ids are what programs join predictions on, so there they are never changed.
        kept = int(next(iter(columns)) == "id" and not for_people)
        writer.writerows([*row[:kept], *map(_as_text, row[kept:])] for row in rows)


def _write_jsonl(path: Path, columns: Columns, rows: Iterator[Cells]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def _write_parquet(path: Path, columns: Columns, rows: Iterator[Cells]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {str: pa.string(), float: pa.float64(), int: pa.int64(), list: pa.list_(pa.string())}
    schema = pa.schema({name: types[kind] for name, kind in columns.items()})
    with pq.ParquetWriter(path, schema) as writer:
        while group := list(islice(rows, ROW_GROUP)):
            writer.write_table(pa.table(list(map(list, zip(*group, strict=True))), schema=schema))


def _write_xlsx(path: Path, columns: Columns, rows: Iterator[Cells], for_people: bool = False) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet("posts" if for_people else "predictions")
    if for_people:
        sheet.freeze_panes = "A2"
        sheet.column_dimensions["A"].width, sheet.column_dimensions["B"].width = 22, 100
    try:
        sheet.append([_sheet_cell(sheet, name, 0) for name in columns])
        for number, row in enumerate(rows, 1):
            sheet.append([_sheet_cell(sheet, cell, number, for_people) for cell in row])
    finally:
        # Saving is also what closes and deletes openpyxl's temporary copy of the rows.
        book.save(path)


def _sheet_cell(sheet: Any, value: Cell, row: int, for_people: bool = False) -> Any:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment

    value = write_set(value) if isinstance(value, list) else value
    if not isinstance(value, str):
        return value
    # Reading takes a guard off a sheet's cell, since a workbook may have been saved from a CSV.
    value = guarded(value) if for_people and value.startswith("'") else value
    text = NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
    if len(text) > CELL_CHARACTERS:
        raise UserError(f"Row {row} does not fit a worksheet's {CELL_CHARACTERS:,} characters a cell. Write .csv.")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    if for_people:
        cell.alignment = Alignment(wrap_text=True, vertical="top")
    return cell


WRITERS: dict[str, Callable[[Path, Columns, Iterator[Cells]], None]] = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".jsonl": _write_jsonl,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
    ".zip": _write_zip,
}
