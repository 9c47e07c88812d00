"""Checking the data and every model before any training, so that all that is wrong is named at once."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from smm4h.base.console import say
from smm4h.base.errors import Check, UserError, check_all
from smm4h.base.pretrained import locate
from smm4h.data.files import find_entry
from smm4h.data.paraphrases import paraphrases_from_file
from smm4h.data.splits import Splits, load_splits, sample_folder
from smm4h.hub.transfer import check_push
from smm4h.models.families import ModelSpec
from smm4h.recipe.loading import given_keys
from smm4h.recipe.schema import Recipe
from smm4h.runs.request import Request
from smm4h.text.paraphrase import Paraphrases, back_translate
from smm4h.training.plan import STAGES


def _check_trackers(names: list[str]) -> None:
    from transformers.integrations import get_reporting_integration_callbacks

    try:
        for callback in get_reporting_integration_callbacks(names):
            callback()
    except (ValueError, RuntimeError, ImportError) as error:
        raise UserError(f"report_to: {error}") from error


def training_checks(models: Iterable[ModelSpec], recipe: Recipe) -> list[Check]:
    """Return the checks for training these models, and for the trackers and the push that the recipe asks for."""
    distinct = {model.name: model for model in models if model.family.uses_trainer}
    checks: list[Check] = [partial(model.family.code.check, model) for model in distinct.values()]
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


def preflight(request: Request, recipe: Recipe) -> Splits:
    """Return the run's posts, once they and everything else that it needs are known to be sound."""
    reached = STAGES[: STAGES.index(request.until) + 1]
    models = [model for stage in reached for model in recipe.models().get(stage, [])]
    checks, augment = training_checks(models, recipe), recipe.augment
    if _paraphrases(request, recipe) and augment.paraphrases:
        checks.append(partial(_check_file, augment.paraphrases))
    elif _paraphrases(request, recipe) and (augment.forward or augment.backward):
        checks += [partial(_check_translator, name) for name in (augment.forward, augment.backward)]
    read = partial(load_splits, _data_folder(request, recipe), recipe.data, recipe.metric == "binary")
    splits = check_all([read, *checks])[0]
    labelled = splits.test and any(splits.test.labels)
    if recipe.select.report_test and not labelled and "select.report_test" in given_keys(request.settings):
        raise UserError("select.report_test has no effect: there is no labelled test file.")
    return splits


def find_paraphrases(request: Request, recipe: Recipe, splits: Splits) -> Paraphrases:
    """Return paraphrases of the training posts: from the file named, the translators, or the data folder's file."""
    augment, data = recipe.augment, _data_folder(request, recipe)
    if not _paraphrases(request, recipe):
        return Paraphrases()
    if augment.forward and augment.backward and not augment.paraphrases:
        say("Back-translating the training posts")
        prefixes = augment.forward_prefix, augment.backward_prefix
        return back_translate(splits.train.texts, augment.forward, augment.backward, *prefixes)
    file = augment.paraphrases or (data.is_dir() and find_entry(data, "paraphrases"))
    return paraphrases_from_file(Path(file), splits.train) if file else Paraphrases()


def announce(splits: Splits) -> None:
    """Say what was read, and what the audit found."""
    parts = {"training": splits.train, "validation": splits.valid, "test": splits.test}
    say("Posts: " + ", ".join(f"{len(posts):,} {name}" for name, posts in parts.items() if posts))
    for note in splits.notes:
        say(f"  {note}")
