"""The commands that make and publish models."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from smm4h.base.processes import world
from smm4h.cli.app import Model, Pairs, Ray, RunFolder, command, settings_in, show_result


@command
def run(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="task1a, task5, task6, pmi, ... or a YAML file.")],
    data: Annotated[Path | None, Option(help="A folder with train, valid and test. Default: a sample.")] = None,
    preset: Annotated[str | None, Option(help="quick, cpu, gpu or paper. Default: what suits the machine.")] = None,
    out: Annotated[Path | None, Option(help="The run's folder. Default: one under runs/.")] = None,
    until: Annotated[str | None, Option(help="Stop after select, clean, augment, search or adapt.")] = None,
    ray: Ray = None,
    pairs: Pairs = None,
) -> None:
    """Run a recipe's stages, or finish a run that was interrupted."""
    from smm4h import pipeline

    pipeline.run(recipe, data, preset, out, until, settings_in(pairs), ray)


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

    recipe = single_recipe(model, settings_in(pairs))
    from smm4h.runs.single import train_files

    world().lead(partial(train_files, recipe, train, valid or [], out))


@command
def ensemble(run: RunFolder, pairs: Pairs = None) -> None:
    """Choose again from a run's trials, without training."""
    from smm4h.runs.finished import choose_again

    choose_again(run, settings_in(pairs))


@command
def compress(
    run: RunFolder,
    out: Annotated[Path, Option(help="The folder to write the model to.")],
    unlabelled: Annotated[Path | None, Option(help="More posts to learn from. Default: the run's own.")] = None,
    pairs: Pairs = None,
) -> None:
    """Make one fast model from a run's ensemble."""
    from smm4h.runs.finished import compress_run

    result = compress_run(run, out, unlabelled, settings_in(pairs))
    from smm4h.distillation.compress import describe

    show_result(describe(result))


@command
def push(
    model: Model,
    repo_id: Annotated[str, Argument(metavar="REPO_ID", help="As in user/name.")],
    public: Annotated[bool, Option("--public", help="Let anyone see it. Default: private.")] = False,
) -> None:
    """Publish a model on the Hugging Face Hub."""
    from smm4h.hub import transfer
    from smm4h.scoring.loading import locate

    show_result(transfer.push(locate(model), repo_id, private=not public))
