"""The `smm4h` command. Each command imports what it needs, so that help and mistakes answer at once."""

import errno
import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from smm4h import __version__
from smm4h.base.errors import UserError, check_once, is_out_of_memory
from smm4h.base.processes import launched_processes, world

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Model = Annotated[str, Argument(metavar="MODEL", help="A model folder, a run folder or a Hub id.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Pairs = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeat for more.")]
Ray = Annotated[str | None, Option(metavar="local|ADDRESS", help="Spread the work over Ray workers.")]


class Command(TyperCommand):
    """A command that refuses a single-valued option given twice. The stock parser keeps the last in silence."""

    def parse_args(self, context: Any, words: list[str]) -> list[str]:
        *_, given = self.make_parser(context).parse_args(list(words))
        check_once(option.opts[0] for option in given if not (option.multiple or getattr(option, "is_flag", True)))
        return super().parse_args(context, words)


command = app.command(cls=Command)


def _settings(pairs: list[str] | None) -> dict[str, Any]:
    from smm4h.recipe.loading import parse_overrides

    return parse_overrides(pairs or [])


def _reading_options(pairs: list[str] | None, ignored: tuple[str, ...] = ("keep_overlap",)) -> dict[str, Any]:
    from smm4h.recipe.effects import reading_options

    return reading_options(_settings(pairs), ignored)


def _print(text: str) -> None:
    from smm4h.base.console import print_result

    print_result(text)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find health reports in social-media posts."""
    if launched_processes() > 1 and context.invoked_subcommand not in ("run", "train", "predict"):
        raise UserError(f"{context.invoked_subcommand} uses one process. Start it without `accelerate launch`.")


@command
def run(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="task1a, task5, task6, pmi, ... or a YAML file.")],
    data: Annotated[Path | None, Option(help="A folder with train, valid and test. Default: a sample.")] = None,
    preset: Annotated[str | None, Option(help="quick, cpu, gpu or paper. Default: what suits the machine.")] = None,
    out: Annotated[Path | None, Option(help="The run's folder. Default: one under runs/.")] = None,
    until: Annotated[str | None, Option(help="Stop after select, clean, augment or search.")] = None,
    ray: Ray = None,
    pairs: Pairs = None,
) -> None:
    """Run a recipe's stages, or finish a run that was interrupted."""
    from smm4h import pipeline

    pipeline.run(recipe, data, preset, out, until, _settings(pairs), ray)


@command
def train(
    train: Annotated[list[Path], Option(help="A file of labelled posts. Repeat to join several.")],
    model: Annotated[str, Option(help="A Hub id, a folder, attentive-cnn-bigru or linear.")],
    out: Annotated[Path, Option(help="The folder to write the model to.")],
    valid: Annotated[list[Path] | None, Option(help="Validation posts, likewise. Default: split off.")] = None,
    pairs: Pairs = None,
) -> None:
    """Train one model, with good defaults."""
    from smm4h.runs.request import single_recipe

    recipe = single_recipe(model, _settings(pairs))
    from smm4h.runs.single import train_one

    world().lead(partial(train_one, recipe, train, valid or [], out))


@command
def ensemble(run: RunFolder, pairs: Pairs = None) -> None:
    """Choose again from a run's trials, without training."""
    from smm4h.runs.finished import choose_again

    choose_again(run, _settings(pairs))


@command
def predict(
    model: Model,
    file: Annotated[Path, Argument(metavar="FILE", help="A file of posts, or a folder of them.")],
    out: Annotated[Path, Option(help="A .csv, .tsv, .jsonl, .parquet or .xlsx; a .zip is a task submission.")],
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy a column. Repeat for more.")] = None,
    ray: Ray = None,
    pairs: Pairs = None,
) -> None:
    """Label posts, one output row for each input row."""
    options = _reading_options(pairs, ignored=("keep_overlap", "positive"))
    from smm4h.scoring.predict import predict_file

    _print(predict_file(model, file, out, keep or (), options, ray))


@command
def evaluate(
    model: Model,
    file: Annotated[Path, Argument(metavar="FILE", help="A file of labelled posts.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    pairs: Pairs = None,
) -> None:
    """Score a model on labelled posts."""
    options = _reading_options(pairs)
    from smm4h.study.evaluation import describe, evaluate_file

    scores = evaluate_file(model, file, options)
    _print(json.dumps(scores) if as_json else describe(scores))


@command
def compress(
    run: RunFolder,
    out: Annotated[Path, Option(help="The folder to write the model to.")],
    unlabelled: Annotated[Path | None, Option(help="More posts to learn from. Default: the run's own.")] = None,
    pairs: Pairs = None,
) -> None:
    """Make one fast model from a run's ensemble."""
    from smm4h.runs.finished import compress_run

    result = compress_run(run, out, unlabelled, _settings(pairs))
    from smm4h.distillation.compress import describe

    _print(describe(result))


@command
def push(
    model: Model,
    repo_id: Annotated[str, Argument(metavar="REPO_ID", help="As in user/name.")],
    public: Annotated[bool, Option("--public", help="Let anyone see it. Default: private.")] = False,
) -> None:
    """Publish a model on the Hugging Face Hub."""
    from smm4h.hub import transfer
    from smm4h.scoring.loading import locate

    _print(transfer.push(locate(model), repo_id, private=not public))


@command
def inspect(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Files of posts, or a data folder.")],
    recipe: Annotated[str | None, Option(help="Read them as this recipe does.")] = None,
    pairs: Pairs = None,
) -> None:
    """Show how each file reads: columns, labels, duplicates and overlap."""
    from smm4h.data.audit import inspect_files
    from smm4h.recipe.loading import load_recipe

    options = _reading_options(pairs, ignored=("keep_overlap", "positive"))
    _print(inspect_files(files, load_recipe(recipe).data.model_copy(update=options)))


@command
def fetch(
    name: Annotated[Literal["illness"], Argument(metavar="illness", help="The data set.")],
    out: Annotated[Path, Option(help="The folder to write the splits to.")],
    source: Annotated[str | None, Option(help="A local copy of data.txt, in place of the download.")] = None,
) -> None:
    """Get an openly licensed data set of real posts, split and ready to run on."""
    from smm4h.data.illness import fetch_illness

    sizes = fetch_illness(out, source)
    _print(f"Wrote {', '.join(f'{rows:,} {split}' for split, rows in sizes.items())} posts to {out}")


def explain(error: Exception) -> str | None:
    """Return a short message for a fault that the user can mend, or None for one that is ours."""
    # Libraries written in Rust and C++ report a full disk in their own exception types.
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if full or any(
        sign in str(error) for sign in ("No space left", "File too large", "unexpected pos", "write failed")
    ):
        return "The disk is full. Free some space and repeat the command: nothing that was finished is lost."
    if is_out_of_memory(error):
        return "There is not enough memory. Close other programs that use it, or take a smaller model."
    if isinstance(error, ModuleNotFoundError):
        return f"This needs {error.name}, which is not installed. Install smm4h again, without --no-deps."
    return str(error) if isinstance(error, UserError | OSError) else None


def main() -> None:
    """Run the command line."""
    try:
        app(prog_name="smm4h")
    except SystemExit as stop:
        if stop.code == 130:
            print("\nInterrupted. Repeat the command to go on from here.", file=sys.stderr)
        raise
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        from smm4h.base.console import printable

        sys.exit(printable(f"Error: {message}"))
