"""A trial: the frozen description of one training, and what came of it."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from smm4h.models.backbones import Candidate
from smm4h.storage import fingerprint
from smm4h.training.settings import Training

Balance = Literal["none", "weights", "oversample"]
# Settings that cannot change a result, or that others already reflect.
UNIMPORTANT = {
    "report_to",
    "logging_steps",
    "per_device_eval_batch_size",
    "per_device_train_batch_size",
    "fewest_epochs",
}
OUT_OF_MEMORY = "ran out of memory"


@dataclass(frozen=True)
class Trial:
    """Everything that decides a training's result. Its hash names its folder."""

    data: str
    candidate: Candidate
    revision: str
    training: Training
    # Over all processes, so that a trial means the same on any machine.
    batch_size: int
    cleaning: str = "none"
    balance: Balance = "none"
    paraphrases: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    # A scout compares options cheaply, on this many rows. It never joins the pool.
    scout_rows: int | None = None
    # Whether rows added by augmentation take the place of repeats, leaving the number of steps as it was.
    same_steps: bool = False
    refit: bool = False

    def describe(self) -> dict[str, Any]:
        """Return the trial as JSON values, less the settings that cannot change its result."""
        return asdict(self) | {"training": self.training.model_dump(exclude=UNIMPORTANT)}

    @cached_property
    def key(self) -> str:
        """The name of its folder."""
        return fingerprint(self.describe())

    @property
    def model(self) -> str:
        """Its model as tables show it."""
        return ":".join(filter(None, (self.candidate.public_name, self.candidate.variant)))

    @property
    def augmentation(self) -> str:
        """Its augmentation as recipes name it."""
        parts = [self.balance] * (self.balance != "none") + ["paraphrase"] * bool(self.paraphrases)
        return "+".join(parts) or "none"

    @property
    def summary(self) -> str:
        """A line that tells it from its rivals."""
        text = "raw text" if self.cleaning == "none" else f"{self.cleaning} cleaning"
        notes = [text, self.augmentation, "scout" * bool(self.scout_rows), "refit" * self.refit]
        return f"{self.model.split('/')[-1]} ({', '.join(note for note in notes if note not in ('', 'none'))})"

    def with_training(self, **settings: Any) -> "Trial":
        """Return the same trial with other training settings."""
        return replace(self, training=Training(**self.training.model_dump() | settings))


@dataclass(frozen=True)
class Result:
    """How a trial ended. `curve` holds its validation loss at each of the search's rungs."""

    status: Literal["finished", "collapsed", "stopped", "failed"]
    scores: dict[str, float] = field(default_factory=dict)
    curve: list[float] = field(default_factory=list)
    rows: int = 0
    steps: int = 0
    epochs: float = 0.0
    seconds: float = 0.0
    truncated: int = 0
    reason: str = ""

    @property
    def finished(self) -> bool:
        """Whether it gave a usable model."""
        return self.status == "finished"
