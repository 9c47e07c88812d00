"""Changing a preset's encoders to suit the posts' language and the hardware."""

from dataclasses import replace
from statistics import fmean
from typing import Any

import psutil

from smm4h.base.console import say
from smm4h.base.errors import UserError
from smm4h.base.pretrained import locate
from smm4h.models.languages import tokens_saved
from smm4h.recipe.loading import flattened
from smm4h.runs.request import Request

LEAST_MEMORY = 12 * 10**9
# With more text a large encoder takes two cores well over an hour. Fewer posts get more epochs, and take as long.
MOST_CHARACTERS, FEWEST_POSTS = 2_000_000, 3000


def suited(request: Request, texts: list[str]) -> Request:
    """Return the request with the candidates that suit these training posts and this machine."""
    return _with_larger(_for_language(request, texts), texts)


def _with_candidates(request: Request, names: list[str], unless_given: dict[str, Any]) -> Request:
    candidates = {"select.candidates": ",".join(dict.fromkeys(names))}
    return replace(request, settings=unless_given | dict(flattened(request.settings)) | candidates)


def _for_language(request: Request, texts: list[str]) -> Request:
    """Put multilingual encoders in the place of a preset's, if the posts call for them."""
    recipe = request.load()
    english = next((model.name for model in recipe.models()["select"] if model.family.pretrained), None)
    try:
        other = recipe.select.multilingual
        if not (english and other and (ratio := tokens_saved(english, other, texts))):
            return request
    except UserError:
        say(f"Could not check whether {other} suits these posts better than {english}.")
        return request
    say(f"These posts take {english} {ratio:.1f} times as many tokens as {other}, so the run uses that one instead.")
    models = [other if recipe.spec(name).family.pretrained else name for name in recipe.select.candidates]
    changes: dict[str, Any] = {"augment.forward": None, "augment.backward": None}
    changes |= {"scout.model": recipe.scout.multilingual} if recipe.scout.multilingual else {}
    return _with_candidates(request, models, changes)


def _can_afford(texts: list[str]) -> bool:
    from smm4h.base.devices import best_device, has_bf16

    characters = fmean(map(len, texts)) * max(len(texts), FEWEST_POSTS)
    return characters <= MOST_CHARACTERS and psutil.virtual_memory().total >= LEAST_MEMORY and has_bf16(best_device())


def _with_larger(request: Request, texts: list[str]) -> Request:
    """Add the larger encoder last, where it can be stopped after one fold but stops no other."""
    select = request.load().select
    if not (select.enabled and select.larger and select.larger not in select.candidates and _can_afford(texts)):
        return request
    say(f"This machine has bfloat16, so the run also trains {select.larger}. --set larger=null leaves it out.")
    try:
        locate(select.larger)
    except UserError as error:
        say(f"Going on without it. {error}")
        return request
    return _with_candidates(request, [*select.candidates, select.larger], {})
