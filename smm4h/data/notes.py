"""Counts of the rows that were left out or changed, named by line, in constant memory."""

from collections import Counter
from pathlib import Path

NAMED_LINES = 10


def name_lines(lines: list[int], count: int, unit: str = "line") -> str:
    """Name the first few of `count` lines."""
    more = f" and {count - NAMED_LINES:,} more" if count > NAMED_LINES else ""
    return f"{unit}{'s' * (count > 1)} {', '.join(map(str, lines[:NAMED_LINES]))}{more}"


class Notes:
    """What the user should know about how one file was read."""

    def __init__(self, path: Path, unit: str = "line") -> None:
        self.path = path
        self.unit = unit
        self._remarks: list[str] = []
        self._counts: Counter[str] = Counter()
        self._lines: dict[str, list[int]] = {}

    def at(self, line: int) -> str:
        """Name a place in the file, to open a message."""
        return f"{self.path}, {self.unit} {line}"

    def remark(self, sentence: str) -> None:
        """Record something about the whole file."""
        if sentence not in self._remarks:
            self._remarks.append(sentence)

    def count(self, what: str, line: int) -> None:
        """Record one more row of which `what` is true."""
        self._counts[what] += 1
        if self._counts[what] <= NAMED_LINES:
            self._lines.setdefault(what, []).append(line)

    def forget_rows(self) -> None:
        """Drop the counts of rows, after a look at the file that comes before reading it."""
        self._counts.clear()
        self._lines.clear()

    def sentences(self) -> list[str]:
        """Return one sentence for each remark and each kind of row. A run's report shows them, so no path is given."""
        found = list(self._remarks)
        for what, count in self._counts.items():
            found.append(
                f"{count:,} row{'s' * (count > 1)} {what} ({name_lines(self._lines[what], count, self.unit)})."
            )
        return [f"{self.path.name}: {sentence}" for sentence in found]
