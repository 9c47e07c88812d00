"""Writes that a crash cannot leave half done. No other module deletes or replaces a file."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from smm4h.base.errors import UserError

# Everything below a folder that holds this file is smm4h's own.
MARK = ".smm4h-work"
DRAFT = ".smm4h-draft-"


def cache_folder(name: str) -> Path:
    """Return a folder for files that can be made again, under `$SMM4H_CACHE` or `~/.cache/smm4h`."""
    folder = Path(os.environ.get("SMM4H_CACHE", "~/.cache/smm4h")).expanduser() / name
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


def files_under(folder: Path) -> list[str]:
    """Return the relative paths of the files and links below a folder."""
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in found)


def link(source: Path, target: Path) -> None:
    """Give a file a second name, or copy it where the file system cannot."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)


def remove(*paths: Path) -> None:
    """Delete those of the files and folders that are there. Each must lie in a folder that was claimed."""
    for path in filter(os.path.lexists, paths):
        if not any((folder / MARK).exists() for folder in path.absolute().parents):
            raise PermissionError(f"{path} is not in a folder that smm4h made, and so was not deleted.")
        (shutil.rmtree if path.is_dir() and not path.is_symlink() else os.unlink)(path)


def standing(path: Path) -> Path:
    """Return where a folder is. If a crash came between the two renames that replace it, it is still set aside."""
    aside = _aside(path.resolve())
    return aside if not path.exists() and aside.is_dir() else path


def _aside(path: Path) -> Path:
    return path.with_name(f".smm4h-replaced-{path.name}")


def _flush(*paths: Path) -> None:
    for path in paths if os.name == "posix" else []:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def _commit(draft: Path, path: Path, private: bool, stale: Callable[[str], bool]) -> None:
    old = standing(path)
    if old.exists() and not (old.is_dir() if draft.is_dir() else old.is_file()):
        raise UserError(f"{path} is in the way, and is not an ordinary {'folder' if draft.is_dir() else 'file'}.")
    for name in files_under(draft):
        if not private:
            # safetensors writes for the owner alone. The new folder's own mode shows the umask.
            (draft / name).chmod(draft.stat().st_mode & 0o666)
        _flush(*[draft / name] * (draft / name).is_file())
    for name in files_under(old):
        if not stale(name) and not os.path.lexists(draft / name):
            link(old / name, draft / name)
    _flush(draft, *draft.glob("*/**"))
    draft.chmod(old.stat().st_mode if old.exists() else draft.stat().st_mode & (0o700 if private else 0o7777))
    if path.is_dir():
        shutil.rmtree(_aside(path), ignore_errors=True)
        path.replace(_aside(path))
    draft.replace(path)
    _flush(path.parent)
    shutil.rmtree(_aside(path), ignore_errors=True)


@contextmanager
def atomic(path: Path, private: bool = False, stale: Callable[[str], bool] = lambda _: False) -> Iterator[Path]:
    """Yield a path at which to write a file or a folder. Once whole, it takes the place of `path` or of its target.

    It keeps the mode of what it replaces, and otherwise follows the umask unless it is `private`. A folder keeps the
    other files of the one that it replaces, but for those that are `stale`.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=DRAFT, dir=path.parent, ignore_cleanup_errors=True) as work:
        yield Path(work, path.name)
        _commit(Path(work, path.name), path, private, stale)


def move(source: Path, path: Path, **options: Any) -> None:
    """Put a file or a folder in the place of `path`, as `atomic` does."""
    with atomic(path, **options) as draft:
        shutil.move(source, draft)


def clear_drafts(folder: Path) -> None:
    """Delete the drafts that killed commands left in a folder in which no other command is writing."""
    for draft in folder.glob(f"{DRAFT}*"):
        shutil.rmtree(draft)


def is_claimed(folder: Path) -> bool:
    """Whether everything in a folder is smm4h's own."""
    return (folder / MARK).exists()


@contextmanager
def claim(folder: Path, out: Path, adopt: bool = False) -> Iterator[None]:
    """Be the only process that works in a private folder, which serves `out`. To `adopt` one is to vouch for it."""
    from filelock import FileLock, Timeout

    if not (adopt or is_claimed(folder)) and (folder.is_file() or set(files_under(folder)) - {".lock"}):
        raise UserError(f"{folder} holds files that smm4h did not write, and it needs that name. Change --out.")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    (folder / MARK).touch()
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another command is writing {out}. Wait for it, or change --out.") from None
    with lock:
        yield


@contextmanager
def workspace(out: Path, folder: Path | None = None) -> Iterator[Path]:
    """Claim a folder, by default a hidden one beside `out`, that stays after a failure and goes after a success."""
    folder = folder or out.resolve().with_name(f".{out.resolve().name}.partial")
    with claim(folder, out):
        yield folder
        remove(*set(folder.iterdir()) - {folder / MARK, folder / ".lock"})
    shutil.rmtree(folder, ignore_errors=True)
