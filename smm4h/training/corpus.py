"""The labelled posts in their folds, and the rows that each trial makes of them."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from smm4h.base.checksums import fingerprint
from smm4h.base.settings import Metric
from smm4h.base.task import Task
from smm4h.data.labels import encode_labels
from smm4h.data.splits import Splits
from smm4h.text.augment import class_weights, oversample
from smm4h.text.cleaning import clean
from smm4h.training.trial import Candidate, Trial

NEVER_HELD_OUT = -1


@lru_cache(maxsize=8)
def cleaned(texts: tuple[str, ...], style: str) -> tuple[str, ...]:
    """Clean a set of posts once, however many trials use it."""
    return tuple(clean(texts, style))


@dataclass(frozen=True)
class Corpus:
    """Training posts, then held-out posts fold by fold. It holds no test post, so no trial can depend on one."""

    task: Task
    texts: tuple[str, ...]
    classes: np.ndarray
    folds: np.ndarray
    paraphrases: dict[int, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, splits: Splits, metric: Metric) -> "Corpus":
        """Make the validation posts the one fold."""
        posts, task = splits.train + splits.valid, Task.of(splits.labels, metric, splits.positive)
        folds = np.repeat([NEVER_HELD_OUT, 0], [len(splits.train), len(splits.valid)])
        return cls(task, tuple(posts.texts), encode_labels(posts.labels, splits.labels), folds)

    def key(self, style: str = "none") -> str:
        """Return a fingerprint of the task and of the posts in a cleaning style, which so follows the cleaning code."""
        return fingerprint([repr(self.task), cleaned(self.texts, style), self.classes.tolist(), self.folds.tolist()])

    def trials(self, candidate: Candidate) -> list[Trial]:
        """Return a candidate's trial for each fold."""
        return [Trial(candidate, self.key(candidate.cleaning), fold) for fold in range(self.folds.max() + 1)]

    def held_out(self, fold: int | None = None, style: str = "none") -> tuple[tuple[str, ...], np.ndarray]:
        """Return the texts and classes of a fold, or of all folds."""
        rows = np.flatnonzero(self.folds != NEVER_HELD_OUT if fold is None else self.folds == fold)
        texts = cleaned(self.texts, style)
        return tuple(texts[row] for row in rows), self.classes[rows]

    def training_rows(self, trial: Trial) -> tuple[tuple[str, ...], np.ndarray, int]:
        """Return a trial's cleaned texts, their weighted targets, and the number of rows before augmentation."""
        candidate, everything = trial.candidate, cleaned(self.texts, trial.candidate.cleaning)
        rows = self._subsample(np.flatnonzero(self.folds != trial.fold), candidate.scout_rows)
        extra = [(row, text) for row in rows if candidate.paraphrases for text in self.paraphrases.get(row, [])]
        texts = [everything[row] for row in rows] + clean([text for _, text in extra], candidate.cleaning)
        classes = self.classes[rows + [row for row, _ in extra]]
        if candidate.balance == "oversample":
            repeated = oversample(classes, candidate.training.seed)
            texts, classes = [texts[row] for row in repeated], classes[repeated]
        smoothing = candidate.training.label_smoothing_factor
        targets = self.task.targets(classes) * (1 - smoothing) + smoothing / self.task.size
        if candidate.balance == "weights":
            # Scaled to a mean of one, so that weighting leaves the size of a gradient as it was.
            weights = class_weights(classes, self.task.size)[classes]
            targets *= (weights / weights.mean())[:, None]
        return tuple(texts), targets, len(rows)

    def _subsample(self, rows: np.ndarray, count: int | None) -> list[int]:
        """Draw about `count` of the rows, the same for every trial, keeping each class's share."""
        order, share = np.random.default_rng(0).permutation(rows), (count or len(rows)) / len(rows)
        by_class = (order[self.classes[order] == index].tolist() for index in range(self.task.size))
        return sorted(row for own in by_class for row in own[: math.ceil(len(own) * share)])
