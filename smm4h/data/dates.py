"""Times as platforms and spreadsheets write them. One that names its zone is moved to UTC."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from smm4h.base.errors import UserError

Period = Literal["day", "week", "month"]
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
# A spreadsheet counts days from here. Smaller and larger numbers are not taken for dates.
SHEET_EPOCH, SHEET_DAYS = datetime(1899, 12, 30), (30_000, 80_000)
# Seconds since 1970 have nine or ten digits. Each further three make the unit a thousand times smaller.
_EPOCH = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d*)?")
_CLOCK = re.compile(
    r"T?(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?:\s*([ap])\.?m\b\.?)?\s*(?:Z\b|([+-]\d\d):?(\d\d)\b)?", re.I
)


class Readings(NamedTuple):
    """A time if the day comes before the month, and if it comes after. Most ways of writing one make them equal."""

    day_first: datetime | None
    month_first: datetime | None


def read_time(cell: str) -> Readings:
    """Read a cell. Both readings are None if it is no time."""
    cell = cell.strip()
    with suppress(ValueError, OverflowError):
        if time := _unambiguous(cell):
            return Readings(*[time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time] * 2)
    since = timedelta()
    if clock := _CLOCK.search(cell):
        hour, minute, second, half, zone_hours, zone_minutes = clock.groups("0")
        hours = int(hour) % 12 + 12 * (half in "pP") if half != "0" else int(hour)
        zone = timedelta(hours=int(zone_hours), minutes=int(zone_hours[0].strip("0") + zone_minutes))
        since, cell = timedelta(hours=hours, minutes=int(minute), seconds=int(second)) - zone, _CLOCK.sub(" ", cell)
    return Readings(*(day and day + since for day in _read_day(cell)))


def _unambiguous(cell: str) -> datetime | None:
    if seconds := _EPOCH.fullmatch(cell):
        return datetime.fromtimestamp(int(seconds[1]), UTC)
    if re.fullmatch(r"\d{5}([.,]\d*)?", cell) and SHEET_DAYS[0] <= int(cell[:5]) <= SHEET_DAYS[1]:
        return SHEET_EPOCH + timedelta(float(cell.replace(",", ".")))
    return datetime.fromisoformat(cell) if cell.startswith(("19", "20")) else None


@lru_cache(maxsize=4096)
def _read_day(text: str) -> Readings:
    numbers = re.findall(r"\d+", text)
    named = [str(MONTHS.index(word[:3]) + 1) for word in re.findall("[a-z]+", text.lower()) if word[:3] in MONTHS]
    if len(numbers) + len(named) != 3 or len(named) > 1:
        return Readings(None, None)
    if len(numbers[0]) == 4:
        year, *rest = numbers
        return Readings(*[_day(year, *named, *rest)] * 2)
    *rest, year = numbers
    return Readings(*[_day(year, *named, *rest)] * 2) if named else Readings(_day(year, *rest[::-1]), _day(year, *rest))


def _day(year: str, month: str, day: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime(int(year) + 2000 * (len(year) == 2), int(month), int(day)) if len(year) in (2, 4) else None
    return None


def choose_reading(times: Iterable[tuple], order: str | None, where: str) -> int:
    """Return which of the two readings holds for a whole column, given as `dates` or told from days past the 12th."""
    if order:
        return int(order == "month-first")
    differing = [pair for pair in times if pair[0] != pair[1]]
    possible = [reading for reading in (0, 1) if all(pair[reading] for pair in differing)]
    if differing and len(possible) != 1:
        problem = "could have the day or the month first" if possible else "have the day first and the month first"
        raise UserError(f"The dates in {where} {problem}. Say which with --set dates=day-first or dates=month-first.")
    return possible[0]


def start_of(period: Period, time: datetime | None) -> date | None:
    """Return the first day of the period that holds a time. A week starts on Monday."""
    if time is None:
        return None
    return time.date() - timedelta({"day": 0, "week": time.weekday(), "month": time.day - 1}[period])
