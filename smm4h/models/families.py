"""The kinds of model, and how a recipe names one. Higher layers go by a family's row, never by its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from smm4h.base.errors import UserError, hint
from smm4h.models.backbones import backbone
from smm4h.models.cnn_bigru.options import ABLATIONS

if TYPE_CHECKING:
    import numpy as np

    from smm4h.base.task import Scale


class Network(Protocol):
    """A model of any family, in memory."""

    def logits(self, texts: Sequence[str]) -> tuple["np.ndarray", int]:
        """Return (rows, classes) logits for cleaned posts, and the number of posts that were cut short."""

    def calibrate(self, scale: "Scale", bias: Sequence[float]) -> bool:
        """Make the logits `scale * logits + bias`, or return False and change nothing if its last layer has no bias."""

    def save(self, folder: Path) -> None:
        """Write what the family's `load` reads."""


@dataclass(frozen=True)
class Defaults:
    """What suits a model that goes through the Trainer. Few posts get more `epochs`, within that range."""

    learning_rate: float
    max_length: int
    batch_size: int
    epochs: tuple[int | None, int]
    layer_decay: float = 1
    patience: int = 0
    lora_rank: int = 0
    # The learning rate when lower layers are frozen, if it is another.
    frozen_rate: float | None = None
    # The settings of a single training: the work that it can afford, and the work that it does as well without.
    alone: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Family:
    """A kind of model. Its module is imported on first use, and has `load(folder, max_length, windows, mixed)`.

    With `uses_trainer` it also has `check(spec)`, `revision(spec)`, `defaults(spec, texts, max_length)` and
    `build(spec, task, style, max_length, dropout)`. Otherwise it has `fit(texts, outcomes, task)`.
    """

    module: str
    # Its `kind` in a manifest, and its file of weights.
    kind: str
    weights: str
    # What a recipe calls it, the words that may follow a colon there, and the recipe's section for its settings.
    name: str | None = None
    variants: dict[str, str] = field(default_factory=dict)
    section: str | None = None
    # The cleaning style that it needs, if it cannot read raw text.
    style: str | None = None
    uses_trainer: bool = False
    # It starts from a checkpoint, which a card credits, a scout can stand in for, and `compress` can export.
    pretrained: bool = False

    @property
    def code(self) -> Any:
        """Its module."""
        return import_module(f"smm4h.models.{self.module}")


PARTS = {name: name for name in ABLATIONS}
HEADS = {"B1": "default", "B2": "nonlinear", "B3": "bilstm", "B4": "bilstm-attention"}
_NEURAL: dict[str, Any] = {"kind": "transformers", "weights": "model.safetensors", "uses_trainer": True}
# Any name that no other row has is a Hub id or a folder, and so the first row's.
FAMILIES = (
    Family("encoders", **_NEURAL, variants=HEADS, pretrained=True),
    Family("cnn_bigru.build", **_NEURAL, name="attentive-cnn-bigru", variants=PARTS, section="cnn_bigru", style="pmi"),
    Family("linear", "linear", "linear.safetensors", name="linear"),
    Family("compressed", "compressed", "model.onnx"),
)
KINDS = {family.kind: family for family in reversed(FAMILIES)}


@dataclass(frozen=True)
class ModelSpec:
    """A model to train: its name, its head or ablation, and the settings of its family's section."""

    name: str
    variant: str | None = None
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "ModelSpec":
        """Read `name` or `name:variant`, as in `FacebookAI/roberta-base:B3` or `attentive-cnn-bigru:M2`."""
        match = re.fullmatch(r"(.+):([\w-]+)", text)
        if not match or Path(text).is_dir():
            return cls(text)
        name, variant = match.groups()
        variants = cls(name).family.variants
        if variant not in (known := {*variants, *variants.values()}):
            raise UserError(f"{name} has no variant {variant!r}. {hint(variant, known) if known else 'Leave it out.'}")
        return cls(name, variants.get(variant, variant))

    def __str__(self) -> str:
        return ":".join(filter(None, (self.public_name, self.variant)))

    @property
    def family(self) -> Family:
        """Its row."""
        return next((family for family in FAMILIES if family.name == self.name), FAMILIES[0])

    @property
    def public_name(self) -> str:
        """Its name with no local path in it."""
        return Path(self.name).name if Path(self.name).is_absolute() or Path(self.name).is_dir() else self.name

    def style(self, wanted: str | None, raw: bool = False) -> str:
        """Resolve a style's name or `auto`. With none, `raw` leaves the text as it is unless a model needs its own."""
        own = self.family.style or backbone(self.name).style
        if wanted is None and own == "plain":
            return "none" if raw else "fillers" if self.family.pretrained else own
        return own if wanted in (None, "auto") or (wanted == "none" and self.family.style) else wanted
