"""The candidates that a run has trained, and how they rank. Deciding and reporting need this alone, and no torch."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from smm4h.base.checksums import fingerprint
from smm4h.selection.decision import Decision, Rule, decide
from smm4h.selection.ranking import has_collapsed, merit
from smm4h.selection.settings import Method
from smm4h.training.corpus import Corpus
from smm4h.training.plan import Plan
from smm4h.training.trial import Candidate, Result
from smm4h.training.trial_folder import TrialFolder


@dataclass
class Entry:
    """A trained candidate. Its result is that of its first trial, or of one that failed, with the time of all."""

    candidate: Candidate
    folders: list[TrialFolder]
    result: Result
    # What follows from its held-out probabilities, if it has them. Its decision is the one it would ship with alone.
    probabilities: Any = None
    decision: Decision | None = None
    scores: dict[str, float] = field(default_factory=dict)
    merit: float = -np.inf
    collapsed: bool = False

    @property
    def trials(self) -> list[str]:
        """The names of its trials."""
        return [folder.path.name for folder in self.folders]

    @property
    def key(self) -> str:
        """The name that it goes by."""
        return self.trials[0]

    @property
    def problem(self) -> str:
        """Why it cannot be used, if it cannot."""
        return "collapsed: it ranks posts no better than chance" if self.collapsed else self.result.reason

    def predict(self, probabilities: np.ndarray | None = None) -> np.ndarray | None:
        """Return its classes for the held-out posts, or for its probabilities on others."""
        given = self.probabilities if probabilities is None else probabilities
        return self.decision.predict(given[None]) if self.decision else None


@dataclass(frozen=True)
class Comparison:
    """What a stage compared, by the entries' keys."""

    stage: str
    # Each option's entries, one a seed. An option with none could not be run.
    options: dict[str, list[str]]
    before: str
    after: str


@dataclass
class Leaderboard:
    """The entries, in the order they ended."""

    plan: Plan
    corpus: Corpus
    folder: Path
    # Posts that each trial scores once it is trained, for the report alone.
    also_score: tuple[str, ...] = ()
    entries: dict[str, Entry] = field(default_factory=dict)
    comparisons: list[Comparison] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)
    # How the best entry does on posts later than those it learnt from.
    later: dict[str, Any] = field(default_factory=dict)

    def rule(self, method: Method = "best") -> Rule:
        """Return the plan's way to decide by a method."""
        settings, calibrate = self.plan.ensemble, self.plan.calibrates(method)
        return Rule(method, settings.pool_size, calibrate, calibrate and settings.threshold, self.plan.judge)

    def add(self, candidate: Candidate, trials: list[str], results: list[Result] | None = None) -> Entry:
        """Enter a candidate whose trials have ended. A trial whose folder has been damaged counts as failed."""
        folders = [TrialFolder(self.folder / key) for key in trials]
        results = results or [folder.result() or Result("failed", reason="damaged") for folder in folders]
        result = replace(min(results, key=lambda result: result.finished), seconds=sum(x.seconds for x in results))
        if result.finished and len(trials) < self.corpus.fold_count:
            result = replace(
                result, status="stopped", reason="stopped after its first fold, behind an earlier candidate"
            )
        entry = Entry(candidate, folders, result)
        if entry.result.finished:
            (_, classes), task = self.corpus.held_out(), self.corpus.task
            entry.probabilities = np.concatenate([folder.probabilities() for folder in folders])
            entry.decision = decide(entry.probabilities[None], classes, task, self.rule())
            entry.scores = task.scores(entry.decision.predict(entry.probabilities[None]), classes)
            entry.merit = merit(entry.probabilities, classes, task, self.plan.judge)
            entry.collapsed = has_collapsed(entry.probabilities, classes, task)
        self.entries[entry.key] = entry
        return entry

    def dump(self) -> dict[str, Any]:
        """Return the record as JSON values."""
        entries = [{"candidate": entry.candidate.describe(), "trials": entry.trials} for entry in self.entries.values()]
        comparisons = list(map(asdict, self.comparisons))
        return {"entries": entries, "comparisons": comparisons, "searched": self.searched, "later": self.later}

    def restore(self, saved: dict[str, Any]) -> None:
        """Take up what `dump` gave."""
        for entry in saved["entries"]:
            self.add(TypeAdapter(Candidate).validate_python(entry["candidate"]), entry["trials"])
        self.comparisons = [Comparison(**comparison) for comparison in saved["comparisons"]]
        self.searched, self.later = saved["searched"], saved.get("later", {})

    def extra_probabilities(self, folder: TrialFolder) -> np.ndarray | None:
        """Return a trial's probabilities for the posts in `also_score`, if it has scored them."""
        return folder.probabilities(fingerprint(self.also_score))

    def usable(self) -> list[Entry]:
        """Return the entries that could ship, best first. Collapsed ones count only while there is no other."""
        whole = [entry for entry in self.entries.values() if entry.result.finished and not entry.candidate.scout_rows]
        return sorted([entry for entry in whole if not entry.collapsed] or whole, key=lambda entry: -entry.merit)

    def contenders(self) -> list[Entry]:
        """Return those that the ensemble may draw on, best first."""
        searched = [entry for entry in self.usable() if entry.key in self.searched]
        return searched if searched and self.plan.ensemble.pool == "search" else self.usable()
