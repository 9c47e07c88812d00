"""Coming back to a finished run."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from smm4h.console import say
from smm4h.data.splits import open_splits
from smm4h.errors import UserError
from smm4h.recipe import bundled, validated, with_overrides
from smm4h.recipe_schema import Push, Recipe
from smm4h.runs.folder import RECORD, run_folder
from smm4h.runs.request import STAGES, Request
from smm4h.runs.shipping import Run, scored_by_trials, ship
from smm4h.storage import read_versioned
from smm4h.training.corpus import Corpus
from smm4h.training.ledger import Ledger


def reopen(folder: Path) -> Run:
    """Return a finished run from its folder alone, wherever that has been moved."""
    if not (folder / RECORD).is_file():
        raise UserError(f"{folder} is not a finished run. Give the folder that `smm4h run` named when it ended.")
    record, splits = read_versioned(folder / RECORD), open_splits(folder / "posts")
    recipe = validated(Recipe, record["recipe"])
    ledger = Ledger(recipe, Corpus.of(splits, recipe.metric), folder / "trials", scored_by_trials(recipe, splits))
    ledger.restore(record)
    return Run(folder, Request(**record["request"]), splits, ledger)


def choose_again(folder: Path, settings: dict[str, Any]) -> None:
    """Choose a finished run's ensemble anew, by its recipe's `ensemble` section as it now stands and `settings`."""
    run = reopen(folder)
    request, recipe = run.request, run.ledger.recipe
    at_hand = request.recipe in bundled("recipes") or Path(request.recipe).is_file()
    section = (request.load() if at_hand else recipe).ensemble.model_copy(update={"enabled": True})
    kept = recipe.model_copy(update={"ensemble": section, "refit": False, "push": Push()})
    wanted = with_overrides(kept.model_dump(), settings)
    if changed := sorted({key for key, value in wanted if value != getattr(kept, key)} - {"ensemble", "push"}):
        raise UserError(f"Changing {', '.join(changed)} takes training. Use `smm4h run` with the same --out.")
    if recipe.refit:
        say("A refit takes training, so these members have not seen the validation posts. `smm4h run` refits them.")
    run.ledger.recipe = wanted
    with run_folder(folder):
        ship(replace(run, request=replace(request, until=STAGES[-1], settings=request.settings | settings)))
