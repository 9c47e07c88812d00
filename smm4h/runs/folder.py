"""A run's folder: who may write in it, and what becomes of results that are already there."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from smm4h.console import say
from smm4h.errors import UserError
from smm4h.storage import locked, remove

SUMMARY = "summary.json"
RECORD = "run.json"
# The summary is written last and moved last, so its presence means that the rest is whole.
RESULTS = ("model", "posts", "submission.zip", "report.html", "tables.md", "tables.tex", RECORD, SUMMARY)


@contextmanager
def run_folder(folder: Path) -> Iterator[None]:
    """Hold a folder for a run, refusing one in which that would replace something that no run made."""
    taken = [name for name in RESULTS if (folder / name).exists()]
    if folder.is_file() or (taken and not (folder / "trials").is_dir()):
        raise UserError(f"{folder} is not a run's folder, and a run would write over what is in it. Change --out.")
    (folder / "trials").mkdir(parents=True, exist_ok=True)
    with locked(folder):
        yield


def finished_as(folder: Path) -> str | None:
    """Return the id of the results in a folder, if it holds whole ones."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / SUMMARY).read_bytes())["id"])
    return None


def make_way(folder: Path, identity: str) -> None:
    """Move the results of other settings or other data to `earlier/`, where they still load."""
    previous = finished_as(folder)
    if previous in (None, identity):
        return
    archive = folder / "earlier" / Path(str(previous)).name
    archive.mkdir(parents=True, exist_ok=True)
    for name in RESULTS:
        if (folder / name).exists():
            remove(archive / name)
            (folder / name).replace(archive / name)
    say(f"The results that were here came from other settings or data. They are now in {archive}")
