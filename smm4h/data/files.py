"""Finding files by name, unpacking them, and reading their lines within the limits."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import zstandard

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.zstd import open_zstd

COMPRESSED = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": open_zstd}
FORMATS = {".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json", ".js", ".parquet", ".xlsx", ".xlsm"}
# A zip that is encrypted, or packed by an unknown method, raises RuntimeError.
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstandard.ZstdError, RuntimeError)
CHECK_EVERY = 1_000_000
BLOCK_CHARACTERS = 16_384


def is_table(path: Path) -> bool:
    """Tell whether a file's name ends as that of a supported format does."""
    return path.suffix.lower() in {*FORMATS, *COMPRESSED, ".zip"}


def find_entry(folder: Path, *names: str) -> Path | None:
    """Return the file or subfolder that has one of `names`, in any case and any supported format."""
    named = [entry for entry in sorted(folder.iterdir()) if entry.name.lower().split(".")[0] in names]
    found = [entry for entry in named if is_table(entry) or not entry.suffix]
    if len(found) > 1:
        listed = " and ".join(entry.name for entry in found)
        raise UserError(f"{folder} holds {listed}, and only one can be {names[0]}. Move or rename the rest.")
    return found[0] if found else None


@contextmanager
def explain_damage(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file, which may quote what is in it, into advice."""
    expected: tuple[type[Exception], ...] = (*DAMAGE, *errors)
    try:
        yield
    except UserError:
        raise
    except expected as error:
        if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError):
            raise UserError(f"{path} cannot be opened: {error.strerror}. Check the path.") from None
        raise UserError(
            f"{path} is damaged, cut short, encrypted, or not the kind of file that its name says. "
            "Save or download it again."
        ) from None


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    names = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    # An account's archive from X holds its posts beside much else.
    names = [name for name in names if re.fullmatch(r"data/tweets?(-part\d+)?\.js", name)] or names
    if len(names) != 1:
        raise UserError(f"{path} holds {len(names)} files, and a zip of posts must hold one. Unpack it first.")
    return names[0]


def format_suffix(path: Path) -> str:
    """Return the suffix that tells a file's format, looking inside any compression."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with explain_damage(path, ValueError), zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive, path)).suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in COMPRESSED else suffix


def _unpack(path: Path, raw: IO[bytes], stack: ExitStack) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(raw))
        return archive.open(_only_member(archive, path))
    unpacker: Any = COMPRESSED.get(suffix)
    return unpacker(raw) if unpacker else raw


def read_lines(path: Path, encoding: str, newline: str = "") -> Iterator[str]:
    """Yield a text file's lines with their ends. Only CR and LF end a line, or else only `newline`."""
    return _read(path, encoding, newline, by_line=True)


def read_blocks(path: Path, encoding: str) -> Iterator[str]:
    """Yield a text file in blocks of one size, however long its lines are."""
    return _read(path, encoding, "", by_line=False)


def _read(path: Path, encoding: str, newline: str, by_line: bool) -> Iterator[str]:
    total = checked = 0
    with explain_damage(path, ValueError), ExitStack() as stack:
        raw = stack.enter_context(path.open("rb"))
        text = stack.enter_context(io.TextIOWrapper(_unpack(path, raw, stack), encoding=encoding, newline=newline))
        read, size = (text.readline, limits.LINE_CHARACTERS + 1) if by_line else (text.read, BLOCK_CHARACTERS)
        number = 0
        try:
            while piece := read(size):
                number += 1
                total += len(piece)
                if total - checked > CHECK_EVERY:
                    checked = total
                    limits.check_expansion(path, raw.tell(), total)
                    if len(piece) > limits.LINE_CHARACTERS:
                        raise UserError(
                            f"{path}, line {number}: the line is over the limit of {limits.LINE_CHARACTERS:,} "
                            "characters. Write one post on each line."
                        )
                yield piece
        except UnicodeError as error:
            # Text is decoded a block at a time, so the bad byte may lie some lines ahead.
            ahead = error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
            place = f"{path}, line {number + ahead + 1}" if by_line or not number else path
            raise UserError(
                f"{place}: this is not {encoding.removesuffix('-sig')} text. Save the file as UTF-8, "
                "or name its encoding: --set encoding=cp1252 for Excel's CSV, utf-16 for its Unicode text."
            ) from None
