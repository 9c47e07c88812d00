"""The settings of the stages, and the plan that holds them in order. It imports nothing heavy."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from smm4h.base.settings import LISTED, Names, Section, setting
from smm4h.models.cnn_bigru.options import CnnBigruOptions
from smm4h.models.families import ModelSpec
from smm4h.selection.settings import Ensemble, Judge
from smm4h.text.styles import find_style
from smm4h.training.settings import Optimizer, Training

SELECTED = "selected"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
Balance = Literal["none", "weights", "oversample"]
Learning = Literal["pseudo-labels", "masked-words"]
Augmentation = Literal["weights", "oversample", "paraphrase", "weights+paraphrase", "oversample+paraphrase"]


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= bounds[0] <= bounds[1]:
        raise ValueError("give [least, most], with neither below zero")
    return bounds


# Parsing a name, like finding a style, raises if there is no such thing.
Models = Annotated[Names, AfterValidator(lambda names: [*filter(ModelSpec.parse, dict.fromkeys(names))])]
StyleName = Annotated[str, AfterValidator(lambda name: name if name == "auto" else find_style(name) and name)]
Range = Annotated[tuple[float, float], AfterValidator(_ordered)]
PositiveRange = Annotated[tuple[Annotated[float, Field(gt=0)], float], AfterValidator(_ordered)]


class Select(Section):
    """Stage 1: comparing models."""

    enabled: bool = setting(True, "Turned off, the first candidate alone is trained")
    candidates: Models = setting([SMALL_ENCODER], "[Models](recipes.md#models), the baseline first", min_length=1)
    multilingual: str | None = setting(None, "Replaces the encoders for [other languages](recipes.md#languages)")
    larger: str | None = setting(None, "Joins the candidates [where the hardware allows](recipes.md#a-larger-encoder)")
    seeds: int = setting(1, "Trainings of each. The table gives their mean and spread", ge=1, le=100)
    report_test: bool = setting(False, "Also give each candidate's test score. It is never used to choose")
    title: str = setting("The models compared", "The title of the stage's table")

    @property
    def entrants(self) -> list[str]:
        """The models that will be trained."""
        return self.candidates if self.enabled else self.candidates[:1]


class Clean(Section):
    """Stage 2: comparing cleaned text with raw."""

    enabled: bool = setting(False, "Whether it runs")
    raw_first: bool = setting(False, "Start every model on raw text, even one that was pretrained on fillers")
    style: StyleName = setting("auto", "The [style](text.md) to compare, or `auto` for the model's own")


class Augment(Section):
    """Stage 3: comparing ways to balance and paraphrase."""

    enabled: bool = setting(False, "Whether it runs")
    options: Annotated[list[Augmentation], LISTED] = setting([*get_args(Augmentation)], "What to compare with none")
    same_steps: bool = setting(False, "Shorten the epochs, so that added rows cost no added steps")
    paraphrases: str | None = setting(None, "A [file of paraphrases](text.md#a-file-of-paraphrases)")
    forward: str | None = setting(None, "With no such file, a [translator](text.md#back-translation) from English")
    backward: str | None = setting(None, "The translator back")
    forward_prefix: str = setting("", "An instruction to put before the first translator's input")
    backward_prefix: str = setting("", "The same for the second")


class Search(Section):
    """Stage 4: TPE, by default over Table 7 of Aji et al."""

    enabled: bool = setting(False, "Whether it runs")
    trials: int = setting(20, "8 are random and TPE proposes the rest, each with a fresh seed", ge=0, le=10_000)
    models: Models = setting([SELECTED], "The models to tune. `selected` is the winner so far", min_length=1)
    batch_sizes: PositiveRange = setting((8, 32), "Over all processes, rounded to a multiple of their number")
    learning_rates: PositiveRange | None = setting((1e-6, 1e-4), "On a log scale. `null`: 0.7 to 1.4 times the model's")
    optimizers: Annotated[list[Optimizer], LISTED] = setting(["adamw", "adabelief"], "To choose from", min_length=1)
    epsilons: PositiveRange = setting((1e-16, 1e-8), "On a log scale")
    weight_decays: Range = setting((0, 1e-2), "On a linear scale")
    prune: bool = setting(True, "Stop a trial at a quarter or half of its steps unless in its model's best third")


class Adapt(Section):
    """A stage that the paper lacks: learning from the unlabelled posts."""

    enabled: bool = setting(False, "Whether it runs, if there are such posts")
    ways: Annotated[list[Learning], LISTED] = setting(["pseudo-labels"], "That, `masked-words` or both", min_length=1)
    posts: int = setting(10_000, "The most unlabelled posts that are used", ge=1)
    passes: float = setting(2, "Passes over them", gt=0)
    most_labels: int | None = setting(None, "With more labelled posts than this, the stage is skipped", ge=1)


class Scout(Section):
    """A small encoder that compares cleaning and augmentation in the place of the selected encoder."""

    model: str | None = setting(None, "Its Hub id or folder")
    multilingual: str | None = setting(None, "Replaces it when `select.multilingual` is used")
    rows: int = setting(2000, "How many of the training posts it learns from", ge=10)


class Plan(Section):
    """What to train, and how to choose. A section that has `enabled` is a stage, and they run in this order."""

    judge: Judge = setting("brier", "What ranks candidates: the calibrated Brier score, or `f1`, which is noisier")
    cleaning: StyleName | None = setting(None, "A [style](text.md), or `auto`. Unset: [by model](recipes.md#models)")
    balance: Balance = setting("none", "`weights` or `oversample`, until an augment stage chooses")
    extras: bool = setting(True, "`false` is plain fine-tuning: no default cleaning, R-Drop, calibration or threshold")
    folds: int | None = setting(
        None, "[Folds](selection.md#folds) of all labelled posts. 1: the validation posts", ge=1, le=20
    )
    refit: bool = setting(False, "Train each member again on every labelled post, keeping the first decision")
    select: Select = Select()
    clean: Clean = Clean()
    augment: Augment = Augment()
    search: Search = Search()
    adapt: Adapt = Adapt()
    ensemble: Ensemble = Ensemble()
    scout: Scout = Scout()
    training: Training = Training()
    cnn_bigru: CnnBigruOptions = CnnBigruOptions()

    def spec(self, name: str) -> ModelSpec:
        """Return a model with the settings of its family's section."""
        spec = ModelSpec.parse(name)
        section = spec.family.section
        return ModelSpec(spec.name, spec.variant, getattr(self, section).model_dump()) if section else spec

    def models(self) -> dict[str, list[ModelSpec]]:
        """Return the models that each stage may bring in."""
        entrants = list(map(self.spec, self.select.entrants))
        scouts = [self.scout.model] if self.scout.model and any(spec.family.pretrained for spec in entrants) else []
        searched = [name for name in self.search.models if name != SELECTED]
        named = {"clean": scouts, "augment": scouts, "search": searched}
        later = {stage: list(map(self.spec, names)) for stage, names in named.items() if getattr(self, stage).enabled}
        return {"select": entrants} | later

    def calibrates(self, method: str) -> bool:
        """Whether a method is calibrated. The power set is the best as it stands, so by default it is left so."""
        return self.extras and method != "power-set" if self.ensemble.calibrate is None else self.ensemble.calibrate


STAGES = [name for name, field in Plan.model_fields.items() if hasattr(field.default, "enabled")]
