"""The records in a JSON file: one a line, in an array of any size, or sent as server events."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import ijson
import msgspec

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.fields import NumberedRecords
from smm4h.data.files import read_blocks, read_lines
from smm4h.data.layout import Layout
from smm4h.data.notes import Notes
from smm4h.data.records import open_records
from smm4h.data.table import EMPTY, Table

SUFFIXES = (".jsonl", ".ndjson", ".json", ".js")
# An account's archive from X is a script that assigns one array.
ASSIGNMENT = r"\s*window\.YTD\.[\w.]+\s*=\s*"
EVENTS = r"(?::.*\s+)*event: ?[\w.]+\r?\ndata:"
JSON_START = re.compile(rf'\s*(?:\[\s*)?\{{\s*"|{ASSIGNMENT}|{EVENTS}')
# An escaped backslash and a whole pair are matched only so as to be passed over.
HALF_CHARACTER = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
HALVED = "half a character became U+FFFD"
BROKEN = "this is not one whole JSON object. Mend the line."
# Python writes a missing value so, though JSON has no such word.
NAN = re.compile(r'(?<=[^\\]":) ?NaN(?=\s*(?:[,}]|\Z))')


def open_json(path: Path, start: str, layout: Layout, scan: bool) -> Table:
    """Open a JSON file that begins with `start`. With `scan`, fields that first appear late in it are found too."""
    is_array = re.match(rf"\s*\[|{ASSIGNMENT}", start) is not None
    if is_array or re.match(r"\s*(?:\{.*[{\[,]|\{)[ \t\r]*\n", start):
        notes = Notes(path, "record")
        records = partial(_document, notes, layout, "item" if is_array else "")
        return open_records("JSON array" if is_array else "JSON", notes, records, layout, scan)
    notes = Notes(path)
    if re.match(EVENTS, start):
        return open_records("server-sent events", notes, partial(_events, notes, layout), layout, scan)
    return open_records("JSON Lines", notes, partial(_lines, notes, layout), layout, scan)


def _whole_characters(text: str) -> str:
    """Mend a post that was cut short in the middle of an emoji, which cannot be written as UTF-8."""
    return HALF_CHARACTER.sub(lambda match: "\ufffd" if match[1] else match[0], text)


def _lines(notes: Notes, layout: Layout) -> NumberedRecords:
    # Numbers keep their digits, since an id can have more of them than a float.
    decode = msgspec.json.Decoder(float_hook=str).decode
    for line, text in enumerate(read_lines(notes.path, layout.encoding), 1):
        try:
            record = decode(text)
        except (ValueError, RecursionError):
            if text.isspace():
                notes.count(EMPTY, line)
                continue
            record = _loose_json(text, line, notes)
        if not isinstance(record, dict):
            raise UserError(f"{notes.at(line)}: {BROKEN}")
        yield line, record


def _loose_json(text: str, line: int, notes: Notes) -> Any:
    """Parse what scripts write and strict JSON forbids: NaN, a raw tab, half a character, a byte-order mark."""
    mended = _whole_characters(text)
    if mended != text:
        notes.count(f"in which {HALVED}", line)
    try:
        return json.loads(mended.removeprefix("\ufeff"), parse_int=str, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        return None


def _events(notes: Notes, layout: Layout) -> NumberedRecords:
    """Yield each event as Mastodon's WebSocket sends it."""
    event = ""
    for line, text in enumerate(read_lines(notes.path, layout.encoding), 1):
        field, _, value = text.partition(":")
        if field == "event":
            event = value.strip()
        elif field == "data":
            if (payload := _loose_json(value, line, notes)) is None and value.lstrip().startswith("{"):
                raise UserError(f"{notes.at(line)}: {BROKEN}")
            yield line, {"stream": None, "event": event, "payload": payload}


def _pieces(notes: Notes, layout: Layout) -> Iterator[str]:
    """Yield a file as strict JSON, in pieces that end before a comma so that no escape or word is cut."""
    blocks = read_blocks(notes.path, layout.encoding)
    rest = re.sub(rf"\A{ASSIGNMENT}", "", next(blocks, ""))
    for block in chain(blocks, [""]):
        cut = rest.rfind(",") if block else -1
        piece, rest = (rest[:cut], rest[cut:] + block) if cut > 0 else (rest, block)
        mended = _whole_characters(piece)
        if mended != piece:
            notes.remark(f"in some posts, {HALVED}.")
        yield NAN.sub("null", mended) if "NaN" in mended else mended


def _document(notes: Notes, layout: Layout, prefix: str) -> NumberedRecords:
    """Yield the items of arrays, or with no `prefix`, objects that span lines. One record is held at a time."""
    parsed = ijson.sendable_list()
    parser = ijson.items_coro(parsed, prefix, multiple_values=True)
    number = size = 0
    try:
        for piece in filter(None, _pieces(notes, layout)):
            parser.send(piece.encode())
            size = 0 if parsed else size + len(piece)
            if size > limits.LINE_CHARACTERS:
                raise UserError(
                    f"{notes.at(number + 1)}: the record is over the limit of {limits.LINE_CHARACTERS:,} characters. "
                    "Write the posts as one JSON array, or one on each line."
                )
            for item in parsed:
                number += 1
                if not isinstance(item, dict | str):
                    raise UserError(f"{notes.at(number)}: this is neither a JSON object nor a post. Mend it.")
                yield number, item if isinstance(item, dict) else {"text": item}
            parsed.clear()
        parser.close()
    except ijson.JSONError:
        raise UserError(
            f"{notes.at(number + len(parsed) + 1)}: the JSON is broken or cut short here. Mend it, or export it again."
        ) from None
