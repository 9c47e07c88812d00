"""The commands of a study: labelling posts, and using a model on them."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from smm4h.base.errors import UserError
from smm4h.cli.app import Model, Pairs, Ray, command, reading_options_in, settings_in, show_result

OF_TRAINING = ("keep_overlap", "group_column", "time_column", "dates")
File = Annotated[Path, Argument(metavar="FILE", help="A file of posts.")]
Sheet = Annotated[Path, Option(help="The sheet to write: a .csv, .tsv or .xlsx.")]
By = Annotated[list[str] | None, Option(metavar="COLUMN[:day|week|month]", help="Group the posts. Repeat to cross.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@command
def suggest(
    file: File,
    n: Annotated[int, Option("--n", help="The number of posts.")],
    out: Sheet,
    model: Annotated[str | None, Option(help="Prefer posts that it is unsure of. Default: all are random.")] = None,
    labelled: Annotated[list[Path] | None, Option(help="A sheet of posts to leave out. Repeat for more.")] = None,
    random: Annotated[float | None, Option(help="With a model, the share drawn at random. Default: 0.2.")] = None,
    pool: Annotated[int | None, Option(help="The most posts that the model scores. Default: 20,000.")] = None,
    seed: Annotated[int, Option(help="Another seed gives another sheet.")] = 0,
    pairs: Pairs = None,
) -> None:
    """Write the sheet of posts that are most worth labelling next."""
    given: dict[str, Any] = {
        name: value for name, value in {"random": random, "pool": pool}.items() if value is not None
    }
    if given and not model:
        raise UserError(f"--{next(iter(given))} has no effect: with no --model, every post is drawn at random.")
    from smm4h.study import suggesting

    rows = suggesting.suggest(file, n, out, model, labelled, seed=seed, settings=settings_in(pairs), **given)
    fair = sum(row["picked"] == "random" for row in rows)
    show_result(
        f"Wrote {len(rows):,} posts to {out}: {fair:,} random and {len(rows) - fair:,} unsure. Fill in `label`."
    )


@command
def merge(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Each person's sheet.")],
    out: Sheet,
    settled: Annotated[list[Path] | None, Option(help="A sheet whose labels overrule the votes.")] = None,
    pairs: Pairs = None,
) -> None:
    """Join several people's labels, and say how far they agree."""
    from smm4h.study import merging

    show_result(merging.describe(merging.merge(files, out, settled, settings_in(pairs)), out))


@command
def predict(
    model: Model,
    file: Annotated[Path, Argument(metavar="FILE", help="A file of posts, or a folder of them.")],
    out: Annotated[Path, Option(help="A .csv, .tsv, .jsonl, .parquet or .xlsx; a .zip is a task submission.")],
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy a column. Repeat for more.")] = None,
    recall: Annotated[float | None, Option(help="Find at least this share of the positive posts.")] = None,
    precision: Annotated[float | None, Option(help="Be right in at least this share of positive labels.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add the words that most drove each label.")] = False,
    ray: Ray = None,
    pairs: Pairs = None,
) -> None:
    """Label posts, one output row for each input row."""
    options = reading_options_in(pairs, ignored=(*OF_TRAINING, *["positive"] * (recall is precision is None)))
    from smm4h.scoring.predict import Wanted, predict_file

    show_result(predict_file(model, file, out, Wanted(keep or (), recall, precision, explain), options, ray))


@command
def evaluate(
    model: Model,
    file: Annotated[Path, Argument(metavar="FILE", help="A file of labelled posts.")],
    by: By = None,
    against: Annotated[str | None, Option(metavar="MODEL", help="Test the gap to another model.")] = None,
    out: Annotated[Path | None, Option(metavar="PAGE", help="Write an .html page, with plots.")] = None,
    save_curves: Annotated[bool, Option("--save-curves", help="Store what --recall and --precision need.")] = False,
    as_json: Json = False,
    pairs: Pairs = None,
) -> None:
    """Score a model on labelled posts."""
    settings = settings_in(pairs)
    from smm4h.report import scores, tables
    from smm4h.study import evaluation

    result = evaluation.evaluate(model, file, by or (), against, out, save_curves, settings)
    show_result(json.dumps(result) if as_json else scores.heading(result))
    tables.print_tables([] if as_json else scores.all_tables(result))


@command
def count(
    model: Model,
    file: File,
    by: By = None,
    labelled: Annotated[list[Path] | None, Option(help="A labelled random sample of FILE, for intervals.")] = None,
    out: Annotated[
        Path | None, Option(help="A table (.csv, .xlsx), a plot (.png, .svg, .pdf) or both (.html).")
    ] = None,
    as_json: Json = False,
    pairs: Pairs = None,
) -> None:
    """Give each class's share of the posts, overall or by group."""
    settings = settings_in(pairs)
    from smm4h.report.tables import print_tables
    from smm4h.study.counting import count_posts

    result = count_posts(model, file, by, labelled, out, settings)
    if as_json:
        show_result(json.dumps(result.rows))
    else:
        print_tables([result.table])
