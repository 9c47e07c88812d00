"""Choosing the reader for a file."""

from pathlib import Path

from smm4h.base.errors import UserError
from smm4h.data.delimited import open_delimited
from smm4h.data.files import format_suffix, read_lines
from smm4h.data.layout import Layout
from smm4h.data.records import open_json_lines, open_parquet
from smm4h.data.table import Table

OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".pkl", ".pickle", ".feather", ".arrow", ".tar", ".tgz", ".zst"}


def open_table(path: Path, layout: Layout, scan: bool) -> Table:
    """Open a file of any supported format. With `scan`, the whole of it may be read to find its columns."""
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise UserError(f"{path} {problem}. Give the path of a file of posts.")
    suffix = format_suffix(path)
    if suffix in OTHER_FORMATS:
        raise UserError(f"{path}: {suffix} files are not read. Save it as CSV, TSV, JSON Lines, Parquet or xlsx.")
    if suffix in (".parquet", ".xlsx", ".xlsm") and suffix != path.suffix.lower():
        raise UserError(f"{path}: a {suffix} file cannot be read inside another archive. Unpack it first.")
    if suffix == ".parquet":
        return open_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        from smm4h.data.workbook import open_workbook

        return open_workbook(path, layout)
    if suffix in (".jsonl", ".ndjson", ".json") or next(read_lines(path, layout.encoding), "").startswith('{"'):
        return open_json_lines(path, layout, scan)
    return open_delimited(path, suffix, layout)
