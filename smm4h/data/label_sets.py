"""Cells that hold several labels: telling them from classes with long names, and taking them apart."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.fields import nested
from smm4h.data.labels import MISSING, label_key, show_labels
from smm4h.data.layout import Layout
from smm4h.data.table import cell_text

# doccano's CSV joins labels with #.
SEPARATORS = {"|": "'|'", ";": "semicolons", "#": "'#'", ",": "commas", " ": "spaces"}
# These occur inside names too.
WEAK = (",", " ")
# In words.
LONGEST_NAME = 10
# Each cell's labels. A cell that says nothing has None.
Parsed = dict[str, list[str] | None]


def write_set(names: Iterable[str]) -> str:
    """Return the one way in which a post's labels are held and written: as a JSON list."""
    return json.dumps(list(dict.fromkeys(names)), ensure_ascii=False)


def names_in(label: str, multi_label: bool) -> list[str]:
    """Return the names in a post's label, once it has been read."""
    return json.loads(label) if multi_label else [label]


def as_list(cell: str) -> list[Any] | None:
    """Return the items of a cell that is a list, as JSON, Python, NumPy, R or PostgreSQL writes one."""
    cell = re.sub(r"\Ac?\((.*['\",].*|)\)\Z", r"[\1]", cell.strip())
    if (value := nested(cell)) == {} or isinstance(value, list | set):
        return sorted(value, key=str) if isinstance(value, set) else list(value)
    if isinstance(value, str) and re.fullmatch(r"\[[\d.\s]+\]", cell):
        return [float(number) if "." in number else number for number in re.findall(r"\d+\.?\d*", cell)]
    bare = isinstance(value, str) and cell[:1] + cell[-1:] in ("[]", "{}")
    return [item.strip(" '\"") for item in cell[1:-1].split(",")] if bare else None


def has_spans(cell: str) -> bool:
    """Whether a cell marks parts of a post, and so holds no labels of the whole."""
    return isinstance(nested(cell) or None, dict) or any(
        isinstance(x, list | dict | tuple) for x in as_list(cell) or []
    )


@dataclass(frozen=True)
class Split:
    """What one separator makes of the cells. A cell is a `plain` combination if each of its parts also stands alone."""

    separator: str
    parts: dict[str, list[str]]
    joined: list[str]
    plain: list[str]

    @classmethod
    def of(cls, cells: Iterable[str], separator: str, known: set[str]) -> "Split":
        """Take cells apart, keeping whole the names that are `known`, and those that hold a weak separator."""
        pieces = {cell: [part for part in cell.split(separator) if part.strip()] for cell in cells}
        alone = known | {label_key(own[0]) for own in pieces.values() if len(own) == 1}
        if separator in WEAK:
            # Pieces that turn up beside a name are names themselves, though too rare to stand alone.
            beside = {key for own in pieces.values() if alone & (keys := {*map(label_key, own)}) for key in keys}
            for cell in sorted(pieces, key=lambda cell: len(pieces[cell])):
                keys = {*map(label_key, _names(pieces[cell], separator, alone))}
                if not (keys & alone or (keys <= beside and not all(_neighbours(pieces[cell], pieces.values())))):
                    alone.add(label_key(cell))
        parts = {cell: _names(own, separator, alone) for cell, own in pieces.items()}
        joined = [cell for cell, own in parts.items() if len(own) > 1]
        return cls(separator, parts, joined, [cell for cell in joined if alone.issuperset(map(label_key, parts[cell]))])

    @property
    def names(self) -> Counter[str]:
        """In how many kinds of cell each name is."""
        return Counter(key for own in self.parts.values() for key in set(map(label_key, own)))

    def is_plain(self, counts: Mapping[str, int]) -> bool:
        """Whether the cells can only be combinations of a few names."""
        most = 2 * sum(counts[cell] for cell in self.plain) >= sum(counts[cell] for cell in self.joined)
        varied = len({len(own) for own in self.parts.values()}) > 1 and len(self.parts) >= 2 * len(self.names)
        return (most and len(self.plain) > (self.separator in WEAK)) or (varied and bool(self.plain))

    @property
    def is_doubtful(self) -> bool:
        """Whether they may be."""
        shared = any(self.names[label_key(part)] > 1 for cell in self.joined for part in self.parts[cell])
        return bool(self.plain) or (shared and (self.separator not in WEAK or len(self.parts) > 2 * len(self.names)))


def _neighbours(own: list[str], cells: Iterable[list[str]]) -> Iterable[bool]:
    """Yield, for each cell that has one of these pieces, whether it has them all."""
    keys = {piece.strip() for piece in own}
    return (keys <= other for cell in cells if keys & (other := {piece.strip() for piece in cell}))


def _names(pieces: list[str], separator: str, alone: set[str]) -> list[str]:
    """Join each longest run of pieces that is a name."""
    names, start = [], 0
    while start < len(pieces):
        runs = (
            end
            for end in range(min(len(pieces), start + LONGEST_NAME), start, -1)
            if label_key(separator.join(pieces[start:end])) in alone
        )
        end = next(runs, start + 1)
        names.append(separator.join(pieces[start:end]).strip())
        start = end
    return names


def _from_lists(lists: dict[str, list[Any]]) -> Parsed:
    """Name each list's items. Lists of one length that hold only 0 and 1 mark labels by their position."""
    names = {cell: [cell_text(item) for item in own] for cell, own in lists.items()}
    marks = {name for own in names.values() for name in own} <= {"0", "1"} and len({*map(len, names.values())}) == 1
    if marks and any(len(set(own)) < len(own) for own in names.values()):
        return {cell: [str(at) for at, mark in enumerate(own) if mark == "1"] for cell, own in names.items()}
    return dict(names)


def parse_cells(counts: Mapping[str, int], layout: Layout, where: str, annotated: bool) -> tuple[Parsed, str | None]:
    """Return each cell's labels and, if posts can have several, how those are written. `counts` is by cell."""
    lists = {cell: own for cell in counts if (own := as_list(cell)) is not None}
    if layout.multi_label is False or not (layout.multi_label or any(len(own) > 1 for own in lists.values())):
        # Brackets around bare words may be part of a class's name.
        lists = {cell: own for cell, own in lists.items() if isinstance(nested(cell), list)}
    known = {label_key(name) for name in [*(layout.labels or []), *layout.task_labels, *layout.aliases]}
    words = [cell for cell in counts if cell not in lists and label_key(cell) not in MISSING - known]
    parsed: Parsed = dict.fromkeys(counts) | {cell: [cell] for cell in words} | _from_lists(lists)
    several = any(len(own) > 1 for own in lists.values())
    if layout.multi_label is False or (not words and not lists):
        return parsed, "in lists" if layout.multi_label else None
    # What looks like posts is no combination of labels, and would be slow to take apart.
    vocabulary = {word for cell in words for word in re.split("[|;#, ]", cell)}
    short = words if len(vocabulary) <= LONGEST_NAME * limits.CLASSES and all(len(x) < 1000 for x in words) else []
    singles = {label_key(name) for own in _from_lists(lists).values() for name in own or []}
    splits = [Split.of(short, mark, known | singles) for mark in SEPARATORS if any(mark in cell for cell in short)]
    plain = [split for split in splits if split.is_plain(counts)]
    doubtful = [split for split in splits if split.is_doubtful]
    if layout.multi_label or several:
        doubtful += [split for split in splits if split.separator in "|;"]
    elif not plain and (doubtful or (not annotated and [] in lists.values() and any(parsed.values()))):
        example = show_labels(doubtful[0].joined[:1] if doubtful else ["[]"])
        raise UserError(
            f"{where} has labels such as {example}, so a post may have several labels or none. "
            "Say whether it can with --set multi_label=true or multi_label=false."
        )
    for split in (plain or doubtful)[:1]:
        return parsed | split.parts, f"joined by {SEPARATORS[split.separator]}"
    return parsed, "in lists" if several or layout.multi_label else None
