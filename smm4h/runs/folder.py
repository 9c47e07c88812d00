"""A run's folder: who may write in it, and what becomes of results that are already there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from smm4h.base.checksums import add_to_receipt, fingerprint, not_on_receipt
from smm4h.base.console import say
from smm4h.base.errors import UserError
from smm4h.base.formats import is_version_1_run, read_stored
from smm4h.base.storage import atomic, claim, clear_drafts, files_under, is_claimed, link, move, remove, standing
from smm4h.models.files import is_model_file

SUMMARY, RECORD, SUBMISSION, REPORT = "summary.json", "run.json", "submission.zip", "report.html"
DOUBTFUL = "doubtful_labels.csv"
# The summary is put in place last, so that it never speaks for results that are not there yet.
RESULTS = ("posts", RECORD, "model", SUBMISSION, REPORT, DOUBTFUL, "tables.md", "tables.tex", SUMMARY)
PRIVATE = ("posts", RECORD, REPORT, DOUBTFUL)


@contextmanager
def run_folder(folder: Path) -> Iterator[None]:
    """Hold a folder for a run, refusing one in which that would replace something that no run made."""
    known, adopted = is_claimed(folder / "trials"), is_version_1_run(folder)
    if folder.is_file() or (not (known or adopted) and any((folder / name).exists() for name in RESULTS)):
        raise UserError(f"{folder} is not a run's folder, and a run would write over what is in it. Change --out.")
    with claim(folder / "trials", folder, adopted):
        # A folder that also holds the user's own files is not ours to close. What quotes posts is private anyway.
        alone = {path.name for path in folder.glob("[!.]*")} <= {*RESULTS, "trials", "earlier"}
        for path in [] if known else [folder] if alone else [folder / name for name in (*PRIVATE, "trials")]:
            with suppress(FileNotFoundError, PermissionError):
                path.chmod(path.stat().st_mode & 0o700)
        clear_drafts(folder)
        yield


def finished_as(folder: Path, file: str = SUMMARY) -> str | None:
    """Return the id of the results in a folder, if that file of theirs is whole."""
    with suppress(UserError):
        return read_stored(folder / file).get("id")
    return None


def _result_files(folder: Path) -> dict[str, Path]:
    places = {name: standing(folder / name) for name in RESULTS}
    inner = {f"{name}/{file}": path / file for name, path in places.items() for file in files_under(path)}
    return inner | {name: path for name, path in places.items() if path.is_file()}


def _keep_earlier(folder: Path, new: list[str], identity: str) -> None:
    """Give the results of other settings or data, and any that have been edited, a second name under `earlier/`."""
    old, previous = _result_files(folder), finished_as(folder)
    at_risk = [name for name in old if name in (*new, SUBMISSION) or is_model_file(name.removeprefix("model/"))]
    edited, archive = not_on_receipt(folder, at_risk), folder / "earlier" / Path(str(previous or "unfinished")).name
    if edited and (previous == identity or archive.exists()):
        archive = archive.with_name(f"{archive.name}-{fingerprint(edited)[:6]}")
    if (edited or previous not in (None, identity)) and not archive.exists():
        clear_drafts(archive.parent)
        with atomic(archive, private=True) as draft:
            for name, path in old.items():
                link(path.resolve() if name in RESULTS else path, draft / name)
        say(f"The results that were here differ from the new ones. They are kept in {archive}")


@contextmanager
def new_results(folder: Path, identity: str) -> Iterator[Path]:
    """Yield a folder to write all results in, then put them in place. A model that loads is there at every moment."""
    staged = folder / "trials" / ".results"
    remove(staged)
    staged.mkdir()
    yield staged
    _keep_earlier(folder, files_under(staged), identity)
    add_to_receipt(folder, staged, files_under(staged))
    for name in RESULTS:
        if (staged / name).exists():
            move(staged / name, folder / name, private=name in PRIVATE, stale=is_model_file)
        elif (folder / name).exists():
            move(folder / name, staged / name)
    remove(staged)
