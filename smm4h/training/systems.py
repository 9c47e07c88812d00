"""Stage 5: the systems that can be built from a leaderboard, and how well each does."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from smm4h.base.checksums import is_sealed
from smm4h.base.errors import UserError
from smm4h.selection.decision import Decision, Rule, decide
from smm4h.selection.estimate import CrossValidation, Estimate
from smm4h.selection.settings import Method
from smm4h.training.leaderboard import Entry, Leaderboard
from smm4h.training.trial_folder import TrialFolder

# Trains entries again on every labelled post, and gives each one's new trials.
Refit = Callable[[list[Entry]], list[list[TrialFolder]]]


@dataclass(frozen=True)
class System:
    """The members that a rule chose, the decision over them, and its answers and scores on the held-out posts."""

    rule: Rule
    members: list[Entry]
    decision: Decision
    probabilities: np.ndarray
    validation: dict[str, float]
    estimate: Estimate

    @property
    def predicted(self) -> np.ndarray:
        """Its classes for the held-out posts."""
        return self.decision.classes(self.probabilities)

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """The scores as summaries and model cards hold them."""
        expected = {name: getattr(self.estimate, name) for name in ("f1", "low", "high")}
        return {"validation": self.validation, "estimate": expected}


class SystemBuilder:
    """Decides among the best entries that have weights. An estimate repeats that over all the entries."""

    def __init__(self, board: Leaderboard) -> None:
        self.board, contenders = board, board.contenders()
        intact = [entry for entry in contenders if all(is_sealed(folder.weights) for folder in entry.folders)]
        self.pool, self.classes = intact[: board.plan.ensemble.pool_size], board.corpus.held_out()[1]
        if not self.pool:
            raise UserError(f"No trial in {board.folder} has its weights. Repeat the command that made the run.")
        each = np.array([entry.probabilities for entry in contenders])
        self.folds = CrossValidation(each, self.classes, board.corpus.task, board.plan.judge)

    def build(self, method: Method) -> System:
        """Return the system that a method gives."""
        rule, task = self.board.rule(method), self.board.corpus.task
        each = np.array([entry.probabilities for entry in self.pool])
        decision = decide(each, self.classes, task, rule, np.arange(len(each)))
        members = [entry for entry, weight in zip(self.pool, decision.weights, strict=True) if weight]
        validation = task.scores(decision.predict(each), self.classes)
        kept = replace(decision, weights=tuple(filter(None, decision.weights)))
        return System(rule, members, kept, decision.probabilities(each), validation, self.folds.estimate(rule))
