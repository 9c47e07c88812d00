"""Parquet, read a batch at a time and only in the columns that are wanted."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow.parquet import ParquetFile

from smm4h.data import limits
from smm4h.data.columns import Header
from smm4h.data.files import explain_damage
from smm4h.data.notes import Notes
from smm4h.data.records import as_source
from smm4h.data.table import NumberedRows, Table, cell_text, count_rounded

BATCH_BYTES = 128_000_000
DAMAGE = (pyarrow.ArrowException, ValueError, OverflowError, LookupError, TypeError, AttributeError)


def open_parquet(path: Path, scan: bool) -> Table:
    """Open a Parquet file. A `datasets` ClassLabel reads as the names of its classes."""
    notes = Notes(path, "row")
    with explain_damage(path, *DAMAGE), ParquetFile(path) as file:
        names = file.schema_arrow.names
        classes = _class_names(file.schema_arrow)
        sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
    limits.check_expansion(path, path.stat().st_size, sum(sizes))
    # A value is stored once however often it repeats, so each row of a batch could be as large as its whole group.
    batch_size = min(1024, max(8, BATCH_BYTES // max([1, *sizes])))

    def values(wanted: Sequence[int]) -> Iterator[tuple[int, list[Any]]]:
        chosen = [names[at] for at in wanted]
        with explain_damage(path, *DAMAGE), ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            batches = file.iter_batches(batch_size, columns=list(dict.fromkeys(chosen)), use_threads=False)
            columns = ([_named(batch[name].to_pylist(), classes.get(name)) for name in chosen] for batch in batches)
            for line, row in enumerate((row for batch in columns for row in zip(*batch, strict=True)), 1):
                count_rounded(row, line, notes)
                yield line, [value.decode() if isinstance(value, bytes) else value for value in row]

    def read(wanted: Sequence[int]) -> NumberedRows:
        return ((line, list(map(cell_text, row))) for line, row in values(wanted))

    return as_source(Table("Parquet", Header(names, 0, in_file=True), notes, read), values, scan)


def _class_names(schema: Any) -> dict[str, list[str]]:
    """Return the names that `datasets` recorded for each column of classes, or of lists of classes."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features") or {}
    inner = {name: kind[0] if isinstance(kind, list) else kind.get("feature", kind) for name, kind in features.items()}
    return {
        name: kind["names"] for name, kind in inner.items() if "names" in kind and kind.get("_type") == "ClassLabel"
    }


def _named(value: Any, names: list[str] | None) -> Any:
    if names and isinstance(value, list):
        return [_named(item, names) for item in value]
    if names and isinstance(value, int):
        # -1 stands for no label.
        return names[value] if value >= 0 else None
    return value
