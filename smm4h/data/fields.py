"""Reaching into a record by a path such as `user.id`, whether the record is nested or was flattened into a row."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from smm4h.data.table import cell_text

Record = dict[str, Any]
NumberedRecords = Iterator[tuple[int, Record]]


def nested(value: Any) -> Any:
    """Return the list or object that a cell spells out, as JSON or as pandas writes it. Any other value stays."""
    if isinstance(value, str) and value[:1] + value[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # NumPy puts no commas between an array's items.
            return ast.literal_eval(value.replace("' '", "', '"))
    return value


def value_at(record: Record, path: str, absent: Any = None) -> Any:
    """Return the value at `path`, or `absent` if the record has no such field."""
    while path not in record:
        outer, _, path = path.partition(".")
        if not path or outer not in record:
            return absent
        record = record[outer]
        if type(record) is not dict and type(record := nested(record)) is not dict:
            return absent
    return record[path]


def text_at(record: Record, *paths: str) -> str:
    """Return, as text, the first of these fields that is filled."""
    for path in paths:
        value = value_at(record, path) if "." in path else record.get(path)
        if value is not None and (text := value if type(value) is str else cell_text(value)):
            return text
    return ""


def object_at(record: Record, path: str) -> Record:
    """Return the object at `path`, or an empty one."""
    value = nested(value_at(record, path))
    return value if isinstance(value, dict) else {}


def objects_at(record: Record, path: str) -> list[Record]:
    """Return the objects in the list at `path`. An object by itself is a list of one."""
    value = nested(value_at(record, path))
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def note_fields(record: Record, depth: int, filled: dict[str, bool], prefix: str = "") -> None:
    """Add a record's paths, down to `depth` levels, to `filled`, which says whether each has ever had a value."""
    for key, value in record.items():
        path = f"{prefix}{key}"
        if depth > 1 and isinstance(value, dict):
            note_fields(value, depth - 1, filled, f"{path}.")
        elif not filled.get(path):
            filled[path] = value is not None
