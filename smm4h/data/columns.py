"""Telling which row is the header, and which columns hold the id, the text and the label."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from smm4h.base.errors import UserError
from smm4h.data.layout import Layout

Role = Literal["id", "text", "label"]
Rows = Sequence[Sequence[str]]
HEAD_ROWS = 100
SHOWN_COLUMNS = 30
NAME_CHARACTERS = 200

# For each role, groups of names from the surest to the least sure. Two names from one group are ambiguous.
NAMES: dict[Role, list[str]] = {
    "id": ["tweetid postid statusid", "idstr", "id", "sid textid messageid commentid docid rowid"],
    "text": [
        "fulltext",
        "text tweet tweettext posttext",
        "tweets texts post posts sentence body selftext content message comment review tweetcontent rawcontent",
    ],
    "label": ["label labels class classlabel intakeclass goldlabel toplabel", "annotation target", "category"],
}


@dataclass(frozen=True)
class Header:
    """The names of a table's columns, and the position of its first row of posts."""

    names: list[str]
    start: int
    in_file: bool


def name_key(name: str) -> str:
    """Return what all spellings of a column's name share."""
    return re.sub(r"[\W_]+", "", name[:NAME_CHARACTERS].casefold())


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, as most ids are."""
    return re.fullmatch(r"-?\d+([.,]\d+)?([eE]\+?\d+)?", cell.strip()) is not None


def matching_columns(names: Sequence[str], role: Role, layout: Layout) -> list[int]:
    """Return the positions of the columns whose names fit `role` best."""
    chosen = getattr(layout, f"{role}_column")
    if chosen in names:
        return [index for index, name in enumerate(names) if name == chosen]
    keys = [name_key(name) for name in names]
    for group in [[name_key(chosen)]] if chosen else [group.split() for group in NAMES[role]]:
        if found := [index for index, key in enumerate(keys) if key and key in group]:
            # So that `id` wins over a database's `_id`.
            return [index for index in found if names[index][0].isalnum()] or found
    return []


def show_columns(names: Sequence[str]) -> str:
    """List the names of columns for a message, withholding any that could be a post."""
    shown = [repr(name) if len(name) <= 40 and len(name.split()) <= 5 else "..." for name in names[:SHOWN_COLUMNS]]
    return ", ".join(shown) + (f" and {len(names) - SHOWN_COLUMNS:,} more" if len(names) > SHOWN_COLUMNS else "")


def find_column(path: Path, names: Sequence[str], role: Role, layout: Layout) -> int | None:
    """Return the position of the column that has `role`, or None if there is none."""
    return only_column(path, names, role, matching_columns(names, role, layout))


def only_column(path: Path, names: Sequence[str], role: Role, found: list[int]) -> int | None:
    """Return the one position in `found`, if any, and refuse to choose among several."""
    if len(found) > 1:
        raise UserError(
            f"{path}: the {role} could be in any of the columns {show_columns([names[index] for index in found])}. "
            f"Choose one with --set {role}_column=NAME, or rename the rest."
        )
    return found[0] if found else None


def missing_column(path: Path, header: Header, role: Role, layout: Layout) -> UserError:
    """Return the error for a table that has no column with `role`."""
    chosen = getattr(layout, f"{role}_column")
    wanted = f"column named {chosen!r}" if chosen else f"{role} column"
    if header.in_file:
        fix = f"Choose one with --set {role}_column=NAME."
    else:
        fix = f"It has no header: name the columns in order, one of them {role}, with --set columns=NAME,NAME,..."
    return UserError(f"{path} has no {wanted}. Its columns are {show_columns(header.names)}. {fix}")


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def header_strength(row: Sequence[str], layout: Layout) -> int:
    """Count the roles that a row's cells name."""
    # A name has no separator in it. A cell that does is a post, or a row split at the wrong character.
    names = ["" if re.search(r'[",;|\t]', cell) else name_key(cell) for cell in row]
    keys = set(names) - {""}
    chosen = {role: name_key(getattr(layout, f"{role}_column") or "") for role in NAMES}
    roles = sum(not keys.isdisjoint([chosen[role], *" ".join(groups).split()]) for role, groups in NAMES.items())
    given = sum(key == name_key(name) != "" for key, name in zip(names, layout.columns or [], strict=False))
    # A post can be the one word "text", but the rest of its row gives it away.
    if max(roles, given) == 1 and any(is_number(cell) or re.search(r'^\d+[,;|\t]|["\t]', cell) for cell in row):
        return 0
    return max(roles, given)


def named_header(head: Rows, layout: Layout) -> Header | None:
    """Find the row that names the columns, below any titles."""
    strengths = [header_strength(row, layout) for row in head]
    if not any(strengths):
        return None
    at = strengths.index(max(strengths))
    as_wide = [row for row in head[:at] if _filled(row) >= _filled(head[at])]
    if any(strengths[at] == 1 or is_number(row[0]) for row in as_wide):
        return None
    return Header([cell.strip() for cell in head[at]], at + 1, in_file=True)


def given_columns(head: Rows, layout: Layout) -> list[str]:
    """Return the `columns` option, less the label where every row lacks one cell, as in an unlabelled test file."""
    names = layout.columns or []
    labels = matching_columns(names, "label", layout)
    if labels and max(map(len, head), default=0) == len(names) - 1 > 1:
        return [name for at, name in enumerate(names) if at != labels[0]]
    return names


def find_header(path: Path, head: Rows, layout: Layout) -> Header:
    """Name a table's columns from its first rows: by its header, by the `columns` option, or by what they hold."""
    if header := named_header(head, layout):
        return header
    if not any(map(_filled, head)):
        raise UserError(f"{path} is empty. Give a file with a header and one post in each row.")
    width = Counter(len(row) for row in head if _filled(row)).most_common(1)[0][0]
    titles = [_filled(row) < min(width, 2) and not any(map(is_number, row)) for row in head]
    start = 0 if all(titles) else titles.index(False)
    if layout.columns:
        return Header(given_columns(head, layout), 0 if len(layout.columns) == 1 else start, in_file=False)
    rows = [row for row in head[start:] if len(row) == width and _filled(row)]
    columns = list(zip(*rows, strict=True))
    numeric = [all(map(is_number, filter(None, column))) and is_number(column[0]) for column in columns]
    if any(numeric) and (names := _name_by_content(columns, numeric, layout)):
        return Header(names, start, in_file=False)
    if len(rows) > 1 and not any(map(is_number, rows[0])) and any(all(map(is_number, c[1:])) for c in columns):
        return Header([cell.strip() for cell in rows[0]], list(head).index(rows[0]) + 1, in_file=True)
    raise UserError(
        f"{path}, line {start + 1}: no text column is named here, among {width} found. If this is the header, choose "
        "one with --set text_column=NAME. If there is no header, name the columns in order, as in "
        "--set columns=id,text,label."
    )


def _name_by_content(columns: Rows, numeric: list[bool], layout: Layout) -> list[str] | None:
    """Name the columns of a table whose first row holds numbers, and so is no header. One must hold sentences."""
    wordy = [at for at, column in enumerate(columns) if 2 * sum(" " in cell.strip() for cell in column) >= len(column)]
    texts = wordy or [at for at, numbers in enumerate(numeric) if not numbers]
    if len(texts) != 1 or is_number(columns[texts[0]][0]):
        return None
    # Labels repeat and are short. Ids may do either, but not both.
    first = columns[0]
    has_id = numeric[0] and (max(map(len, first)) > 4 or (len(set(first)) == len(first) and set(first) - {"0", "1"}))
    usual = [["id", "text"], ["id", "text", "label"]] if has_id else [["label", "text"], ["text", "label"]]
    for names in [*(layout.task_columns if numeric[0] else []), *usual]:
        if len(names) == len(columns) and matching_columns(names, "text", Layout()) == texts:
            return names
    known = {texts[0]: "text"} | ({0: "id"} if has_id else {})
    return [known.get(at, f"column{at + 1}") for at in range(len(columns))]
