"""JSON Lines and Parquet, whose columns have names and whose values have types."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.columns import HEAD_ROWS, Header
from smm4h.data.files import explain_damage, read_lines
from smm4h.data.layout import Layout
from smm4h.data.notes import Notes
from smm4h.data.table import EMPTY, NumberedRows, Table, cell_text, check_width, count_rounded

BATCH_BYTES = 128_000_000
# Twitter's exports mix posts that have one of these fields with posts that have the other.
STAND_INS = {"full_text": "text", "text": "full_text"}
SURROGATE = "[\ud800-\udfff]"


def open_json_lines(path: Path, layout: Layout, scan: bool) -> Table:
    """Open a file of one JSON object a line. With `scan`, fields that first appear late in it are found too."""
    notes = Notes(path)
    fields: dict[str, None] = {}
    for line, record in islice(_objects(path, layout, Notes(path)), None if scan else HEAD_ROWS):
        for key, value in record.items():
            fields.update(dict.fromkeys([f"{key}.{inner}" for inner in value] if isinstance(value, dict) else [key]))
        if len(fields) > limits.COLUMNS:
            check_width(list(fields), line, notes)
    if not fields:
        raise UserError(f"{path} is empty. Give a file with one JSON object on each line.")
    names = list(fields)

    def read(wanted: Sequence[int]) -> NumberedRows:
        for line, record in _objects(path, layout, notes):
            cells = [_field(record, names[at]) for at in wanted]
            if not all(map(str.isascii, cells)) and re.search(SURROGATE, "".join(cells)):
                # A post that was cut short in the middle of an emoji cannot be written as UTF-8.
                notes.count("in which half a character became U+FFFD", line)
                cells = [re.sub(SURROGATE, "\ufffd", cell) for cell in cells]
            yield line, cells

    return Table("JSON Lines", Header(names, 0, in_file=True), notes, read)


def _objects(path: Path, layout: Layout, notes: Notes) -> Iterator[tuple[int, dict[str, Any]]]:
    # Numbers stay as they are written, since an id can have more digits than a float.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
    for line, text in enumerate(read_lines(path, layout.encoding), 1):
        if text.isspace():
            notes.count(EMPTY, line)
            continue
        try:
            record = decoder.decode(text.removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(
                f"{notes.at(line)}: this is not one whole JSON object. Mend the line. "
                "A JSON array needs converting to JSON Lines, as with jq -c '.[]'."
            )
        yield line, record


def _field(record: dict[str, Any], name: str) -> str:
    value = record.get(name)
    if isinstance(value, str):
        return value
    if value is None:
        outer, _, inner = STAND_INS.get(name, name).partition(".")
        value = record.get(outer)
        if inner:
            value = value.get(inner) if isinstance(value, dict) else None
    return cell_text(value)


def open_parquet(path: Path) -> Table:
    """Open a Parquet file, to be read a batch at a time and only in the columns that are wanted."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    notes = Notes(path, "row")
    with explain_damage(path, pyarrow.ArrowException, ValueError), ParquetFile(path) as file:
        names = file.schema_arrow.names
        sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
    limits.check_expansion(path, path.stat().st_size, sum(sizes))
    # A value is stored once however often it repeats, so each row of a batch could be as large as its whole group.
    batch_size = min(1024, max(8, BATCH_BYTES // max([1, *sizes])))

    def read(wanted: Sequence[int]) -> NumberedRows:
        chosen = [names[at] for at in wanted]
        with (
            explain_damage(path, pyarrow.ArrowException, ValueError, OverflowError, KeyError),
            ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file,
        ):
            batches = file.iter_batches(batch_size, columns=list(dict.fromkeys(chosen)), use_threads=False)
            rows = (row for batch in batches for row in zip(*(batch[n].to_pylist() for n in chosen), strict=True))
            for line, row in enumerate(rows, 1):
                count_rounded(row, line, notes)
                yield line, [cell_text(value.decode() if isinstance(value, bytes) else value) for value in row]

    return Table("Parquet", Header(names, 0, in_file=True), notes, read)
