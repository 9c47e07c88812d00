"""What a user asked a run to do."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from smm4h.errors import UserError, suggest
from smm4h.recipe import load_recipe
from smm4h.recipe_schema import Recipe, Stage

STAGES: tuple[Stage, ...] = get_args(Stage)


@dataclass(frozen=True)
class Request:
    """The arguments of `smm4h run`, with the preset settled."""

    recipe: str
    preset: str
    data: str | None = None
    until: str = STAGES[-1]
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def checked(cls, recipe: str, preset: str | None, data: str | None, until: str | None, settings: dict) -> "Request":
        """Check the recipe, then choose a preset if none was named. Only that last step can need torch."""
        if until and until not in STAGES:
            raise UserError(f"There is no stage {until!r}. {suggest(until, STAGES)}")
        if not load_recipe(recipe, preset or ("cpu" if data else "quick"), settings).sample and not data:
            raise UserError(f"The recipe {recipe} has no sample. Give it a folder of posts with --data.")
        if data and not preset:
            import torch

            preset = "gpu" if torch.cuda.is_available() else "cpu"
        return cls(recipe, preset or "quick", data, until or STAGES[-1], settings)

    def load(self) -> Recipe:
        """Return the recipe with the preset and the settings applied."""
        return load_recipe(self.recipe, self.preset, self.settings)

    def reaches(self, stage: Stage, recipe: Recipe) -> bool:
        """Whether the run will go through a stage."""
        return STAGES.index(stage) <= STAGES.index(self.until) and getattr(recipe, stage).enabled

    @property
    def data_name(self) -> str:
        """A short name for the data."""
        return Path(self.data).resolve().stem if self.data else "sample"

    @property
    def command(self) -> str:
        """The command that repeats the run."""
        words = ["smm4h", "run", self.recipe, "--preset", self.preset, *(["--data", self.data] if self.data else [])]
        words += ["--until", self.until] if self.until != STAGES[-1] else []
        for key, value in self.settings.items():
            words += ["--set", f"{key}={'null' if value is None else value}"]
        return shlex.join(words)
