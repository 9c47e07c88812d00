"""A candidate is one choice of settings. A trial is one training of it, named by its hash."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from smm4h.base.checksums import fingerprint
from smm4h.base.task import Task
from smm4h.models.families import ModelSpec
from smm4h.models.windows import Windows
from smm4h.training.plan import Balance
from smm4h.training.settings import Training

# Raise this whenever the same trial would train to other weights, so that no stale one is reused. A test watches it.
BEHAVIOUR = 3
OUT_OF_MEMORY = "ran out of memory"


@dataclass(frozen=True)
class Adaptation:
    """How a candidate learns from unlabelled posts: from masked words, or from the answers of some entries."""

    # The fingerprint of the corpus's unlabelled posts, and the passes over them.
    posts: str
    epochs: float
    teachers: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "pseudo-labels" if self.teachers else "masked-words"


@dataclass(frozen=True)
class Candidate:
    """A model and all its settings. With a trial for each fold, it has a probability for every held-out post."""

    model: ModelSpec
    revision: str
    training: Training
    # Over all processes, so that it means the same on any machine.
    batch_size: int
    cleaning: str = "none"
    balance: Balance = "none"
    paraphrases: str | None = None
    # A scout compares options cheaply, on this many rows. It never joins the pool.
    scout_rows: int | None = None
    # Whether rows added by augmentation take the place of repeats, leaving the number of steps as it was.
    same_steps: bool = False
    adaptation: Adaptation | None = None

    def describe(self) -> dict[str, Any]:
        """Return it as JSON values, less the settings that cannot change a result."""
        return asdict(self) | {"training": self.training.hashed()}

    @property
    def augmentation(self) -> str:
        """Its augmentation as recipes name it."""
        parts = [self.balance] * (self.balance != "none") + ["paraphrase"] * bool(self.paraphrases)
        return "+".join(parts) or "none"

    @property
    def mixed_precision(self) -> bool:
        """Whether its models score in 16 bits where the hardware has them."""
        return self.model.family.pretrained and self.training.bf16 is not False

    def windows(self, task: Task) -> Windows | None:
        """How it reads a long post."""
        return Windows(self.training.post_length, task) if self.training.post_length else None

    def __str__(self) -> str:
        text = "raw text" if self.cleaning == "none" else f"{self.cleaning} cleaning"
        notes = [text, self.augmentation, str(self.adaptation or ""), "scout" * bool(self.scout_rows)]
        return f"{str(self.model).split('/')[-1]} ({', '.join(note for note in notes if note not in ('', 'none'))})"

    def with_training(self, **settings: Any) -> "Candidate":
        """Return the same candidate with other training settings."""
        return replace(self, training=self.training.but(**settings))


@dataclass(frozen=True)
class Trial:
    """Everything that decides a training's result. With no fold, it learns from every labelled post."""

    candidate: Candidate
    # A fingerprint of the posts as the model reads them, with their classes and folds.
    data: str
    fold: int | None
    behaviour: int = field(default_factory=lambda: BEHAVIOUR)

    def describe(self) -> dict[str, Any]:
        """Return it as JSON values."""
        return self.candidate.describe() | {"data": self.data, "fold": self.fold, "behaviour": self.behaviour}

    @cached_property
    def key(self) -> str:
        """The name of its folder."""
        return fingerprint(self.describe())


@dataclass(frozen=True)
class Result:
    """How a trial ended. `curve` holds its Brier score at each point where a search may prune it."""

    status: Literal["finished", "stopped", "failed"]
    scores: dict[str, float] = field(default_factory=dict)
    curve: list[float] = field(default_factory=list)
    rows: int = 0
    steps: int = 0
    epochs: float = 0.0
    seconds: float = 0.0
    windowed: int = 0
    truncated: int = 0
    reason: str = ""

    @property
    def finished(self) -> bool:
        """Whether it gave a model."""
        return self.status == "finished"
