"""CSV and TSV: which character separates the cells, and whether quotation marks are syntax or part of a post."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.columns import (
    HEAD_ROWS,
    NAME_CHARACTERS,
    Header,
    find_header,
    given_columns,
    header_strength,
    is_number,
    named_header,
)
from smm4h.data.files import read_lines
from smm4h.data.layout import DELIMITERS, Layout
from smm4h.data.notes import Notes
from smm4h.data.sources import could_be_source
from smm4h.data.table import NumberedRows, Table, check_width, post_rows

# Stands in for the separator of a file with one column, so that its commas are text.
NO_DELIMITER = "\x1f"
# Stands in for a carriage return inside a post, which the CSV parser takes for a row's end. No decoded text has it.
RETURN = "\ud800"
HEAD_CHARACTERS = 500_000
CHOOSE_QUOTING = "Use --set quoting=csv if quotation marks enclose cells, or --set quoting=none if they are text."


def open_delimited(path: Path, suffix: str, start: str, layout: Layout) -> Table:
    """Open a file of separated values that begins with `start`, whatever its name says that the separator is."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    notes = Notes(path)
    # A carriage return by itself ends a line only if the first line ends so, and no line feed is outside quotes.
    ends_in_returns = re.match(r"[^\n]*\r[^\r\n]", start) and "\n" not in re.sub(r'"[^"]*"?', "", start).rstrip()

    def lines(delimiter: str = NO_DELIMITER, width: int = 0) -> Iterator[str]:
        if ends_in_returns:
            return read_lines(path, layout.encoding)
        return _hide_returns(read_lines(path, layout.encoding, "\n"), delimiter, width)

    first = [line for line in _up_to(islice(lines(), HEAD_ROWS), HEAD_CHARACTERS) if not line.isspace()]
    if suffix == ".txt" and _is_one_post_a_line(first, layout):
        only = Header(["text"], 0, in_file=False)

        def posts(wanted: Sequence[int]) -> NumberedRows:
            rows = enumerate(([text] if (text := line.rstrip("\r\n")) else [] for line in lines()), 1)
            return post_rows(_show_returns(rows), only, wanted, layout, notes)

        return Table("one post a line", only, notes, posts)
    delimiter, width = _find_delimiter(first, layout)
    usually_quoted = delimiter not in ("\t", NO_DELIMITER) or (width == 1 and suffix == ".csv")
    quoting = layout.quoting or _find_quoting(lines(delimiter, width), delimiter, width, usually_quoted, notes)

    def grid() -> NumberedRows:
        source = lines(delimiter, width)
        if quoting == "none":
            return _show_returns(enumerate((_split(line, delimiter) for line in source), 1))
        return _show_returns(_quoted_rows(source, delimiter, layout, notes))

    head = []
    for line, row in islice(grid(), HEAD_ROWS):
        check_width(row, line, notes)
        head.append([cell[:NAME_CHARACTERS] for cell in row])
    # A source's header may have none of the usual names.
    is_export = head and could_be_source(head[0])
    header = (
        Header([name.strip() for name in head[0]], 1, in_file=True) if is_export else find_header(path, head, layout)
    )
    names = {character: name for name, character in DELIMITERS.items()}
    shape = "one column" if delimiter == NO_DELIMITER else f"{names.get(delimiter, delimiter)}-separated"
    described = f"{shape}, {'quoted' if quoting == 'csv' else 'unquoted'}"
    return Table(described, header, notes, lambda wanted: post_rows(grid(), header, wanted, layout, notes))


def _hide_returns(lines: Iterator[str], delimiter: str, width: int) -> Iterator[str]:
    """Put `RETURN` for each carriage return inside a line, unless it stands between whole rows."""
    for line in lines:
        text = line.rstrip("\r\n")
        if "\r" not in text:
            yield line
        elif width > 1 and all(part.count(delimiter) >= width - 1 for part in text.split("\r") if part):
            yield from re.split(r"(?<=\r)(?=[^\r\n])", line)
        else:
            yield text.replace("\r", RETURN) + line[len(text) :]


def _show_returns(rows: NumberedRows) -> NumberedRows:
    for line, row in rows:
        yield line, [cell.replace(RETURN, "\r") for cell in row] if RETURN in "".join(row) else row


def _is_one_post_a_line(lines: list[str], layout: Layout) -> bool:
    """Tell whether the first lines of a text file have neither a header nor columns."""
    if not lines or layout.columns or layout.delimiter or layout.text_column not in (None, "text"):
        return False
    for delimiter in [NO_DELIMITER, *DELIMITERS.values()]:
        rows = _rough_rows(lines, delimiter)
        if header := named_header(rows, layout):
            below = [len(row) == len(header.names) for row in rows[header.start :]]
            if header_strength(header.names, layout) > 1 or 2 * sum(below) > len(below) or len(rows) == 1:
                return False
        # In a sentence, a space follows each comma or semicolon, and no cell between them is a number.
        widths = Counter(
            len(row)
            for row in rows
            if len(row) > 1 and (delimiter not in ",;" or any(c[:1] != " " or is_number(c) for c in row[1:]))
        )
        if 2 * max(widths.values(), default=0) > len(rows):
            return False
    return True


def _split(line: str, delimiter: str) -> list[str]:
    text = line.rstrip("\r\n")
    return text.split(delimiter, limits.COLUMNS) if text else []


def _up_to(lines: Iterable[str], characters: int) -> Iterator[str]:
    """Yield lines until they pass a total size, in which short lines count for the memory that they take."""
    for line in lines:
        yield line
        characters -= len(line) + 50
        if characters < 0:
            return


def _find_delimiter(lines: list[str], layout: Layout) -> tuple[str, int]:
    """Return the separator that reveals a header, or else gives the most even rows, and the rows' width."""
    fits = []
    for delimiter in [layout.delimiter] if layout.delimiter else [NO_DELIMITER, *DELIMITERS.values()]:
        rows = [row[: limits.COLUMNS] for row in _rough_rows(lines, delimiter)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if header := named_header(rows, layout):
            width = len(header.names)
            fit = (header_strength(header.names, layout), int(widths[width] > 1 or widths[width] == len(rows)))
        else:
            width = len(given_columns(rows, layout)) or max(widths, key=widths.__getitem__, default=1)
            even = [row for row in rows if len(row) == width > 1]
            fit = (0, len(even) + sum(any(map(is_number, row)) for row in even))
        fits.append((fit, delimiter, width))
    return max(fits, key=lambda found: found[0])[1:]


def _rough_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    """Split lines before the quoting is known, in whichever way gives more rows of one width."""
    readings = [[_split(line, delimiter) for line in lines]]
    with suppress(csv.Error):
        readings.insert(0, list(csv.reader(lines, delimiter=delimiter)))
    return max(readings, key=_evenness)


def _evenness(rows: list[list[str]]) -> float:
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0) ** 2 / max(len(rows), 1)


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
        return next(csv.reader(_up_to(recorded(), 2 * limits.LINE_CHARACTERS), delimiter=delimiter, strict=True)), taken
    return None, taken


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
        plain = _split(line, delimiter)
        cells, taken = _take_record(chain([line], lines), delimiter)
        if cells is None or (len(taken) > 1 and _are_rows(taken, delimiter, width)):
            return "none" if len(plain) == width else "csv"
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
    enclosed = [cell[1:-1] for cell in cells if cell.startswith('"')]
    return len(enclosed) > 1 or enclosed == [""] or (number == 1 and header_strength(enclosed, Layout()) > 0)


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
