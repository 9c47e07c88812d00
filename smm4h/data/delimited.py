"""CSV and TSV: which character separates the cells, and whether quotation marks are syntax or part of a post."""

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from smm4h.data import limits
from smm4h.data.columns import HEAD_ROWS, find_header, header_strength, is_number, named_header
from smm4h.data.files import read_lines
from smm4h.data.layout import DELIMITERS, Layout
from smm4h.data.notes import Notes
from smm4h.data.table import NumberedRows, Table, check_width, post_rows
from smm4h.errors import UserError

# Stands in for the separator of a file with one column, so that its commas are text.
NO_DELIMITER = "\x1f"
CHOOSE_QUOTING = "Use --set quoting=csv if quotation marks enclose cells, or --set quoting=none if they are text."


def open_delimited(path: Path, suffix: str, layout: Layout) -> Table:
    """Open a file of separated values, whatever its name says that the separator is."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    notes = Notes(path)
    lines = [line[: limits.COLUMNS].rstrip("\r\n") for line in islice(read_lines(path, layout.encoding), HEAD_ROWS)]
    delimiter, width = _find_delimiter(lines, layout)
    usually_quoted = delimiter not in ("\t", NO_DELIMITER) or (width == 1 and suffix == ".csv")
    quoting = layout.quoting or _find_quoting(
        read_lines(path, layout.encoding), delimiter, width, usually_quoted, notes
    )

    def grid() -> NumberedRows:
        source = read_lines(path, layout.encoding)
        if quoting == "none":
            return enumerate((line.rstrip("\r\n").split(delimiter, limits.COLUMNS) for line in source), 1)
        return _quoted_rows(source, delimiter, layout, notes)

    head = []
    for line, row in islice(grid(), HEAD_ROWS):
        check_width(row, line, notes)
        head.append([cell[:200] for cell in row])
    header = find_header(path, head, layout)
    names = {character: name for name, character in DELIMITERS.items()}
    shape = "one column" if delimiter == NO_DELIMITER else f"{names.get(delimiter, delimiter)}-separated"
    described = f"{shape}, {'quoted' if quoting == 'csv' else 'unquoted'}"
    return Table(described, header, notes, lambda wanted: post_rows(grid(), header, wanted, layout, notes))


def _find_delimiter(lines: list[str], layout: Layout) -> tuple[str, int]:
    """Return the separator that reveals a header, or else gives the most even rows, and the rows' width."""
    fits = []
    for delimiter in [layout.delimiter] if layout.delimiter else [NO_DELIMITER, *DELIMITERS.values()]:
        rows = [next(csv.reader([line], delimiter=delimiter)) for line in lines if line.strip()]
        if header := named_header(rows, layout):
            width = len(header.names)
            fit = (header_strength(header.names, layout), width > 1, 0.0)
        else:
            widths = Counter(len(row) for row in rows if len(row) > 1)
            # Stray quotation marks hide tabs from a CSV parser.
            widths += Counter(line.count("\t") + 1 for line in lines if delimiter == "\t" and "\t" in line)
            width = len(layout.columns) if layout.columns else max(widths, key=widths.__getitem__, default=1)
            fit = (0, False, widths[width] if width > 1 else float(delimiter == NO_DELIMITER) / 2)
        fits.append((fit, delimiter, width))
    return max(fits, key=lambda found: found[0])[1:]


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Tell whether each of these lines is a whole row that starts with an id."""
    return all(line.count(delimiter) == width - 1 > 0 and is_number(line.split(delimiter)[0]) for line in lines)


def _take_record(lines: Iterator[str], delimiter: str) -> tuple[list[str] | None, list[str]]:
    """Parse one row as CSV. Return its cells, or None if it is not CSV, and the lines that it took."""
    taken: list[str] = []

    def recorded() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    with suppress(csv.Error):
        return next(csv.reader(_bounded(recorded()), delimiter=delimiter, strict=True)), taken
    return None, taken


def _bounded(lines: Iterator[str]) -> Iterator[str]:
    size = 0
    for line in lines:
        size += len(line) + 50
        if size > 4 * limits.LINE_CHARACTERS:
            return
        yield line


def _find_quoting(lines: Iterator[str], delimiter: str, width: int, usually_quoted: bool, notes: Notes) -> str:
    """Read on until a line makes sense in only one way. A post can start with a quotation mark anywhere in a file."""
    number = enclosed = first_enclosed = 0
    bare = False
    for line in lines:
        number += 1
        if '"' not in line:
            continue
        if not line.startswith('"') and delimiter + '"' not in line:
            # A CSV writer would have put this cell in quotes.
            bare = True
            continue
        plain = line.rstrip("\r\n").split(delimiter, limits.COLUMNS)
        cells, taken = _take_record(chain([line], lines), delimiter)
        if cells is None or (len(taken) > 1 and _are_rows(taken, delimiter, width)):
            return "none" if len(plain) == width or not usually_quoted else "csv"
        if len(cells) != width and len(plain) == width:
            return "none"
        if len(taken) > 1 and not usually_quoted and all(other.count(delimiter) == width - 1 for other in taken):
            raise UserError(
                f"{notes.at(number)}: this could be {len(taken)} rows, or one with line breaks. {CHOOSE_QUOTING}"
            )
        escaped = any('"' in cell and raw.startswith('"') for cell, raw in zip(cells, plain, strict=False))
        if usually_quoted or escaped or len(taken) > 1 or len(cells) != len(plain) or _quotes_everything(plain, number):
            return "csv"
        enclosed += 1
        first_enclosed = first_enclosed or number
    if enclosed and not bare:
        if enclosed == number > 1:
            return "csv"
        notes.remark(
            f"quotation marks around a whole cell were kept (first on line {first_enclosed}). {CHOOSE_QUOTING}"
        )
    return "none"


def _quotes_everything(cells: list[str], number: int) -> bool:
    """Tell whether a row has quotes where no post's author put them: on several cells, on nothing, or on a name."""
    enclosed = [cell for cell in cells if cell.startswith('"')]
    return len(enclosed) > 1 or enclosed == ['""'] or (number == 1 and header_strength(enclosed, Layout()) > 0)


def _quoted_rows(lines: Iterator[str], delimiter: str, layout: Layout, notes: Notes) -> NumberedRows:
    size, line = 0, 1

    def measured() -> Iterator[str]:
        nonlocal size
        for text in lines:
            size += len(text)
            if size > limits.LINE_CHARACTERS:
                raise csv.Error
            yield text

    reader = csv.reader(measured(), delimiter=delimiter, strict=True)
    try:
        for row in reader:
            if reader.line_num > line and not layout.quoting:
                merged = delimiter.join(row).splitlines()
                if len(merged) > 1 and _are_rows(merged, delimiter, len(row)):
                    raise UserError(f"{notes.at(line)}: quotation marks join {len(merged)} rows. {CHOOSE_QUOTING}")
            yield line, row
            size, line = 0, reader.line_num + 1
    except csv.Error:
        raise UserError(
            f"{notes.at(line)}: a quotation mark opens a cell and none closes it at the cell's end. "
            "Mend the line, or use --set quoting=none if quotation marks in this file are text."
        ) from None
