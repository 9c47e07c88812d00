"""Telling the user of a setting that would change nothing: with an error, or a note where the docs call it ignored."""

import re
from collections.abc import Iterable
from functools import reduce
from typing import Any

from smm4h.base.console import say
from smm4h.base.errors import check_once, refuse
from smm4h.base.settings import validated
from smm4h.data.layout import Layout
from smm4h.models.families import FAMILIES
from smm4h.recipe.schema import Recipe
from smm4h.training.plan import STAGES

# The keys concerned, as a pattern; whether they are idle; and why.
Reason = tuple[str, object, str]
ONLY_IN_RUNS = (
    r"(augment|search|adapt|scout)\..*|select\.(cand.*|multi.*|larger|report_test|title)"
    r"|ensemble\.(enabled|method|pool.*|ask_all)|sample"
)


def _errors(recipe: Recipe, single: bool) -> list[Reason]:
    augment, models = recipe.augment, recipe.models()
    families = [spec.family for specs in models.values() for spec in specs]
    tuned = [spec for spec in models["select"] + models.get("search", []) if spec.family.uses_trainer]
    sections = {family.section for family in FAMILIES} - {family.section for family in families} - {None}
    method = recipe.ensemble.method if recipe.ensemble.enabled else "best"
    off = [stage for stage in STAGES[1:-1] if not getattr(recipe, stage).enabled]
    return [
        (ONLY_IN_RUNS, single, "`train` makes the one model that --model names. Use `smm4h run`"),
        (r"clean\..*", single, "`train` has no clean stage. Use --set cleaning=auto, a style's name or none"),
        *((rf"{stage}\.(?!enabled).*", True, f"that stage is off. Add --set {stage}=true") for stage in off),
        (r"select\.larger", not recipe.select.enabled, "the first candidate alone is trained. Add --set select=true"),
        (r"ensemble\.method", method != recipe.ensemble.method, "the best single model ships. Add --set ensemble=true"),
        (r"ensemble\.threshold", not recipe.calibrates(method), "it needs calibration. Add --set calibrate=true"),
        (r"ensemble\.pool", recipe.ensemble.pool == "search" not in models, "the search is off"),
        (r"training\.(freeze|lora_rank)", not any(family.pretrained for family in families), "no model is pretrained"),
        (r"(search|adapt)\..*", not tuned, "no candidate has training settings to tune"),
        (r"scout\..*", not (models.get("clean") or models.get("augment")), "no stage has an encoder and a scout.model"),
        *((rf"{section}\..*", True, "no candidate is of that family") for section in sections),
        (r"augment\.(paraph|forw|backw).*", "paraphrase" not in str(augment.options), "no option uses paraphrases"),
        (r"augment\.(forw|backw).*", augment.paraphrases, "augment.paraphrases takes the translators' place"),
        (r"augment\..*_prefix", not augment.forward, "there is no translator. Set augment.forward and backward"),
        (r"data\.dates", not recipe.data.time_column, "there is no time_column"),
        (r"push\.private", not recipe.push.repo_id, "nothing is pushed. Set push.repo_id"),
    ]


def _notes(recipe: Recipe, until: str) -> list[Reason]:
    training, models = recipe.training, [spec for specs in recipe.models().values() for spec in specs]
    later = "|".join(STAGES[STAGES.index(until) + 1 : -1])
    return [
        (r"training\..*|select\.seeds", not any(x.family.uses_trainer for x in models), "no model uses the Trainer"),
        (rf"({later})\..*|ensemble\.method", until != STAGES[-1], f"the run stops after {until}"),
        (r"training\.(num_train_epochs|fewest_epochs|step_limit)", training.max_steps > 0, "max_steps sets the length"),
        (r"data\.keep_overlap", (recipe.folds or 1) > 1, "repeats of a post share a fold"),
        (r"training\.fewest_epochs", training.num_train_epochs, "num_train_epochs is set"),
        (r"training\.warmup_steps", training.lr_scheduler_type == "constant", "the constant schedule has no warm-up"),
    ]


def _idle(keys: Iterable[str], reasons: list[Reason]) -> dict[str, str]:
    """Return the first reason that applies to each key."""
    return {key: why for key in keys for pattern, idle, why in reasons[::-1] if idle and re.fullmatch(pattern, key)}


def check_effects(recipe: Recipe, given: Iterable[str], inherited: Iterable[str], until: str | None) -> None:
    """Check the full keys of `--set`, and of a recipe's file, which serves many uses. `train` has no `until`."""

    def asks_for_work(key: str) -> bool:
        # To turn off what is not happening is to get what was asked for. `clean=false` in `train` is not that.
        value = reduce(getattr, key.split("."), recipe)
        return bool(value) or key in ("push.private", "search.prune") or (key.startswith("clean.") and not until)

    errors, given = _errors(recipe, single=not until), list(filter(asks_for_work, given))
    refuse(f"{key.removesuffix('.enabled')} has no effect: {why}." for key, why in _idle(given, errors).items())
    keys = [*given, *filter(asks_for_work, inherited)]
    for key, why in _idle(keys, errors + _notes(recipe, until or STAGES[-1])).items():
        say(f"Note: {key.removesuffix('.enabled')} is ignored, since {why}.")
    if "training.num_train_epochs" in given and "training.step_limit" not in given and recipe.training.step_limit:
        say(f"Note: the recipe stops each training at {recipe.training.step_limit} steps. step_limit=null lifts that.")


def reading_options(settings: dict[str, Any], ignored: Iterable[str]) -> dict[str, Any]:
    """Check the options of a command that only reads files, and to which those in `ignored` mean nothing."""
    check_once(key.removeprefix("data.") for key in settings)
    layout = validated(Layout, {key.removeprefix("data."): value for key, value in settings.items()})
    for key in sorted(layout.model_fields_set.intersection(ignored)):
        say(f"Note: {key} is ignored, since this command does not use it.")
    return layout.model_dump(exclude_unset=True)
