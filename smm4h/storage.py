"""Writes that a crash cannot leave half done, and names derived from content."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from smm4h.errors import UserError

FORMAT_VERSION = 1
SEAL = ".checksum"


def fingerprint(value: Any) -> str:
    """Return a short, stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def cache_folder(name: str) -> Path:
    """Return a folder for files that can be made again, under `$SMM4H_CACHE` or `~/.cache/smm4h`."""
    folder = Path(os.environ.get("SMM4H_CACHE", "~/.cache/smm4h")).expanduser() / name
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


def remove(*paths: Path) -> None:
    """Delete those of the files and folders that are there."""
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or a folder, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{os.getpid()}-{path.name}")
    remove(draft)
    try:
        yield draft
        if draft.is_dir():
            remove(path)
        draft.replace(path)
    finally:
        remove(draft)


def write_json(path: Path, value: Any) -> None:
    """Write `value` as JSON, atomically."""
    with atomic(path) as draft:
        draft.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def read_versioned(path: Path) -> dict[str, Any]:
    """Read a JSON file that carries a format version, refusing a damaged one or one from a later release."""
    try:
        content = json.loads(path.read_bytes())
        later = content["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged. Restore it, or repeat the command that made it.") from error
    if later:
        raise UserError(f"{path} was written by a later release (format {content['format_version']}). Upgrade smm4h.")
    return dict(content)


def checksum(folder: Path) -> str:
    """Return a hash of the visible files that lie directly in a folder."""
    digests = {}
    for path in filter(Path.is_file, folder.glob("[!.]*")):
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return fingerprint(digests)


def seal(folder: Path) -> None:
    """Mark a folder as whole, with its checksum."""
    with atomic(folder / SEAL) as draft:
        draft.write_text(checksum(folder))


def is_sealed(folder: Path, verify: bool = True) -> bool:
    """Whether a folder was marked as whole and, with `verify`, still holds what it held then."""
    return (folder / SEAL).is_file() and (not verify or (folder / SEAL).read_bytes() == checksum(folder).encode())


@contextmanager
def locked(folder: Path, out: Path | None = None) -> Iterator[None]:
    """Be the only process that writes in a folder, which serves `out`, and clear the drafts of any that was killed."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another command is writing {out or folder}. Wait for it, or change --out.") from None
    with lock:
        remove(*folder.glob(".draft-*"))
        yield
