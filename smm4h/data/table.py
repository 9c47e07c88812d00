"""A file of any format, seen as named columns of strings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.columns import Header, Role, find_column, is_number, name_key, only_column
from smm4h.data.layout import Layout
from smm4h.data.notes import Notes

NumberedRows = Iterator[tuple[int, list[str]]]
EMPTY = "left out for being empty"


@dataclass(frozen=True)
class Table:
    """An opened file. `read` takes positions of columns, and yields each row's line with those cells."""

    format: str
    header: Header
    notes: Notes
    read: Callable[[Sequence[int]], NumberedRows]
    # The platform or tool that wrote the file, and whether its rows are annotations, of which a post can have several.
    source: str = ""
    annotated: bool = False
    # The columns that could have each role, where names alone do not say. A source's text lies past the last name.
    roles: dict[Role, list[int]] = field(default_factory=dict)

    def column(self, role: Role, layout: Layout) -> int | None:
        """Return the position of the column that has `role`, or None. A column that the layout names wins."""
        if role in self.roles and not getattr(layout, f"{role}_column"):
            return only_column(self.notes.path, self.header.names, role, self.roles[role])
        return find_column(self.notes.path, self.header.names, role, layout)


def check_width(row: Sequence[str], line: int, notes: Notes) -> None:
    """Refuse a row with more columns than the limit."""
    if len(row) > limits.COLUMNS:
        raise UserError(f"{notes.at(line)}: over the limit of {limits.COLUMNS:,} columns. Write one post in each row.")


def cell_text(value: object) -> str:
    """Write a typed value as text. Whole numbers keep every digit."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def count_rounded(values: Iterable[object], line: int, notes: Notes) -> None:
    """Note a row with a long number, such as an id, that was stored as a float and so has lost its last digits."""
    if any(isinstance(value, float) and value > 2**53 for value in values):
        notes.count("with a long number that was rounded when the file was saved", line)


def post_rows(grid: NumberedRows, header: Header, wanted: Sequence[int], layout: Layout, notes: Notes) -> NumberedRows:
    """Yield the rows of a sheet or a delimited file that hold posts, and count the rest."""
    width = len(header.names)
    keys = [name_key(name) for name in header.names]
    id_at = find_column(notes.path, header.names, "id", layout)
    # One short cell rules out most rows as a repeated header.
    probe = id_at or 0
    for position, (line, row) in zip(range(header.start), grid, strict=False):
        if position < header.start - header.in_file:
            notes.count("left out as a title" if "".join(row).strip() else EMPTY, line)
    for line, row in grid if width > 1 else _without_empty_end(grid, notes):
        # With one column, an empty row is a blank post, and a post may be the column's name.
        if width > 1 and not (len(row) == width and row[probe].isdigit()):
            if not "".join(row).strip():
                notes.count(EMPTY, line)
                continue
            if name_key(row[0]) in keys and sorted(again := list(map(name_key, row[:width]))) == sorted(keys):
                if again != keys:
                    raise UserError(f"{notes.at(line)}: the header comes again in another order. Split the file there.")
                notes.count("left out for repeating the header", line)
                continue
        if len(row) != width:
            row = _fit(row, width, id_at, line, notes)
        yield line, [row[at] for at in wanted]


def _without_empty_end(grid: NumberedRows, notes: Notes) -> NumberedRows:
    """Yield the rows down to the last that holds anything."""
    waiting = line = 0
    for line, row in grid:
        if row:
            yield from ((empty, []) for empty in range(line - waiting, line))
            yield line, row
        waiting = 0 if row else waiting + 1
    for empty in range(line - waiting + 1, line + 1):
        notes.count(EMPTY, empty)


def _fit(row: list[str], width: int, id_at: int | None, line: int, notes: Notes) -> list[str]:
    """Add or drop empty cells at a row's end, unless the row could be part of a post that was broken up."""
    if not "".join(row[width:]).strip() and (len(row) > width or not row):
        return [*row, ""][:width]
    if id_at is not None and id_at < len(row) < width and is_number(row[id_at]):
        notes.count("with too few cells, read as if the last were empty", line)
        return row + [""] * (width - len(row))
    raise UserError(
        f"{notes.at(line)}: expected {width} cells and found {len(row)}. A post here may hold a separator or a line "
        "break outside quotes. Mend the line, or say how the file is written with --set delimiter=..., "
        "--set quoting=csv or --set quoting=none (and --set columns=... if it has no header)."
    )
