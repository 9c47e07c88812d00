"""How a model does on labelled posts, and where it goes wrong."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_curve, roc_auc_score

from smm4h.base.task import Tally, Task
from smm4h.data.folds import group_numbers
from smm4h.data.posts import Posts
from smm4h.selection.decision import Decision
from smm4h.selection.uncertainty import interval, resampled

_BINS = 10


@dataclass(frozen=True)
class Curve:
    """One class against the rest, at every threshold. Recall falls from one to zero."""

    precision: np.ndarray
    recall: np.ndarray

    @property
    def average_precision(self) -> float:
        """The area under the curve, drawn in steps."""
        return float(-np.diff(self.recall) @ self.precision[:-1])


@dataclass(frozen=True)
class Reliability:
    """For each bin of probability that holds a row: the mean promised, the share that came true, and the rows."""

    promised: np.ndarray
    observed: np.ndarray
    rows: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.promised - self.observed), weights=self.rows))

    @property
    def intervals(self) -> np.ndarray:
        """The 95% Wilson interval of each share, as a row of lows and a row of highs."""
        counts = zip(self.observed, self.rows, strict=True)
        return np.transpose([binomtest(round(share * n), int(n)).proportion_ci(method="wilson") for share, n in counts])


@dataclass(frozen=True)
class Answers:
    """Labelled posts with their classes and groups, and a model's probabilities and classes for them."""

    task: Task
    posts: Posts
    classes: np.ndarray
    groups: np.ndarray
    probabilities: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, posts: Posts, probabilities: np.ndarray, decision: Decision) -> "Answers":
        """Take those of the posts that have a label, given calibrated probabilities for all."""
        known, probabilities = posts.labelled(), probabilities[[bool(label) for label in posts.labels]]
        truth = known.classes(decision.task), np.array(group_numbers(known))
        return cls(decision.task, known, *truth, probabilities, decision.classes(probabilities))

    def take(self, rows: list[int]) -> "Answers":
        """Return the answers for some of the posts."""
        arrays = (each[rows] for each in (self.classes, self.groups, self.probabilities, self.predicted))
        return Answers(self.task, self.posts.take(rows), *arrays)

    @cached_property
    def targets(self) -> np.ndarray:
        """The truth, as (posts, classes)."""
        return self.task.targets(self.classes)

    @cached_property
    def _draws(self) -> Tally:
        return resampled([self.task.targets(self.predicted)], self.targets, self.groups)[0]

    @cached_property
    def _tally(self) -> Tally:
        return self.task.tally(self.predicted, self.classes)

    def scores(self) -> dict[str, float]:
        """Return F1, precision and recall of the task's kind, and macro and micro F1."""
        return self.task.scores(self.predicted, self.classes)

    def intervals(self) -> dict[str, tuple[float, float]]:
        """Return the 95% interval of each of those."""
        draws = self.task.scores_of(self._draws)
        return {name: interval(score, draws[name]) for name, score in self.scores().items()}

    @cached_property
    def curves(self) -> dict[int, Curve]:
        """The precision-recall curve of each class that has a post."""
        present = np.flatnonzero(self.targets.any(0)).tolist()
        return {
            at: Curve(*precision_recall_curve(self.targets[:, at], self.probabilities[:, at])[:2]) for at in present
        }

    def class_scores(self, index: int) -> dict[str, Any]:
        """Return one class's scores against the rest. One that no post defines is None."""
        task, truth = replace(self.task, metric="binary", positive=0), self.targets[:, index]
        # The other classes are left out, so that a task with hundreds of them stays quick.
        own, draws = (Tally(*(part[..., [index]] for part in each)) for each in (self._tally, self._draws))
        scores, spread = task.scores_of(own), task.scores_of(draws)
        defined = {"precision": own.predicted.any(), "recall": truth.any(), "f1": truth.any() or own.predicted.any()}
        return {
            "posts": int(truth.sum()),
            **{name: float(scores[name]) if known else None for name, known in defined.items()},
            "intervals": {name: interval(scores[name], spread[name]) for name, known in defined.items() if known},
            "average_precision": self.curves[index].average_precision if truth.any() else None,
            "roc_auc": float(roc_auc_score(truth, self.probabilities[:, index])) if 0 < truth.mean() < 1 else None,
        }

    def reliability(self) -> Reliability:
        """Bin into tenths the positive class's probability, every label's, or else the likeliest class's."""
        if self.task.multi_label or self.task.metric == "binary":
            judged: Any = np.s_[:, self.task.scored]
        else:
            judged = np.arange(len(self.targets)), self.probabilities.argmax(1)
        promised, truth = self.probabilities[judged].ravel(), self.targets[judged].ravel()
        tenths = np.minimum((promised * _BINS).astype(int), _BINS - 1)
        _, bins, rows = np.unique(tenths, return_inverse=True, return_counts=True)
        return Reliability(np.bincount(bins, promised) / rows, np.bincount(bins, truth) / rows, rows)

    @cached_property
    def belief(self) -> np.ndarray:
        """The probability that the model gives to each post's own label, or to the least likely part of it."""
        outcomes = self.task.outcomes
        return np.where(outcomes(self.targets) == 1, outcomes(self.probabilities), 1).min(1)

    def mistakes(self) -> np.ndarray:
        """Return the rows that the model got wrong, those whose label it thought least likely first."""
        wrong = np.flatnonzero((self.task.targets(self.predicted) != self.targets).any(1))
        return wrong[np.argsort(self.belief[wrong], kind="stable")]
