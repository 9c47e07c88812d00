"""The commands that look at files of posts, and fetch them."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from smm4h.cli.app import Pairs, command, reading_options_in, show_result


@command
def inspect(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Files of posts, or a data folder.")],
    recipe: Annotated[str | None, Option(help="Read them as this recipe does.")] = None,
    pairs: Pairs = None,
) -> None:
    """Show how each file reads: columns, labels, duplicates and overlap."""
    from smm4h.data.audit import inspect_files
    from smm4h.recipe.loading import load_recipe

    options = reading_options_in(pairs, ignored=("keep_overlap", "positive"))
    show_result(inspect_files(files, load_recipe(recipe).data.model_copy(update=options)))


@command
def fetch(
    name: Annotated[Literal["illness"], Argument(metavar="illness", help="The data set.")],
    out: Annotated[Path, Option(help="The folder to write the splits to.")],
    source: Annotated[str | None, Option(help="A local copy of data.txt, in place of the download.")] = None,
) -> None:
    """Get an openly licensed data set of real posts, split and ready to run on."""
    from smm4h.data.illness import fetch_illness

    sizes = fetch_illness(out, source)
    show_result(f"Wrote {', '.join(f'{rows:,} {split}' for split, rows in sizes.items())} posts to {out}")
