"""Labels that have a column each, of 0 and 1."""

import re
from collections.abc import Collection, Sequence
from itertools import islice

from smm4h.base.errors import UserError
from smm4h.data.columns import HEAD_ROWS, name_key, show_columns
from smm4h.data.context import named_column
from smm4h.data.label_sets import write_set
from smm4h.data.labels import MISSING, TRUTH, label_key
from smm4h.data.layout import Layout
from smm4h.data.notes import Notes
from smm4h.data.table import Table

MARKS = TRUTH | {"x": True}
# What a platform says of a post, which can be 0 or 1 too.
ABOUT_THE_POST = re.compile(
    r"(is|has|user)?(re?t|retweet(s|ed)?|repl(y|ies)|quoted?(s|status)?|favou?rite[ds]|likes|verified|truncated|nsfw"
    r"|(possibly)?sensitive|over18|spoiler|stickied|locked|edited|deleted|protected|pinned|media|url|link|video|seed)"
    r"|isself|.*count|unnamed\d*|fold|split|"
)


def label_columns(table: Table, layout: Layout, taken: Collection[int | None], required: bool) -> list[int]:
    """Return the columns that each mark one label: those that the layout names, or else all that can."""
    names = table.header.names
    if layout.label_column:
        return [named_column(table, name.strip()) for name in layout.label_column.split(",")]
    known = {label_key(name) for name in layout.labels or layout.task_labels}
    free = [at for at in range(len(names)) if at not in taken and table.header.in_file]
    if len(own := [at for at in free if label_key(names[at]) in known]) > 1:
        return own
    free = [at for at in free if not table.source and not ABOUT_THE_POST.fullmatch(name_key(names[at]))]
    # Where the labels' names are known, other columns of a file that may be unlabelled are something else.
    if len(free) < 2 or (known and not required):
        return []
    columns = list(zip(*(cells for _, cells in islice(table.read(free), HEAD_ROWS)), strict=True))
    table.notes.forget_rows()
    filled = {
        at: [x for x in map(label_key, cells) if x not in MISSING] for at, cells in zip(free, columns, strict=False)
    }
    # A slip in one cell is to be named, and must not cost its whole column in silence.
    found = [at for at, keys in filled.items() if not keys or 2 * sum(key in MARKS for key in keys) > len(keys)]
    return found if sum(bool(filled[at]) for at in found) > 1 else []


def join_columns(rows: Sequence[list[str]], names: list[str], lines: list[int], notes: Notes) -> list[str]:
    """Return each row's marks as one cell. Where nobody wrote a 0, a blank beside a mark is one."""
    keys = {cell: label_key(cell) for row in rows for cell in row}
    zeros = any(MARKS.get(key) is False for key in keys.values())
    # A column that is empty throughout is no label.
    used = [at for at in range(len(names)) if any(keys[row[at]] not in MISSING for row in rows)]
    cells = []
    for line, row in zip(lines, rows, strict=True):
        if wrong := [names[at] for at in used if keys[row[at]] not in MISSING | MARKS.keys()]:
            raise UserError(
                f"{notes.at(line)}: {show_columns(wrong)} was read as a label's column, and holds neither 0 nor 1. "
                "Mend the cell, or name the labels' columns with --set label_column=NAME,NAME,..."
            )
        marks = [MARKS.get(keys[row[at]]) for at in used]
        whole = None not in marks if zeros else any(marks)
        cells.append(write_set(names[at] for at, mark in zip(used, marks, strict=True) if mark) if whole else "")
    notes.remark(f"read a label from each of the columns {show_columns([names[at] for at in used])}.")
    return cells
