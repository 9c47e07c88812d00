"""An append-only log, for work that must not be done twice after an interruption."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash


@dataclass(frozen=True)
class Journal:
    """A file with a checksummed line of JSON for each entry. A line that is torn or damaged counts as absent."""

    path: Path

    def __iter__(self) -> Iterator[Any]:
        if self.path.exists():
            with self.path.open("rb") as file:
                lines = (line.rstrip(b"\n").partition(b" ") for line in file)
                yield from (json.loads(entry) for check, _, entry in lines if check == _check(entry))

    def append(self, value: Any) -> None:
        """Add an entry. The line break comes first, to close a line that a kill left open."""
        entry = json.dumps(value).encode()
        with self.path.open("ab") as file:
            file.write(b"\n" + _check(entry) + b" " + entry)


def _check(entry: bytes) -> bytes:
    return xxhash.xxh3_64_hexdigest(entry).encode()
