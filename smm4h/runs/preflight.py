"""Checking the data and every model before any training, so that all that is wrong is named at once."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from pathlib import Path

from smm4h.base.console import say
from smm4h.base.errors import Check, UserError, check_all
from smm4h.base.pretrained import locate
from smm4h.data.assembly import Needs, Splits
from smm4h.data.dates import choose_reading, read_time
from smm4h.data.files import find_entry
from smm4h.data.paraphrases import paraphrases_from_file
from smm4h.data.splits import load_splits, sample_folder
from smm4h.hub.transfer import check_push
from smm4h.models.families import ModelSpec
from smm4h.models.languages import check_readable
from smm4h.recipe.loading import given_keys
from smm4h.recipe.schema import Recipe
from smm4h.runs.request import Request
from smm4h.runs.suiting import suited
from smm4h.text.paraphrase import Paraphrases, back_translate
from smm4h.training.plan import STAGES


def _check_trackers(names: list[str]) -> None:
    from transformers.integrations import get_reporting_integration_callbacks

    try:
        for callback in get_reporting_integration_callbacks(names):
            callback()
    except (ValueError, RuntimeError, ImportError) as error:
        raise UserError(f"report_to: {error}") from error


def training_checks(models: Iterable[ModelSpec], recipe: Recipe, read: list[Splits]) -> list[Check]:
    """Return the checks for training these models on the posts, if they were `read`, and for trackers and a push."""
    distinct = {model.name: model for model in models if model.family.uses_trainer}.values()
    checks: list[Check] = [partial(model.family.code.check, model) for model in distinct]
    encoders = [model.name for model in distinct if model.family.pretrained]
    checks += [partial(check_readable, name, splits.train.texts) for splits in read for name in encoders]
    if recipe.training.report_to:
        checks.append(partial(_check_trackers, recipe.training.report_to))
    if recipe.push.repo_id:
        checks.append(partial(check_push, recipe.push.repo_id, recipe.push.private))
    return checks


def _data_folder(request: Request, recipe: Recipe) -> Path:
    return Path(request.data) if request.data else sample_folder(recipe.sample or "")


def _paraphrases(request: Request, recipe: Recipe) -> bool:
    return request.reaches("augment", recipe) and any("paraphrase" in option for option in recipe.augment.options)


def _check_translator(name: str | None) -> None:
    if name is None:
        raise UserError("Back-translation needs both augment.forward and augment.backward.")
    locate(name)


def _check_file(name: str) -> None:
    if not Path(name).is_file():
        raise UserError(f"augment.paraphrases: there is no file {name}.")


def _run_checks(request: Request, read: list[Splits]) -> list[Check]:
    recipe, reached = request.load(), STAGES[: STAGES.index(request.until) + 1]
    checks = training_checks([model for stage in reached for model in recipe.models().get(stage, [])], recipe, read)
    augment = recipe.augment
    if _paraphrases(request, recipe) and augment.paraphrases:
        checks.append(partial(_check_file, augment.paraphrases))
    elif _paraphrases(request, recipe) and (augment.forward or augment.backward):
        checks += [partial(_check_translator, name) for name in (augment.forward, augment.backward)]
    return checks


def read_and_check(read: Callable[[], Splits], checks: Callable[[list[Splits]], list[Check]]) -> Splits:
    """Read the posts, then run the checks, which get them if they could be read. All that is wrong is one error."""
    found: list[Splits] = []
    check_all([lambda: found.append(read()), lambda: check_all(checks(found))])
    return found[0]


def run_needs(recipe: Recipe) -> Needs:
    """Return what a run asks of its posts."""
    return Needs(recipe.metric == "binary", recipe.folds or 1, recipe.folds or 1)


def preflight(request: Request) -> tuple[Request, Splits]:
    """Return the request as it suits the posts, and the posts, once all that the run needs is known to be sound."""
    recipe = request.load()

    def read() -> Splits:
        nonlocal request
        splits = load_splits(_data_folder(request, recipe), recipe.data, run_needs(recipe))
        read_times(splits, recipe)
        if recipe.adapt.enabled and not splits.unlabelled and "adapt.enabled" in given_keys(request.settings):
            raise UserError("adapt has no effect: the data folder has no file named unlabelled.")
        labelled = splits.test and any(splits.test.labels)
        if recipe.select.report_test and not labelled and "select.report_test" in given_keys(request.settings):
            raise UserError("select.report_test has no effect: there is no labelled test file.")
        request = suited(request, splits.train.texts)
        return splits

    splits = read_and_check(read, lambda found: _run_checks(request, found))
    return request, splits


def find_paraphrases(request: Request, recipe: Recipe, splits: Splits) -> Paraphrases:
    """Return paraphrases of the training posts: from the file named, the translators, or the data folder's file."""
    augment, data = recipe.augment, _data_folder(request, recipe)
    if not _paraphrases(request, recipe):
        return Paraphrases()
    if augment.forward and augment.backward and not augment.paraphrases:
        say("Back-translating the training posts")
        prefixes = augment.forward_prefix, augment.backward_prefix
        return back_translate(splits.learnt.texts, augment.forward, augment.backward, *prefixes)
    file = augment.paraphrases or (data.is_dir() and find_entry(data, "paraphrases"))
    return paraphrases_from_file(Path(file), splits.learnt) if file else Paraphrases()


def read_times(splits: Splits, recipe: Recipe) -> list[datetime | None]:
    """Return when each labelled post was written, or nothing if the recipe names no column of times."""
    if (column := recipe.data.time_column) in (None, "none"):
        return []
    readings = list(map(read_time, (splits.train + splits.valid).cells("time")))
    chosen = choose_reading(readings, recipe.data.dates, f"the column {column!r}")
    times = [each[chosen] for each in readings]
    if len(set(times) - {None}) < 2 or 2 * times.count(None) > len(times):
        raise UserError(
            f"time_column: most cells of {column!r} are no dates, or all are the same. Name another column."
        )
    return times


def announce(splits: Splits) -> None:
    """Say what was read, and what the audit found."""
    parts = {"training": splits.train, "validation": splits.valid, "test": splits.test}
    say("Posts: " + ", ".join(f"{len(posts):,} {name}" for name, posts in parts.items() if posts))
    for note in splits.notes:
        say(f"  {note}")
