"""Choosing the reader for a file."""

from pathlib import Path

from smm4h.base.errors import UserError
from smm4h.data import json_files
from smm4h.data.delimited import open_delimited
from smm4h.data.files import format_suffix, read_blocks
from smm4h.data.layout import Layout
from smm4h.data.records import as_source
from smm4h.data.table import Table

OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".pkl", ".pickle", ".feather", ".arrow", ".tar", ".tgz"}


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
        from smm4h.data.parquet import open_parquet

        return open_parquet(path, scan)
    if suffix in (".xlsx", ".xlsm"):
        from smm4h.data.workbook import open_workbook

        table = open_workbook(path, layout)
    else:
        start = next(read_blocks(path, layout.encoding), "")
        if suffix in json_files.SUFFIXES or json_files.JSON_START.match(start):
            return json_files.open_json(path, start, layout, scan)
        table = open_delimited(path, suffix, start, layout)
    return as_source(table, table.read, scan)
