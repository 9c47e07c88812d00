"""`smm4h.json`: what a saved model needs beside its weights. It holds no post, post id or local path."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError, model_validator

from smm4h.base.checksums import digest
from smm4h.base.errors import damaged
from smm4h.base.formats import read_stored, write_stored
from smm4h.base.settings import Metric
from smm4h.base.task import Scale, Task
from smm4h.models.families import KINDS
from smm4h.models.files import MANIFEST, TOKENIZER, WEIGHTS
from smm4h.models.windows import Windows
from smm4h.selection.decision import Decision
from smm4h.selection.operating_points import Curve

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Member(BaseModel):
    """A model in a subfolder of an ensemble, and its share of the mean of probabilities."""

    folder: str
    weight: float = Field(ge=0, allow_inf_nan=False)


class Screen(BaseModel):
    """A quicker model in a subfolder of a compressed one, and how sure it must be for its answer to stand."""

    folder: str
    confidence: float


class Manifest(BaseModel):
    """The description of a saved model of any kind. docs/scoring.md explains each field."""

    kind: str
    labels: list[str]
    metric: Metric
    positive: str | None = None
    multi_label: bool = False
    cleaning: str = "none"
    max_length: int | None = None
    post_length: int | None = None
    mixed_precision: bool = False
    base_models: list[str] = []
    members: list[Member] = []
    doubt: float | None = Field(None, ge=0, allow_inf_nan=False)
    scale: Scale = 1.0
    bias: list[float] | None = None
    offsets: list[float] | None = None
    curves: dict[str, Curve] = {}
    from_sheet: bool = False
    layout: dict[str, Any] = {}
    task: str = "custom"
    sample: bool = False
    scores: dict[str, dict[str, float]] = {}
    screens: list[Screen] = []
    files: dict[str, str] = {}
    id: str | None = None

    @model_validator(mode="after")
    def _check_parts_agree(self) -> "Manifest":
        classes = len(self.labels)
        rows = [self.bias, self.offsets, self.scale if isinstance(self.scale, tuple) else None]
        if classes < 2 or len(set(self.labels)) < classes or {len(row) for row in rows if row is not None} - {classes}:
            raise ValueError("labels must be two or more distinct names, and the arrays must match them")
        if self.positive not in (None, *self.labels) or self.kind not in (["ensemble"] if self.members else KINDS):
            raise ValueError("positive must be one of the labels, and kind one of the families'")
        return self

    @property
    def decision(self) -> Decision:
        """What turns the answers of the members, or of a single model, into probabilities and labels."""
        weights, zeros = tuple(member.weight for member in self.members) or (1.0,), [0.0] * len(self.labels)
        task = Task.of(self.labels, self.metric, self.positive, self.multi_label)
        bias, offsets = tuple(self.bias or zeros), tuple(self.offsets or zeros)
        return Decision(task, weights, self.scale, bias, offsets, doubt=self.doubt)

    @property
    def windows(self) -> Windows | None:
        """How a long post is read. With none, it is cut at `max_length`."""
        return Windows(self.post_length, self.decision.task) if self.post_length else None

    def but(self, **changes: Any) -> "Manifest":
        """Return a copy with other values."""
        return self.model_copy(update=changes)

    def save(self, folder: Path) -> None:
        """Write the manifest into a model's folder, with the checksums of the weights and vocabulary there."""
        files = {name: digest(folder / name) for name in (*WEIGHTS, *TOKENIZER) if (folder / name).is_file()}
        write_stored(folder / MANIFEST, self.but(files=files).model_dump())

    def verify(self, folder: Path) -> None:
        """Refuse a folder whose files are not those that were saved."""
        for name in {*WEIGHTS, *TOKENIZER} & self.files.keys():
            if not (folder / name).is_file() or digest(folder / name) != self.files[name]:
                raise damaged(folder / name)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """Read the manifest of a model's folder."""
        try:
            return cls(**read_stored(folder / MANIFEST))
        except ValidationError as error:
            raise damaged(folder / MANIFEST) from error
