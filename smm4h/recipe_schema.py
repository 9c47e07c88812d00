"""Every key that a recipe can hold, with its default."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from smm4h.data.layout import Layout
from smm4h.models.backbones import Candidate
from smm4h.models.cnn_bigru.options import CnnBigruOptions
from smm4h.text.styles import find_style
from smm4h.training.settings import Names, Optimizer, Section, Training, listed
from smm4h.training.trial import Balance

SELECTED = "selected"
LARGEST_POOL = 60
Preset = Literal["quick", "cpu", "gpu", "paper"]
Stage = Literal["select", "clean", "augment", "search", "ensemble"]
Method = Literal["best", "all", "top-5", "power-set", "bagged-power-set", "greedy", "bagged-greedy"]
Augmentation = Literal["weights", "oversample", "paraphrase", "weights+paraphrase", "oversample+paraphrase"]


def _candidates(names: list[str]) -> list[str]:
    for name in names:
        Candidate.parse(name)
    return list(dict.fromkeys(names))


def _style(name: str) -> str:
    if name != "auto":
        find_style(name)
    return name


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= bounds[0] <= bounds[1]:
        raise ValueError("give [least, most], with neither below zero")
    return bounds


def _positive(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] == 0:
        raise ValueError("the least must be above zero")
    return bounds


Candidates = Annotated[Names, AfterValidator(_candidates), Field(min_length=1)]
StyleName = Annotated[str, AfterValidator(_style)]
Range = Annotated[tuple[float, float], AfterValidator(_ordered)]
PositiveRange = Annotated[Range, AfterValidator(_positive)]


class Select(Section):
    """Stage 1. Turned off, it trains the first candidate alone."""

    enabled: bool = True
    candidates: Candidates = ["sentence-transformers/all-MiniLM-L6-v2"]
    seeds: int = Field(default=1, ge=1, le=100)
    report_test: bool = False
    title: str = "Models (Table 5)"

    @property
    def entrants(self) -> list[str]:
        """The candidates that will be trained."""
        return self.candidates if self.enabled else self.candidates[:1]


class Clean(Section):
    """Stage 2."""

    enabled: bool = False
    style: StyleName = "auto"


class Augment(Section):
    """Stage 3. Paraphrases come from a file, or else from a pair of translators."""

    enabled: bool = False
    options: Annotated[list[Augmentation], BeforeValidator(listed)] = [
        "weights",
        "oversample",
        "paraphrase",
        "weights+paraphrase",
        "oversample+paraphrase",
    ]
    same_steps: bool = False
    paraphrases: str | None = None
    forward: str | None = None
    backward: str | None = None
    forward_prefix: str = ""
    backward_prefix: str = ""


class Space(Section):
    """Table 7 of Aji et al. With no range of learning rates, the search stays near each model's own."""

    models: Candidates = [SELECTED]
    batch_sizes: PositiveRange = (8, 32)
    learning_rates: PositiveRange | None = (1e-6, 1e-4)
    optimizers: Annotated[list[Optimizer], BeforeValidator(listed), Field(min_length=1)] = ["adamw", "adabelief"]
    epsilons: PositiveRange = (1e-16, 1e-8)
    weight_decays: Range = (0, 1e-2)


class Search(Space):
    """Stage 4."""

    enabled: bool = False
    trials: int = Field(default=20, ge=0, le=10_000)
    prune: bool = True


class Ensemble(Section):
    """Stage 5. Turned off, the best single model ships."""

    enabled: bool = True
    method: Method = "greedy"
    pool: Literal["all", "search"] = "all"
    pool_size: int = Field(default=10, ge=1, le=LARGEST_POOL)
    calibrate: bool | None = None
    threshold: bool = True


class Scout(Section):
    """A small encoder that compares cleaning and augmentation on a subsample, in place of the selected model."""

    model: str | None = None
    rows: int = Field(default=2000, ge=10)


class Push(Section):
    """Where to publish the model at the end of a run."""

    repo_id: str | None = None
    private: bool = True


class Recipe(Section):
    """A task and the way to train for it, with its preset and overrides applied."""

    name: str = "custom"
    sample: str | None = None
    metric: Literal["binary", "macro", "micro"] = "binary"
    judge: Literal["f1", "brier"] = "brier"
    cleaning: StyleName | None = None
    balance: Balance = "none"
    extras: bool = True
    refit: bool = False
    data: Layout = Layout()
    training: Training = Training()
    cnn_bigru: CnnBigruOptions = CnnBigruOptions()
    scout: Scout = Scout()
    select: Select = Select()
    clean: Clean = Clean()
    augment: Augment = Augment()
    search: Search = Search()
    ensemble: Ensemble = Ensemble()
    push: Push = Push()
