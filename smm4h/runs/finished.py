"""Coming back to a finished run: to choose its ensemble again, or to compress it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from smm4h.base.checksums import digest
from smm4h.base.console import say
from smm4h.base.errors import UserError, damaged, refuse
from smm4h.base.formats import read_stored
from smm4h.base.settings import validated
from smm4h.base.storage import standing
from smm4h.data.layout import Layout
from smm4h.data.reading import stream_posts
from smm4h.data.splits import SAVED, open_splits
from smm4h.distillation.settings import Compression
from smm4h.hub.settings import Push
from smm4h.recipe.effects import check_effects
from smm4h.recipe.loading import bundled, flattened, given_keys, with_overrides
from smm4h.recipe.schema import Recipe
from smm4h.runs.folder import RECORD, run_folder
from smm4h.runs.request import Request
from smm4h.runs.shipping import Run, ship
from smm4h.scoring.files import layout_for
from smm4h.scoring.loading import load
from smm4h.training.plan import STAGES


def _record(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).is_file():
        raise UserError(f"{folder} is not a finished run. Give the folder that `smm4h run` named when it ended.")
    record, posts = read_stored(folder / RECORD), standing(folder / "posts") / SAVED
    if not posts.is_file() or record["posts"] not in (None, digest(posts)):
        raise damaged(posts)
    return record | {"splits": open_splits(posts.parent), "recipe": validated(Recipe, record["recipe"])}


def reopen(folder: Path, settings: dict[str, Any]) -> Run:
    """Return a finished run, wherever it has been moved, with its recipe's `ensemble` as that now stands."""
    record, given = _record(folder), given_keys(settings)
    request, recipe = Request(**record["request"]), record["recipe"]
    at_hand = request.recipe in bundled("recipes") or Path(request.recipe).is_file()
    section = (request.load() if at_hand else recipe).ensemble.model_copy(update={"enabled": True})
    kept = recipe.model_copy(update={"ensemble": section, "refit": False, "push": Push()})
    wanted = with_overrides(kept.model_dump(), settings)
    if changed := sorted({key for key, value in wanted if value != getattr(kept, key)} - {"ensemble", "push"}):
        raise UserError(f"Changing {', '.join(changed)} takes training. Use `smm4h run` with the same --out.")
    check_effects(wanted, given, [], STAGES[-1])
    if recipe.refit:
        say("A refit takes training, so these members are the ones that were compared. `smm4h run` refits them.")
    request = replace(request, until=STAGES[-1], settings=dict(flattened(request.settings) + flattened(settings)))
    run = Run.of(folder, request, wanted, record["splits"])
    run.board.restore(record)
    return run


def choose_again(folder: Path, settings: dict[str, Any]) -> None:
    """Choose a finished run's ensemble anew, without training."""
    run = reopen(folder, settings)
    with run_folder(folder):
        ship(run)


def compress_run(folder: Path, out: Path, unlabelled: Path | None, settings: dict[str, Any]) -> dict[str, Any]:
    """Compress a run's model into `out`, and return how the two compare."""
    own = {key.removeprefix("data.").removeprefix("training."): value for key, value in settings.items()}
    reading = {key: own.pop(key) for key in Layout.model_fields if key in own}
    wanted = validated(Compression, own)
    idle = dict.fromkeys(() if unlabelled else reading, "there is no --unlabelled file to read")
    idle |= dict.fromkeys(own.keys() & {"patience", "fewest_epochs"}, "a student trains for num_train_epochs")
    refuse(f"{key} has no effect: {why}." for key, why in idle.items())
    record, teacher = _record(folder), load(folder)
    texts = record["splits"].unlabelled.texts if record["splits"].unlabelled else []
    if unlabelled:
        texts = (row.text for row in stream_posts(unlabelled, layout_for(unlabelled, teacher.manifest, reading)))
    seen_all = record["recipe"].refit or bool(record["splits"].folds)
    from smm4h.distillation.compress import compress

    return compress(teacher, record["splits"], texts, wanted, seen_all, out)
