"""Posts in memory, with their labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from smm4h.base.errors import UserError
from smm4h.data.context import Context
from smm4h.data.label_sets import names_in, write_set
from smm4h.data.labels import label_positions

if TYPE_CHECKING:
    import numpy as np

    from smm4h.base.task import Task


@dataclass
class Posts:
    """Posts in their file's order. `notes` say what was left out or changed, and `lines` where each post was."""

    ids: list[str]
    texts: list[str]
    labels: list[str | None]
    notes: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list, compare=False)
    # Whether each label is a list of names, held as JSON.
    multi_label: bool = False
    context: dict[Context, list[str]] = field(default_factory=dict)
    # The cells of any columns that the reader was asked to keep.
    kept: list[tuple[str, ...]] = field(default_factory=list)
    # Whether the file had no ids, so that these are its rows' numbers.
    numbered: bool = field(default=False, compare=False)

    def __len__(self) -> int:
        return len(self.ids)

    def __add__(self, other: "Posts") -> "Posts":
        # A line's number would not say which file it is in.
        lists = {name: getattr(self, name) + getattr(other, name) for name in ("ids", "texts", "labels", "notes")}
        context = {role: self.cells(role) + other.cells(role) for role in self.context | other.context}
        return Posts(**lists, multi_label=self.multi_label or other.multi_label, context=context)

    def take(self, indices: Iterable[int]) -> "Posts":
        """Return the posts at these positions."""
        rows = list(indices)

        def some(values: list) -> list:
            return [values[row] for row in rows] if values else []

        lists: dict[str, Any] = {
            name: some(getattr(self, name)) for name in ("ids", "texts", "labels", "lines", "kept")
        }
        return replace(self, **lists, notes=list(self.notes), context={k: some(v) for k, v in self.context.items()})

    def cells(self, role: Context) -> list[str]:
        """Return a column of the context, which is blank if the file had none."""
        return self.context.get(role) or [""] * len(self)

    def names(self) -> list[list[str]]:
        """Return the names in each post's label, which are none if it has no label."""
        names = {label: names_in(label, self.multi_label) if label else [] for label in set(self.labels)}
        return [names[label] for label in self.labels]

    def relabel(self, new: Mapping[str, str | None]) -> None:
        """Give labels other names."""
        for row, own in enumerate(self.names()):
            if renamed := [new.get(name) or name for name in own]:
                self.labels[row] = write_set(sorted(renamed)) if self.multi_label else renamed[0]

    def labelled(self) -> "Posts":
        """Return those that have a label."""
        return self.take(row for row, label in enumerate(self.labels) if label)

    def classes(self, task: "Task") -> "np.ndarray":
        """Return the posts' classes, refusing a label that is none of the task's."""
        if None in self.labels:
            raise UserError("Some posts have no label. Label them, or leave them out.")
        names = self.names()
        positions = label_positions({name for own in names for name in own}, task.labels)
        return task.classes_of([[positions[name] for name in own] for own in names])
