"""`smm4h.json`: what a saved model needs beside its weights. It holds no post, post id or local path."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from smm4h.errors import UserError
from smm4h.storage import FORMAT_VERSION, read_versioned, write_json

MANIFEST = "smm4h.json"


class Member(BaseModel):
    """A model in a subfolder of an ensemble, and its share of the mean of probabilities."""

    folder: str
    weight: float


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

    def save(self, folder: Path) -> None:
        """Write the manifest into a model's folder."""
        write_json(folder / MANIFEST, self.model_dump())

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """Read the manifest of a model's folder."""
        try:
            return cls(**read_versioned(folder / MANIFEST))
        except ValidationError as error:
            raise UserError(f"{folder / MANIFEST} is damaged. Restore it, or save the model again.") from error
