"""Keeping a spreadsheet from running a cell of a CSV as a formula, in a way that reading undoes."""

import re

from smm4h.data.table import Table

# What a spreadsheet would run, after any apostrophes. A signed number and a lone sign are harmless.
_FORMULA = re.compile(r"'*(?![+-][\d.]+(?:[eE][+-]?\d+)?\Z)\s*[=+\-@].", re.DOTALL)


def guarded(cell: str) -> str:
    """Put an apostrophe before what would be a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """Undo `guarded`. A spreadsheet may have done so already."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def is_guarded(table: Table) -> bool:
    """Whether a table may once have been a CSV that smm4h wrote, going by the columns that only those have."""
    names = table.header.names
    predictions = any(name.startswith("p_") for name in names) and not table.format.startswith("workbook")
    ours = "picked" in names or "votes" in names or predictions
    return ours and names[0] == "id" and "label" in names and not table.format.startswith(("JSON", "Parquet"))
