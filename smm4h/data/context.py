"""The columns that say how a labelled post may be used: whose it is, when it was written, and how it was picked."""

from typing import Literal

from smm4h.base.errors import UserError
from smm4h.data.columns import name_key, show_columns
from smm4h.data.layout import Layout
from smm4h.data.table import Table

Context = Literal["group", "time", "picked"]
# From the surest. A bare `user` is an annotator as often as an author.
AUTHORS = (
    "authorid",
    "userid",
    "useridstr",
    "author",
    "username",
    "screenname",
    "userscreenname",
    "authorname",
    "handle",
)
NOBODY = {"", "deleted", "removed", "unknown", "anonymous", "none", "null", "nan", "na"}
RANDOM, UNSURE = "random", "unsure"


def named_column(table: Table, name: str) -> int:
    """Return the position of a column that the user has named."""
    names = table.header.names
    found = [at for at, other in enumerate(names) if other == name]
    found = found or [at for at, other in enumerate(names) if name_key(other) == name_key(name)]
    if len(found) != 1:
        raise UserError(f"{table.notes.path} needs one column {name!r}, and has {show_columns(names)}.")
    return found[0]


def context_columns(table: Table, layout: Layout, required: bool) -> dict[Context, int]:
    """Return the position of each that the table has. If `required`, it must have those that the layout names."""
    keys = [name_key(name) for name in table.header.names]
    # A source has found the author itself, and in an annotation tool's export other users are annotators.
    authors = ["author"] if table.source else [name for name in AUTHORS if name in keys]
    found: dict[Context, int] = {"picked": keys.index("picked")} if "picked" in keys else {}
    if layout.group_column is None and authors and authors[0] in keys:
        found["group"] = keys.index(authors[0])
    named: dict[Context, str | None] = {"group": layout.group_column, "time": layout.time_column}
    for role, name in named.items():
        if name and name != "none" and (required or name_key(name) in keys):
            found[role] = named_column(table, name)
    return found


def tidy_context(role: Context, cells: list[str]) -> list[str]:
    """Return a column's cells, with "" for a post that is nobody's, or of which the column says nothing."""
    if role == "group":
        return ["" if name_key(cell) in NOBODY else cell.strip().removesuffix(".0") for cell in cells]
    if role == "picked":
        keys = [name_key(cell) for cell in cells]
        # A column of that name which `suggest` did not write means something else.
        return [RANDOM if key == RANDOM else UNSURE for key in keys] if {RANDOM, UNSURE} & {*keys} else [""] * len(keys)
    return cells
