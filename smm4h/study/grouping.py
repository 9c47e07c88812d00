"""`--by`: putting posts in groups by a column's values, or by the day, week or month that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple, get_args

from smm4h.base.errors import UserError, hint
from smm4h.data.dates import Period, choose_reading, read_time, start_of

MOST_GROUPS = 20_000
ALL, BLANK, NO_DATE = "all", "(blank)", "(no date)"


class Group(NamedTuple):
    """A group's name, then that without its time, and its time."""

    name: str
    series: str
    time: date | None


@dataclass
class Grouping:
    """Numbers each kind of row that it meets. Only at the end can it tell whether dates have the day first."""

    columns: list[str]
    periods: list[Any]
    order: str | None
    kinds: dict[tuple, int] = field(default_factory=dict)

    @classmethod
    def of(cls, by: Sequence[str], order: str | None) -> "Grouping":
        """Read `COLUMN` or `COLUMN:PERIOD`."""
        parts = [
            (column, period) if column else (period, None) for column, _, period in (x.rpartition(":") for x in by)
        ]
        if wrong := [period for _, period in parts if period and period not in get_args(Period)]:
            raise UserError(f"There is no period {wrong[0]!r}. {hint(wrong[0], get_args(Period))}")
        return cls([column for column, _ in parts], [period for _, period in parts], order)

    def number(self, cells: Sequence[str]) -> int:
        """Return the number of a row's kind, given its cells in the columns."""
        pairs = zip(cells, self.periods, strict=True)
        kind = tuple(tuple(start_of(by, x) for x in read_time(cell)) if by else cell.strip() for cell, by in pairs)
        if (number := self.kinds.setdefault(kind, len(self.kinds))) >= MOST_GROUPS:
            raise UserError(
                f"--by makes over {MOST_GROUPS:,} groups. For a column of times, add :day, :week or :month."
            )
        return number

    def groups(self) -> dict[Group, list[int]]:
        """Return the groups in order, each with the numbers of its kinds."""
        values = [self._values(at) for at in range(len(self.columns))]
        found: dict[Group, list[int]] = {}
        for number in range(len(self.kinds)):
            own = [(column[number], period) for column, period in zip(values, self.periods, strict=True)]
            names = [_written(value, period) for value, period in own]
            series = ", ".join(name for name, (_, period) in zip(names, own, strict=True) if not period)
            time = next((value for value, period in own if period), None)
            found.setdefault(Group(", ".join(names) or ALL, series, time), []).append(number)
        return dict(sorted(found.items(), key=lambda item: (item[0].series, item[0].time or date.max, item[0].name)))

    def _values(self, at: int) -> list[Any]:
        values, where = [kind[at] for kind in self.kinds], f"the column {self.columns[at]!r}"
        if not self.periods[at]:
            return values
        reading = choose_reading(values, self.order, where)
        if not any(pair[reading] for pair in values):
            raise UserError(f"No date could be read in {where}. Name another, or write them as in 2021-03-04.")
        return [pair[reading] for pair in values]


def _written(value: Any, period: Period | None) -> str:
    if period is None:
        return value or BLANK
    return NO_DATE if value is None else value.isoformat()[: 7 if period == "month" else 10]
