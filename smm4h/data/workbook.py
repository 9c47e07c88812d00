"""Excel workbooks, read a row at a time."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook

from smm4h.base.errors import UserError, hint
from smm4h.data import limits
from smm4h.data.columns import HEAD_ROWS, find_header, matching_columns, named_header
from smm4h.data.files import explain_damage
from smm4h.data.layout import Layout
from smm4h.data.notes import Notes
from smm4h.data.table import NumberedRows, Table, cell_text, count_rounded, post_rows

EXCEL_ROWS = 1_048_576


def open_workbook(path: Path, layout: Layout) -> Table:
    """Open the sheet that holds the posts."""
    notes = Notes(path, "row")
    # openpyxl has no error of its own for a damaged file, and raises nearly every built-in one.
    with explain_damage(path, Exception):
        _check_size(path)
        with closing(_load(path, computed=False)) as book:
            heads = {sheet.title: _head(sheet) for sheet in book.worksheets}
    sheet = _choose_sheet(heads, layout, notes)
    header = find_header(path, heads[sheet], layout)

    def read(wanted: Sequence[int]) -> NumberedRows:
        return post_rows(_grid(sheet, len(header.names), wanted, notes), header, wanted, layout, notes)

    return Table(f"workbook, sheet {sheet!r}", header, notes, read)


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_expansion(path, path.stat().st_size, unpacked)
    if unpacked > limits.WORKBOOK_BYTES:
        raise UserError(f"{path} unpacks to over the limit of {limits.WORKBOOK_BYTES:,} bytes. Save it as CSV.")


def _load(path: Path, computed: bool) -> Any:
    # Its warnings are about styles and extensions, which hold no posts.
    with warnings.catch_warnings(action="ignore"):
        return load_workbook(path, read_only=True, data_only=computed, keep_links=False)


def _values(sheet: Any) -> Iterator[Sequence[Any]]:
    # Some programs record a wrong size for the sheet, which would cut it short.
    sheet.reset_dimensions()
    return sheet.iter_rows(values_only=True)


def _head(sheet: Any) -> list[list[str]]:
    rows = [[cell_text(value) for value in row] for row in islice(_values(sheet), HEAD_ROWS)]
    width = max((at + 1 for row in rows for at, cell in enumerate(row) if cell), default=0)
    return [(row + [""] * width)[:width] for row in rows]


def _choose_sheet(heads: dict[str, list[list[str]]], layout: Layout, notes: Notes) -> str:
    if layout.sheet:
        if layout.sheet not in heads:
            raise UserError(f"{notes.path} has no sheet {layout.sheet!r}. {hint(layout.sheet, heads)}")
        return layout.sheet
    filled = [name for name, head in heads.items() if any(head)] or list(heads)[:1]
    headers = {name: named_header(heads[name], layout) for name in filled}
    with_posts = [name for name, header in headers.items() if header and matching_columns(header.names, "text", layout)]
    if len(with_posts or filled) != 1:
        listed = ", ".join(map(repr, with_posts or filled))
        raise UserError(f"{notes.path}: the posts could be in any of the sheets {listed}. Use --set sheet=NAME.")
    (chosen,) = with_posts or filled
    if len(filled) > 1:
        notes.remark(f"read the sheet {chosen!r}, of {len(filled)}. To read another, use --set sheet=NAME.")
    return chosen


def _sheet_values(path: Path, sheet: str, computed: bool) -> Iterator[tuple[int, Sequence[Any]]]:
    with explain_damage(path, Exception), closing(_load(path, computed)) as book:
        for line, row in enumerate(_values(book[sheet]), 1):
            if line > EXCEL_ROWS:
                raise UserError(f"{path} has over the {EXCEL_ROWS:,} rows that a sheet can hold. Save it as CSV.")
            yield line, row


def _grid(sheet: str, width: int, wanted: Sequence[int], notes: Notes) -> NumberedRows:
    # A second reader, which starts only if a formula turns up.
    computed = _sheet_values(notes.path, sheet, computed=True)
    for line, row in _sheet_values(notes.path, sheet, computed=False):
        values = [*row[:width], *[None] * (width - len(row))]
        if any(str(values[at]).startswith("=") for at in wanted):
            # A post that starts with = may have been saved as a formula. Then it has no result, or an error.
            results = next(other for number, other in computed if number == line)
            for at, result in enumerate(results[:width]):
                if result is not None and not str(result).startswith("#"):
                    values[at] = result
        count_rounded((values[at] for at in wanted), line, notes)
        cells = [cell_text(value).replace("_x000D_", "\r") for value in values]
        yield line, cells if any(cells) else []
