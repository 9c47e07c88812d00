"""The labelled posts in their folds, and the rows that each trial makes of them."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from smm4h.base.checksums import fingerprint
from smm4h.base.settings import Metric
from smm4h.base.task import Task
from smm4h.data.assembly import Splits
from smm4h.data.folds import NEVER_HELD_OUT, fair_rows, group_numbers
from smm4h.text.augment import oversample
from smm4h.text.cleaning import clean
from smm4h.training.trial import Candidate, Trial


@lru_cache(maxsize=8)
def cleaned(texts: tuple[str, ...], style: str) -> tuple[str, ...]:
    """Clean a set of posts once, however many trials use it."""
    return tuple(clean(texts, style))


@dataclass(frozen=True)
class Corpus:
    """Training posts, then validation posts. It holds no test post, so no trial can depend on one."""

    task: Task
    texts: tuple[str, ...]
    classes: np.ndarray
    # A fold's trial never learns from its posts, and scores those of them that are `fair`.
    folds: np.ndarray
    fair: np.ndarray
    groups: np.ndarray
    paraphrases: dict[int, list[str]] = field(default_factory=dict)
    unlabelled: tuple[str, ...] = ()

    @classmethod
    def of(cls, splits: Splits, metric: Metric) -> "Corpus":
        """Take the splits' folds, or make the validation posts the one fold."""
        posts = splits.train + splits.valid
        task = Task.of(splits.labels, metric, splits.positive, posts.multi_label)
        folds = splits.folds or [NEVER_HELD_OUT] * len(splits.train) + [0] * len(splits.valid)
        columns = map(np.array, (folds, fair_rows(posts), group_numbers(posts)))
        return cls(task, tuple(posts.texts), posts.classes(task), *columns)  # type: ignore[arg-type]

    @property
    def fold_count(self) -> int:
        """The number of trials that a candidate has."""
        return int(self.folds.max()) + 1

    def key(self, style: str = "none") -> str:
        """Return a fingerprint of the task and of the posts in a cleaning style, which so follows the cleaning code."""
        columns = (column.tolist() for column in (self.classes, self.folds, self.fair))
        return fingerprint([repr(self.task), cleaned(self.texts, style), *columns])

    def trials(self, candidate: Candidate) -> list[Trial]:
        """Return a candidate's trial for each fold."""
        key = self.key(candidate.cleaning)
        return [Trial(candidate, key, fold) for fold in range(self.fold_count)]

    def held_rows(self, fold: int | None = None) -> np.ndarray:
        """Return the rows that a fold scores, or that all do, fold by fold."""
        folds = range(self.fold_count) if fold is None else [fold]
        return np.concatenate([np.flatnonzero(self.fair & (self.folds == each)) for each in folds])

    def held_out(self, fold: int | None = None, style: str = "none") -> tuple[tuple[str, ...], np.ndarray]:
        """Return those rows' texts and classes."""
        rows, texts = self.held_rows(fold), cleaned(self.texts, style)
        return tuple(texts[row] for row in rows), self.classes[rows]

    def training_rows(self, trial: Trial) -> tuple[tuple[str, ...], np.ndarray, int]:
        """Return a trial's cleaned texts, their weighted outcomes, and the number of rows before augmentation."""
        candidate, task, everything = trial.candidate, self.task, cleaned(self.texts, trial.candidate.cleaning)
        rows = self._subsample(np.flatnonzero(self.folds != trial.fold), candidate.scout_rows)
        extra = [(row, text) for row in rows if candidate.paraphrases for text in self.paraphrases.get(row, [])]
        texts = [everything[row] for row in rows] + clean([text for _, text in extra], candidate.cleaning)
        classes = self.classes[rows + [row for row, _ in extra]]
        if candidate.balance == "oversample":
            repeated = oversample(task.strata(classes), candidate.training.seed)
            texts, classes = [texts[row] for row in repeated], classes[repeated]
        smoothing, even = candidate.training.label_smoothing_factor, task.probabilities(np.zeros(task.size))
        outcomes = task.outcomes(task.targets(classes) * (1 - smoothing) + smoothing * even)
        return tuple(texts), task.balanced(outcomes) if candidate.balance == "weights" else outcomes, len(rows)

    def _subsample(self, rows: np.ndarray, count: int | None) -> list[int]:
        """Draw about `count` of the rows, the same for every trial, keeping each class's share."""
        order, share = np.random.default_rng(0).permutation(rows), (count or len(rows)) / len(rows)
        strata = self.task.strata(self.classes[order])
        by_class = (order[strata == stratum].tolist() for stratum in np.unique(strata))
        return sorted(row for own in by_class for row in own[: math.ceil(len(own) * share)])
