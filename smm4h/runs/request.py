"""What a user asked a run to do."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from smm4h.base.cluster import cluster_has_gpus
from smm4h.base.errors import UserError, hint
from smm4h.recipe.effects import check_effects
from smm4h.recipe.loading import given_keys, load_recipe, own_keys
from smm4h.recipe.schema import Recipe
from smm4h.training.plan import STAGES


@dataclass(frozen=True)
class Request:
    """The arguments of `smm4h run`, with the preset settled."""

    recipe: str
    preset: str
    data: str | None = None
    until: str = STAGES[-1]
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def checked(
        cls,
        recipe: str,
        preset: str | None,
        data: str | None,
        until: str | None,
        settings: dict,
        ray: str | None = None,
    ) -> "Request":
        """Check the recipe, then choose a preset if none was named. Only that step can need torch."""
        if until and until not in STAGES:
            raise UserError(f"There is no stage {until!r}. {hint(until, STAGES)}")
        given = given_keys(settings)
        if not load_recipe(recipe, preset or ("cpu" if data else "quick"), settings).sample and not data:
            raise UserError(f"The recipe {recipe} has no sample. Give it a folder of posts with --data.")
        if data and "sample" in given:
            raise UserError("sample has no effect: the run reads --data.")
        if data and not preset and ray not in (None, "local"):
            preset = "gpu" if cluster_has_gpus(str(ray)) else "cpu"
        elif data and not preset:
            from smm4h.base.devices import best_device

            preset = "gpu" if best_device() == "cuda" else "cpu"
        request = cls(recipe, preset or "quick", data, until or STAGES[-1], settings)
        check_effects(request.load(), given, own_keys(recipe, request.preset), request.until)
        return request

    def load(self) -> Recipe:
        """Return the recipe with the preset and the settings applied."""
        return load_recipe(self.recipe, self.preset, self.settings)

    def reaches(self, stage: str, recipe: Recipe) -> bool:
        """Whether the run will go through a stage."""
        return STAGES.index(stage) <= STAGES.index(self.until) and getattr(recipe, stage).enabled

    @property
    def command(self) -> str:
        """The command that repeats the run."""
        words = ["smm4h", "run", self.recipe, "--preset", self.preset, *(["--data", self.data] if self.data else [])]
        words += ["--until", self.until] if self.until != STAGES[-1] else []
        for key, value in self.settings.items():
            words += ["--set", f"{key}={'null' if value is None else value}"]
        return shlex.join(words)


def single_recipe(model: str, settings: dict[str, Any]) -> Recipe:
    """Return the recipe of `smm4h train`: a select stage with one model."""
    given = given_keys(settings)
    recipe = load_recipe(None, None, {"ensemble.enabled": False} | settings | {"select.candidates": [model]})
    check_effects(recipe, given, [], until=None)
    return recipe
