"""Stage 5: the systems that can be built from a leaderboard, and how well each does."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from smm4h.base.checksums import is_sealed
from smm4h.base.errors import UserError
from smm4h.selection.decision import Decision, Rule, decide
from smm4h.selection.estimate import CrossValidation, Estimate
from smm4h.selection.settings import Method
from smm4h.selection.turns import held_out_in_turn, with_least_doubt
from smm4h.training.corpus import Corpus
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
    held_out: dict[str, float]
    estimate: Estimate

    @property
    def predicted(self) -> np.ndarray:
        """Its classes for the held-out posts."""
        return self.decision.classes(self.probabilities)

    def scores(self, corpus: Corpus, validation_posts: int) -> dict[str, dict[str, float]]:
        """Return the scores as summaries and model cards hold them. The validation file is the corpus's last posts."""
        rows, scores = corpus.held_rows(), {"validation": self.held_out, "estimate": asdict(self.estimate)}
        own = rows >= len(corpus.texts) - validation_posts
        if own.all() or not own.any():
            return scores
        in_file = corpus.task.scores(self.predicted[own], corpus.classes[rows][own])
        return scores | {"validation": in_file, "held_out": self.held_out}


class SystemBuilder:
    """Decides among the best entries that have weights. An estimate repeats that over all the entries."""

    def __init__(self, board: Leaderboard, refit: bool = False) -> None:
        self.board, self.refit = board, refit
        intact = [entry for entry in board.contenders() if all(is_sealed(folder.weights) for folder in entry.folders)]
        self.pool, self.classes = intact[: board.plan.ensemble.pool_size], board.corpus.held_out()[1]
        if not self.pool:
            raise UserError(f"No trial in {board.folder} has its weights. Repeat the command that made the run.")
        self.each = np.array([entry.probabilities for entry in self.pool])

    @cached_property
    def folds(self) -> CrossValidation:
        """The held-out posts, divided once more to test a decision on."""
        corpus, each = self.board.corpus, np.array([entry.probabilities for entry in self.board.contenders()])
        return CrossValidation(
            each, self.classes, corpus.groups[corpus.held_rows()], corpus.task, self.board.plan.judge
        )

    def choose(self, method: Method) -> tuple[Decision, list[Entry]]:
        """Return a method's decision over the pool, and the entries to which it gives weight."""
        decision = decide(
            self.each, self.classes, self.board.corpus.task, self.board.rule(method), np.arange(len(self.each))
        )
        return decision, [entry for entry, weight in zip(self.pool, decision.weights, strict=True) if weight]

    def build(self, method: Method) -> System:
        """Return the system that a method gives."""
        corpus, rule, (decision, members) = self.board.corpus, self.board.rule(method), self.choose(method)
        # Together the folds' models have learnt from every post, as one that is refit has.
        whole = self.refit or corpus.fold_count > 1
        growth = 1 / np.mean([np.mean(corpus.folds != fold) for fold in range(corpus.fold_count)]) if whole else 1
        each, models = self.each[np.flatnonzero(decision.weights)], 1 if self.refit else corpus.fold_count
        decision = replace(decision, weights=tuple(filter(None, decision.weights)))
        # Only calibrated probabilities say when a post is in doubt.
        if rule.calibrate and not self.board.plan.ensemble.ask_all:
            decision = with_least_doubt(decision, each, models)
        probabilities = held_out_in_turn(decision, each, models)
        held_out = corpus.task.scores(decision.classes(probabilities), self.classes)
        return System(rule, members, decision, probabilities, held_out, self.folds.estimate(rule, growth))
