"""Checking the data and every model before any training, so that all that is wrong is named at once."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from smm4h.console import say
from smm4h.data.files import find_entry
from smm4h.data.splits import Splits, load_splits, sample_folder
from smm4h.errors import Check, UserError, check_all
from smm4h.hub.transfer import check_push
from smm4h.models.backbones import CNN_BIGRU, Candidate
from smm4h.models.sources import locate
from smm4h.recipe_schema import SELECTED, Recipe
from smm4h.runs.request import Request
from smm4h.text.paraphrase import Paraphrases, back_translate, paraphrases_from_file


def _check_model(name: str, recipe: Recipe) -> None:
    candidate = Candidate.parse(name)
    if candidate.is_encoder:
        locate(candidate.name)
        from smm4h.models.encoders import check_encoder

        check_encoder(candidate.name)
    elif candidate.name == CNN_BIGRU:
        from smm4h.models.cnn_bigru.build import check_vectors

        check_vectors(recipe.cnn_bigru)


def _check_trackers(names: list[str]) -> None:
    from transformers.integrations import get_reporting_integration_callbacks

    try:
        for callback in get_reporting_integration_callbacks(names):
            callback()
    except (ValueError, RuntimeError, ImportError) as error:
        raise UserError(f"report_to: {error}") from error


def training_checks(names: Iterable[str], recipe: Recipe) -> list[Check]:
    """Return the checks for training these candidates, and for the trackers and the push that the recipe asks for."""
    checks: list[Check] = [partial(_check_model, name, recipe) for name in dict.fromkeys(names)]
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
    names, augment = list(recipe.select.entrants), recipe.augment
    if recipe.scout.model and (request.reaches("clean", recipe) or request.reaches("augment", recipe)):
        names.append(recipe.scout.model)
    if request.reaches("search", recipe):
        names += [name for name in recipe.search.models if name != SELECTED]
    checks = training_checks(names, recipe)
    if _paraphrases(request, recipe) and augment.paraphrases:
        checks.append(partial(_check_file, augment.paraphrases))
    elif _paraphrases(request, recipe) and (augment.forward or augment.backward):
        checks += [partial(_check_translator, name) for name in (augment.forward, augment.backward)]
    read = partial(load_splits, _data_folder(request, recipe), recipe.data, recipe.metric == "binary")
    return check_all([read, *checks])[0]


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
