"""Names derived from content, and the proof that a file is whole or that smm4h wrote it."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xxhash

from smm4h.base.storage import atomic

SEAL = ".checksum"
# One line that lists what smm4h has written in a folder where the user may keep files too.
RECEIPT = ".smm4h-written"


def fingerprint(value: Any) -> str:
    """Return a short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def digest(path: Path, algorithm: Any = xxhash.xxh3_128) -> str:
    """Hash a file, by default at the speed of the disk."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def checksum(folder: Path) -> str:
    """Return a hash of the visible files that lie directly in a folder. Stored seals depend on it."""
    return fingerprint({path.name: digest(path, "sha256") for path in folder.glob("[!.]*") if path.is_file()})


def seal(folder: Path) -> None:
    """Mark a folder as whole, with its checksum."""
    with atomic(folder / SEAL) as draft:
        draft.write_text(checksum(folder))


def is_sealed(folder: Path, verify: bool = True) -> bool:
    """Whether a folder was marked as whole and, with `verify`, still holds what it held then."""
    return (folder / SEAL).is_file() and (not verify or (folder / SEAL).read_bytes() == checksum(folder).encode())


def _stamps(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: fingerprint([name, digest(folder / name)]) for name in names if (folder / name).is_file()}


def _receipt(folder: Path) -> list[str]:
    return (folder / RECEIPT).read_text(errors="replace").split() if (folder / RECEIPT).is_file() else []


def add_to_receipt(folder: Path, source: Path, names: Iterable[str]) -> None:
    """Record files of `source` that are about to be put in `folder` under the same names."""
    with atomic(folder / RECEIPT) as draft:
        draft.write_text(" ".join(sorted({*_receipt(folder), *_stamps(source, names).values()})))


def not_on_receipt(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Return those of the files that are there and are not as smm4h wrote them, each with a hash."""
    receipt = set(_receipt(folder))
    return {name: stamp for name, stamp in _stamps(folder, names).items() if stamp not in receipt}
