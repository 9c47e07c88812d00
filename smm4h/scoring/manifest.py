"""`smm4h.json`: what a saved model needs beside its weights. It holds no post, post id or local path."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, model_validator

from smm4h.errors import UserError
from smm4h.storage import FORMAT_VERSION, read_versioned, write_json

MANIFEST = "smm4h.json"


class Member(BaseModel):
    """A model in a subfolder of an ensemble, and its share of the mean of probabilities."""

    folder: str
    weight: float = Field(ge=0, allow_inf_nan=False)


class Manifest(BaseModel):
    """The description of a saved model of any kind."""

    format_version: int = FORMAT_VERSION
    kind: Literal["transformers", "linear", "ensemble", "compressed"]
    labels: list[str]
    metric: Literal["binary", "macro", "micro"]
    positive: str | None = None
    cleaning: str = "none"
    max_length: int | None = None
    base_models: list[str] = []
    members: list[Member] = []
    # An ensemble answers softmax(scale * log(mean) + bias). A single model has its calibration in its last layer.
    scale: float = 1.0
    bias: list[float] | None = None
    # Counts on rows that the model was not chosen on, true class by predicted class, for correcting class shares.
    confusion: list[list[float]] | None = None
    layout: dict[str, Any] = {}
    task: str = "custom"
    sample: bool = False
    scores: dict[str, dict[str, float]] = {}
    # A compressed model takes its screen's answer for a post when the screen is at least this sure. None: no screen.
    screen_confidence: float | None = None

    @model_validator(mode="after")
    def _check_parts_agree(self) -> "Manifest":
        classes = len(self.labels)
        sizes = {len(row) for row in [self.bias, self.confusion, *(self.confusion or [])] if row is not None}
        if classes < 2 or len(set(self.labels)) < classes or sizes - {classes}:
            raise ValueError("labels must be two or more distinct names, and bias and confusion must match them")
        if self.positive is not None and self.positive not in self.labels:
            raise ValueError("positive must be one of the labels")
        return self

    def save(self, folder: Path) -> None:
        """Write the manifest into a model's folder."""
        write_json(folder / MANIFEST, self.model_dump())

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """Read the manifest of a model's folder."""
        try:
            return cls(**read_versioned(folder / MANIFEST))
        except FileNotFoundError as error:
            raise UserError(f"{folder / MANIFEST} is missing. Restore it, or save the model again.") from error
        except ValidationError as error:
            raise UserError(f"{folder / MANIFEST} is damaged. Restore it, or save the model again.") from error
