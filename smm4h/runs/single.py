"""`smm4h train`: one model, written as a model folder."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from smm4h.base.console import say
from smm4h.base.errors import UserError
from smm4h.base.formats import read_stored, write_stored
from smm4h.base.storage import clear_drafts, files_under, is_claimed, move, remove, workspace
from smm4h.data.assembly import Needs, Splits
from smm4h.data.splits import splits_from_files
from smm4h.models.files import MANIFEST
from smm4h.recipe.schema import Recipe
from smm4h.runs.folder import SUMMARY, finished_as
from smm4h.runs.packaging import parts_of, shared_manifest, with_held_out, write_model
from smm4h.runs.preflight import announce, read_and_check, read_times, run_needs, training_checks
from smm4h.runs.starting import check_later_posts
from smm4h.runs.summary import conclude, identity, summarise
from smm4h.scoring.loading import Classifier
from smm4h.training import stages
from smm4h.training.corpus import Corpus
from smm4h.training.experiment import Experiment
from smm4h.training.freezing import forget_frozen_output
from smm4h.training.leaderboard import Leaderboard
from smm4h.training.systems import SystemBuilder

NEURAL_FOLDS, LINEAR_FOLDS = 3, 5
FEW_FOR_LINEAR = 20_000


def _is_whole(out: Path, name: str) -> bool:
    with suppress(UserError):
        return finished_as(out) == Classifier(out).manifest.id == name
    return False


def needs_of(recipe: Recipe) -> Needs:
    """Return what a single training asks of its posts. Few are divided into folds, which cost a cheap model little."""
    (model,) = recipe.models()["select"]
    needs = run_needs(recipe)
    if recipe.folds or not recipe.extras:
        return needs
    if model.family.uses_trainer:
        return needs._replace(folds_if_few=NEURAL_FOLDS)
    return needs._replace(folds_if_few=LINEAR_FOLDS, few_without_file=FEW_FOR_LINEAR)


def train_files(recipe: Recipe, train: list[Path], valid: list[Path], out: Path) -> None:
    """Train a model on files, and print how it does."""
    train_one(recipe, partial(splits_from_files, train, valid, recipe.data, needs_of(recipe)), out)
    conclude(read_stored(out / SUMMARY), out, recipe.push)


def train_one(recipe: Recipe, read: Callable[[], Splits], out: Path) -> None:
    """Train a model into `out`, go on with a training that was interrupted there, or mend what it left."""
    splits = read_and_check(read, partial(training_checks, recipe.models()["select"], recipe))
    read_times(splits, recipe)
    announce(splits)
    board = Leaderboard(recipe, Corpus.of(splits, recipe.metric), out / ".training")
    experiment = Experiment(board, single=True)
    name = identity(recipe, board, board.corpus.trials(experiment.candidate(recipe.select.candidates[0]))[0].key)
    owners = {finished_as(out), finished_as(out, MANIFEST)} - {None}
    ours = owners == {name} or (not owners and (is_claimed(board.folder) or not files_under(out)))
    if out.is_file() or not ours:
        raise UserError(f"{out} is already in use. Choose a new --out, or delete that one.")
    with workspace(out, board.folder) as work:
        if _is_whole(out, name):
            say(f"{out} already holds this model.")
        else:
            experiment.fill_pool(stages.select(experiment))
            check_later_posts(experiment, splits, recipe)
            refit = recipe.refit or bool(splits.folds)
            system = SystemBuilder(board, refit).build("best")
            remove(staged := work / "model")
            parts = parts_of(system, experiment.refit if refit else None)
            forget_frozen_output()
            shared = shared_manifest(recipe, board.corpus.task, sample=False)
            manifest = write_model(system, parts, shared, staged).but(id=name)
            with_held_out(manifest, system, board.corpus, splits, refit, staged).save(staged)
            write_stored(staged / SUMMARY, summarise(recipe, splits, board, system, name))
            # Through a folder, so that every file follows the umask. The manifest and the summary vouch for the rest.
            move(staged, work / "whole", stale=lambda _: True)
            for file in sorted(files_under(work / "whole"), key=lambda file: (file == SUMMARY, file == MANIFEST)):
                move(work / "whole" / file, out / file)
            # TensorBoard's logs, which would go with the rest of the work.
            for logs in work.glob("*/runs"):
                move(logs, out / "runs")
        clear_drafts(out)
