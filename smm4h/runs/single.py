"""`smm4h train`: one trial, written as a model folder."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from smm4h.console import say
from smm4h.data.splits import splits_from_files
from smm4h.errors import UserError, check_all
from smm4h.recipe_schema import Recipe
from smm4h.runs.folder import SUMMARY, finished_as
from smm4h.runs.packaging import decide, rule_for, write_model
from smm4h.runs.preflight import announce, training_checks
from smm4h.runs.summary import conclude, identity, summarise
from smm4h.scoring.manifest import MANIFEST
from smm4h.storage import locked, read_versioned, remove, write_json
from smm4h.training.corpus import Corpus
from smm4h.training.defaults import extras
from smm4h.training.lab import Lab
from smm4h.training.trial import Trial

WORK = ".training"


def _train(lab: Lab, trial: Trial) -> None:
    lab.run([trial])
    result = lab.results[trial.key]
    # With no rival to fall back on, a model that favours one class is still worth calibrating.
    if result.status == "collapsed":
        say("Before calibration it gave every validation post one class. It may need more epochs or more posts.")
        lab.restore_weights([trial.key])
        lab.results[trial.key] = replace(result, status="finished")
    lab.fill_pool(trial)


def train_one(recipe: Recipe, model: str, train: Path, valid: Path | None, out: Path) -> None:
    """Train a model into `out`, or go on with a training that was interrupted there."""
    read = partial(splits_from_files, train, valid, recipe.data, recipe.metric == "binary")
    splits = check_all([read, *training_checks([model], recipe)])[0]
    announce(splits)
    work = out / WORK
    lab = Lab(recipe, Corpus.of(splits, recipe.metric), work)
    trial = lab.trial(model)
    if recipe.extras:
        trial = trial.with_training(**extras(trial.candidate, trial.training))
    name = identity(lab, trial.key)
    if finished_as(out) == name:
        say(f"{out} already holds this model.")
        return conclude(read_versioned(out / SUMMARY), out, recipe)
    if out.is_file() or finished_as(out) or (not work.is_dir() and any(out.glob("*"))):
        raise UserError(f"{out} is already in use. Choose a new --out, or delete that one.")
    with locked(work, out):
        _train(lab, trial)
        decision = decide(lab, [trial.key], rule_for(recipe, "best"))
        members = lab.refit([trial.key]) if recipe.refit else [trial.key]
        remove(work / "model")
        write_model(lab, decision, members, False, work / "model")
        # The manifest goes last, so that a model that loads is a whole one.
        for path in sorted((work / "model").iterdir(), key=lambda path: path.name == MANIFEST):
            path.replace(out / path.name)
        # TensorBoard's logs, which would go with the rest of the work.
        for logs in work.glob("*/runs"):
            shutil.copytree(logs, out / "runs", dirs_exist_ok=True)
        summary = summarise(lab, splits, decision, name)
        write_json(out / SUMMARY, summary)
    remove(work)
    return conclude(summary, out, recipe)
