"""The record of a run's trials and stages. Choosing and reporting need it alone: no model, and no torch."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from smm4h.recipe_schema import Recipe, Stage
from smm4h.selection.ensemble import rank
from smm4h.storage import fingerprint
from smm4h.training.corpus import Corpus
from smm4h.training.store import TrialFolder
from smm4h.training.trial import Result, Trial


@dataclass(frozen=True)
class Outcome:
    """What a stage compared, by the trials' keys."""

    stage: Stage
    # Each option's trials, one a seed. An option with none could not be run.
    options: dict[str, list[str]]
    before: str
    after: str


@dataclass
class Ledger:
    """The trials that have ended, in the order they did."""

    recipe: Recipe
    corpus: Corpus
    folder: Path
    # Posts that each trial scores once it is trained, for the report alone.
    also_score: tuple[str, ...] = ()
    trials: dict[str, Trial] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    outcomes: list[Outcome] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)

    def dump(self) -> dict[str, Any]:
        """Return the record as JSON values."""
        trials = {key: trial.describe() for key, trial in self.trials.items()}
        return {"trials": trials, "outcomes": list(map(asdict, self.outcomes)), "searched": self.searched}

    def restore(self, saved: dict[str, Any]) -> None:
        """Take up what `dump` gave. A trial whose folder has since been damaged counts as failed."""
        self.trials = TypeAdapter(dict[str, Trial]).validate_python(saved["trials"])
        self.outcomes = [Outcome(**outcome) for outcome in saved["outcomes"]]
        self.searched = saved["searched"]
        self.results = {key: self.folder_of(key).result() or Result("failed", reason="damaged") for key in self.trials}

    def folder_of(self, key: str) -> TrialFolder:
        """Return where a trial is kept."""
        return TrialFolder(self.folder / key)

    def merit(self, key: str) -> float:
        """Return what stages maximise: validation F1, or the negated Brier score, which is less noisy."""
        result = self.results[key]
        if not result.finished:
            return -np.inf
        return result.scores["f1"] if self.recipe.judge == "f1" else -result.scores["brier"]

    def probabilities(self, keys: Iterable[str]) -> np.ndarray:
        """Return validation probabilities, as (trials, rows, classes)."""
        return np.array([self.folder_of(key).probabilities() for key in keys])

    def extra_probabilities(self, key: str) -> np.ndarray | None:
        """Return a trial's probabilities for the posts in `also_score`, if it has scored them."""
        return self.folder_of(key).probabilities(fingerprint(self.also_score))

    def finished(self) -> list[str]:
        """Return the trials that gave a model which could ship."""
        whole = (key for key, trial in self.trials.items() if not trial.scout_rows and not trial.refit)
        return [key for key in whole if self.results[key].finished]

    def contenders(self) -> list[str]:
        """Return the finished trials that the ensemble may draw on."""
        searched = [key for key in self.finished() if key in self.searched]
        return searched if searched and self.recipe.ensemble.pool == "search" else self.finished()

    def best_of(self, keys: list[str]) -> list[str]:
        """Return as many of the trials as the pool holds, best first."""
        if not keys:
            return []
        order = rank(self.probabilities(keys), self.corpus.valid_classes, self.corpus.metric)
        return [keys[index] for index in order][: self.recipe.ensemble.pool_size]
