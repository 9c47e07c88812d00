"""What the study's functions take as posts: a path, a pandas DataFrame or a `datasets.Dataset`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from smm4h.base.console import say
from smm4h.base.errors import UserError
from smm4h.base.settings import validated
from smm4h.data.layout import Layout
from smm4h.data.posts import Posts
from smm4h.data.reading import load_posts
from smm4h.models.manifest import Manifest
from smm4h.recipe.effects import reading_options
from smm4h.scoring.files import layout_for

Input: TypeAlias = Any
Settings: TypeAlias = Mapping[str, Any] | None
# These say how one file is laid out. A sheet that goes with that file has a layout of its own.
OF_ONE_FILE = {"id_column", "text_column", "columns", "encoding", "delimiter", "quoting", "sheet"}


def several(given: Any) -> list[Any]:
    """Return one thing, several or none as a list."""
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def paths_among(inputs: Sequence[Input]) -> list[Path]:
    """Return those that are files."""
    return [Path(each).expanduser() for each in inputs if isinstance(each, str | os.PathLike)]


def checked(settings: Settings) -> dict[str, Any]:
    """Return the options for reading files."""
    return reading_options(dict(settings or {}), ignored=("keep_overlap", "time_column"))


@contextmanager
def as_file(posts: Input) -> Iterator[Path]:
    """Yield a file that holds the posts. A table in memory goes to a private temporary one, to read as files do."""
    if paths := paths_among([posts]):
        yield paths[0]
        return
    with TemporaryDirectory() as folder:
        if hasattr(posts, "features") and hasattr(posts, "with_format") and not hasattr(posts, "iloc"):
            from pyarrow.parquet import write_table

            write_table(posts.with_format("arrow")[:], path := Path(folder, "Dataset.parquet"))
        elif hasattr(posts, "iloc") and hasattr(posts, "columns"):
            frame = posts.reset_index() if set(posts.index.names).isdisjoint([None, *posts.columns]) else posts
            options = {"orient": "records", "lines": True, "date_format": "iso", "default_handler": str}
            frame.to_json(path := Path(folder, "DataFrame.jsonl"), double_precision=15, **options)
        else:
            raise UserError(f"Expected a path, a DataFrame or a Dataset of posts, not a {type(posts).__name__}.")
        try:
            yield path
        except UserError as error:
            raise UserError(str(error).replace(str(path), f"The {path.stem}")) from None


def layout_of(file: Path, manifest: Manifest | None, options: Mapping[str, Any]) -> Layout:
    """Return how to read a file, with what a model remembers of its task if there is one."""
    return layout_for(file, manifest, options) if manifest else validated(Layout, options)


def load_sheet(sheet: Input, manifest: Manifest | None, options: Mapping[str, Any]) -> Posts:
    """Read labels that belong to the posts of another file. The sheet needs ids or texts."""
    with as_file(sheet) as file:
        posts = load_posts(file, layout_of(file, manifest, options), labelled=True, texts=False)
    for note in posts.notes:
        say(note)
    return posts


def for_sheets(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that hold for a sheet too."""
    return {key: value for key, value in options.items() if key not in OF_ONE_FILE}
