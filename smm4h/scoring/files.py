"""Which files a model reads, how it reads them, and where its answers may go."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from smm4h.base.checksums import not_on_receipt
from smm4h.base.console import say
from smm4h.base.errors import UserError
from smm4h.base.settings import validated
from smm4h.data.files import is_table
from smm4h.data.formats import open_table
from smm4h.data.layout import Layout
from smm4h.data.reading import posts_file
from smm4h.models.files import MANIFEST
from smm4h.models.manifest import Manifest

TASK_OPTIONS = ("aliases", "task_labels", "task_columns")
COLUMN_OPTIONS = ("id_column", "text_column", "label_column")
PLATFORM_FIELDS = {"id", "text", "full_text", "body", "selftext", "content"}


def layout_for(file: Path, manifest: Manifest, options: Mapping[str, Any]) -> Layout:
    """Return how to read a file: the user's options, over what the model remembers of its task.

    The training file's encoding, delimiter and sheet were its own. Its column names count where this file has them.
    """
    task = {key: manifest.layout[key] for key in TASK_OPTIONS if key in manifest.layout}
    chosen = {"labels": manifest.labels, "multi_label": manifest.multi_label, **task, **options}
    table = open_table(posts_file(file), validated(Layout, chosen), scan=False)
    # A platform's own `text` can be the cut form of a post, whatever that name meant in the training file.
    names = set(table.header.names) - (PLATFORM_FIELDS if table.source else set())
    columns = {key: manifest.layout[key] for key in COLUMN_OPTIONS if manifest.layout.get(key) in names}
    return validated(Layout, columns | chosen)


def route(source: Path, out: Path) -> dict[Path, list[Path]]:
    """Map each file to write to the files of posts that go into it."""
    files = _files_in(source) if source.is_dir() else [source]
    if source.is_dir() and source.resolve() in (out.resolve(), *out.resolve().parents):
        raise UserError(f"{out} is in the folder to be scored, where it would pass for posts. Choose another --out.")
    routes = {out: files}
    if source.is_dir() and (out.is_dir() or not out.suffix):
        routes = {}
        for file in files:
            routes.setdefault(out / f"{file.name.removesuffix('.csv')}.csv", []).append(file)
        check_replaceable(out, routes)
    for path in routes:
        check_output(path, files)
    return routes


def check_replaceable(folder: Path, outputs: Iterable[Path]) -> None:
    """Refuse to write over a file in an output folder unless it is an earlier prediction, as smm4h left it."""
    if theirs := not_on_receipt(folder, [path.name for path in outputs]):
        names = ", ".join(theirs)
        raise UserError(f"{folder} holds {names}, which smm4h did not write, or which has been edited. Change --out.")


def _files_in(folder: Path) -> list[Path]:
    entries = sorted(folder.glob("[!.]*"))
    tables = [entry for entry in entries if entry.is_file() and is_table(entry)]
    if not tables:
        raise UserError(f"{folder} holds no file of posts. Give a file, or a folder of CSV, TSV or other tables.")
    if sorted(table.name.lower().split(".")[0] for table in tables) == ["class", "tweets"]:
        return [posts_file(folder)]
    if others := [entry.name for entry in entries if entry not in tables]:
        say(f"Not scored, since they are not files of posts: {', '.join(others)}")
    return tables


def check_output(path: Path, inputs: list[Path]) -> None:
    """Refuse to write over a folder or an input, or among a model's or a run's files."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give --out a file name, such as one that ends in .csv.")
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise UserError(f"{path} is a file to be read, and would be overwritten. Choose another --out.")
    for folder in path.resolve().parents:
        if (folder / MANIFEST).exists():
            raise UserError(f"{path} is inside the model {folder}. Choose an --out outside it.")
        if path.exists() and (folder / "trials").is_dir() and (folder / "posts").is_dir():
            raise UserError(f"{path} is among the results of the run in {folder}. Choose another --out.")
