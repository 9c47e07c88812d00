"""The posts that a run's trials learn from, and the rows that each trial makes of them."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from smm4h.data.labels import encode_labels
from smm4h.data.splits import Splits
from smm4h.selection.metrics import Metric
from smm4h.storage import fingerprint
from smm4h.text.augment import class_weights, oversample
from smm4h.text.cleaning import clean
from smm4h.training.trial import Trial


@lru_cache(maxsize=8)
def cleaned(texts: tuple[str, ...], style: str) -> tuple[str, ...]:
    """Clean a set of posts once, however many trials use it."""
    return tuple(clean(texts, style))


@dataclass(frozen=True)
class Corpus:
    """Training and validation posts. It holds no test post, so no trial can depend on one."""

    train_texts: tuple[str, ...]
    train_classes: np.ndarray
    valid_texts: tuple[str, ...]
    valid_classes: np.ndarray
    labels: list[str]
    metric: Metric
    paraphrases: dict[int, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, splits: Splits, kind: str) -> "Corpus":
        """Take the splits' posts, to be scored with a kind of F1: `binary` means macro if no class is positive."""
        positive = splits.labels.index(splits.positive) if splits.positive is not None else 1
        kind = "macro" if kind == "binary" and splits.positive is None else kind
        metric = Metric(kind, len(splits.labels), positive)  # type: ignore[arg-type]
        train, valid = ((tuple(p.texts), encode_labels(p.labels, splits.labels)) for p in (splits.train, splits.valid))
        return cls(*train, *valid, splits.labels, metric)

    @cached_property
    def key(self) -> str:
        """A fingerprint of the posts, their classes and the metric."""
        classes = self.train_classes.tolist(), self.valid_classes.tolist()
        return fingerprint([self.train_texts, self.valid_texts, classes, self.labels, repr(self.metric)])

    def score_known(self, predicted: np.ndarray, classes: list[int | None]) -> dict[str, float]:
        """Score predictions on the rows whose class is known. With none, there are no scores."""
        known = [row for row, value in enumerate(classes) if value is not None]
        return self.metric.scores(predicted[known], np.array([classes[row] for row in known])) if known else {}

    def _subsample(self, count: int) -> np.ndarray:
        """Draw about `count` training rows, the same for every trial, keeping each class's share."""
        order = np.random.default_rng(0).permutation(len(self.train_classes))
        by_class = (order[self.train_classes[order] == index] for index in range(len(self.labels)))
        return np.sort(np.concatenate([rows[: -(-len(rows) * count // len(order))] for rows in by_class]))

    def training_rows(self, trial: Trial) -> tuple[list[str], np.ndarray, np.ndarray, int]:
        """Return a trial's cleaned texts, their classes, the class weights, and the rows before augmentation."""
        rows = self._subsample(trial.scout_rows or len(self.train_texts)).tolist()
        everything = cleaned(self.train_texts, trial.cleaning)
        texts, classes = [everything[row] for row in rows], self.train_classes[rows].tolist()
        if trial.refit:
            texts += cleaned(self.valid_texts, trial.cleaning)
            classes += self.valid_classes.tolist()
        original = len(texts)
        if trial.paraphrases:
            extra = [(text, row) for row in rows for text in self.paraphrases.get(row, [])]
            texts += cleaned(tuple(text for text, _ in extra), trial.cleaning)
            classes += [self.train_classes[row] for _, row in extra]
        labels, weights = np.array(classes), np.ones(len(self.labels))
        if trial.balance == "oversample":
            repeated = oversample(labels, trial.training.seed)
            texts, labels = [texts[row] for row in repeated], labels[repeated]
        elif trial.balance == "weights":
            # Scaled to a mean of one, so that weighting leaves the size of a gradient as it was.
            weights = class_weights(labels, len(self.labels))
            weights = weights / weights[labels].mean()
        return texts, labels, weights, original
