"""Logistic regression on TF-IDF-weighted word and character n-grams, hashed so that no vocabulary is saved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from smm4h.base.task import Scale, Task
from smm4h.models.families import KINDS
from smm4h.models.ngrams import BUCKETS, Counts, count_ngrams

WEIGHTS = KINDS["linear"].weights
# The weight of the L2 penalty against the summed loss: scikit-learn's 1 / C.
PENALTY = 0.5
NEGLIGIBLE_TARGET = 1e-3
FOLDS = 3
# A fit holds about 250 bytes for each character. More text than this is fitted in shards, whose weights are averaged.
SHARD_CHARACTERS = 15_000_000


@dataclass
class LinearModel:
    """A text classifier that fits in seconds and needs only NumPy to score."""

    idf: np.ndarray  # (buckets,)
    weight: np.ndarray  # (classes, buckets in use)
    bias: np.ndarray  # (classes,)

    def __post_init__(self) -> None:
        # A bucket that is not in use has no value, so any column will do for it.
        self._columns = np.cumsum(_in_use(self.idf), dtype=np.int32) - 1

    def logits(self, texts: Sequence[str]) -> tuple[np.ndarray, int]:
        """Return (rows, classes) logits, and that no post was cut. A post's logits do not depend on the other posts."""
        return np.concatenate([np.empty((0, len(self.bias))), *self._block_logits(texts)]), 0

    def _block_logits(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        for block in count_ngrams(texts):
            values, columns = _tf_idf(block, self.idf), self._columns[block.bucket]
            sums = [np.bincount(block.row, values * weight[columns], block.rows) for weight in self.weight]
            yield np.stack(sums, axis=1) + self.bias

    def calibrate(self, scale: Scale, bias: Sequence[float]) -> bool:
        """Make the model's own logits `scale * logits + bias`."""
        self.weight = (np.reshape(scale, (-1, 1)) * self.weight).astype(np.float32)
        self.bias = (np.multiply(scale, self.bias) + np.asarray(bias)).astype(np.float32)
        return True

    def save(self, folder: Path) -> None:
        """Write the weights into `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WEIGHTS).write_bytes(save({"idf": self.idf, "weight": self.weight, "bias": self.bias}))


def load(folder: Path, *_: object) -> LinearModel:
    """Read the weights that `save` wrote. The model has no length: it reads whole posts."""
    model = LinearModel(**load_file(folder / WEIGHTS))
    if model.weight.shape[1] == BUCKETS:
        # Format 1 has a column for every bucket.
        model.weight = model.weight.compress(_in_use(model.idf), axis=1)
    if model.idf.shape != (BUCKETS,) or model.weight.shape != (len(model.bias), _in_use(model.idf).sum()):
        raise ValueError(f"the tensors in {WEIGHTS} have the wrong shapes")
    return model


def fit(texts: Sequence[str], outcomes: np.ndarray, task: Task) -> LinearModel:
    """Fit to the true outcomes of a task, which may be weighted or soft."""
    posts_with = np.zeros(BUCKETS, int)
    for block in count_ngrams(texts):
        np.add.at(posts_with, block.bucket, 1)
    # An n-gram of a single post teaches nothing, and its weight would be a trace of that post.
    idf = np.where(posts_with > 1, 1 + np.log((1 + len(texts)) / (1 + posts_with)), 0).astype(np.float32)
    # Posts are dealt in the order of their classes, so that each shard has its share of a rare one.
    order, count = np.lexsort(outcomes.T), min(1 + sum(map(len, texts)) // SHARD_CHARACTERS, len(texts))
    weight = bias = np.zeros(())
    for rows in (np.sort(order[first::count]) for first in range(count)):
        own = _fit_shard(_features([texts[row] for row in rows], idf), outcomes[rows], task, PENALTY / count)
        weight, bias = weight + own[0] / count, bias + own[1] / count
    return LinearModel(idf, np.ascontiguousarray(weight, np.float32), bias.astype(np.float32))


def _features(texts: Sequence[str], idf: np.ndarray) -> Any:
    from scipy import sparse

    blocks = count_ngrams(texts)
    parts = [sparse.csr_array((_tf_idf(b, idf), (b.row, b.bucket)), shape=(b.rows, BUCKETS)) for b in blocks]
    return sparse.vstack(parts)[:, _in_use(idf)]


def _fit_shard(features: Any, outcomes: np.ndarray, task: Task, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    if not task.multi_label:
        return _regress(features, outcomes, penalty)
    pairs = [_regress(features, outcomes[:, [task.size + label, label]], penalty) for label in range(task.size)]
    return np.array([2 * weight[1] for weight, _ in pairs]), np.array([2 * bias[1] for _, bias in pairs])


def cross_validated(texts: Sequence[str], outcomes: np.ndarray, task: Task) -> np.ndarray:
    """Return each post's probabilities from a model that was fitted to other posts. Copies share a fold."""
    answers = np.tile(task.probabilities(np.zeros(task.size)), (len(texts), 1))
    folds = np.unique(np.array(texts, dtype=object), return_inverse=True)[1] % FOLDS
    for fold in range(FOLDS if folds.max() else 0):
        seen, unseen = np.flatnonzero(folds != fold).tolist(), np.flatnonzero(folds == fold).tolist()
        model = fit([texts[row] for row in seen], outcomes[seen], task)
        answers[unseen] = task.probabilities(model.logits([texts[row] for row in unseen])[0])
    return answers


def _in_use(idf: np.ndarray) -> np.ndarray:
    """Mark the buckets that have a column of weights. The first always has, so that there is one."""
    return (idf > 0) | (np.arange(len(idf)) == 0)


def _tf_idf(block: Counts, idf: np.ndarray) -> np.ndarray:
    """Weigh counts, giving each post's words unit length, and its characters too."""
    values = (1 + np.log(block.times)) * idf[block.bucket]
    group = 2 * block.row + (block.bucket >= BUCKETS // 2)
    lengths = np.sqrt(np.bincount(group, values * values))
    return values / np.maximum(lengths, 1e-12)[group]


def _emphasis(features: Any, targets: np.ndarray) -> np.ndarray:
    """Scale each n-gram by how much it alone tells a class from the rest, after Wang and Manning (2012)."""
    own = (features > 0).T @ targets
    shares = [counts / counts.sum(0) for counts in (1 + own, 1 + own.sum(1, keepdims=True) - own)]
    scales = np.sqrt(np.abs(np.log(shares[0] / shares[1])).max(1))
    # The features keep their overall size, so that the penalty means the same.
    squares = features.power(2).sum(0)
    return scales * np.sqrt(squares.sum() / max(squares @ scales**2, 1e-12))


def _regress(features: Any, targets: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's weights and bias. A soft target becomes one weighted row for each of its classes."""
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    rows, classes = np.nonzero(targets > NEGLIGIBLE_TARGET)
    size, scales = targets.shape[1], _emphasis(features, targets)
    features = features.multiply(scales).tocsr()
    # A faint blank post of each class gives every class a column, however few of them the targets hold.
    blanks = sparse.csr_array((size, features.shape[1]))
    # With two classes scikit-learn fits their difference alone, which a penalty on both weighs half as much.
    fitted = LogisticRegression(C=(2 if size == 2 else 1) / penalty, solver="newton-cg").fit(
        sparse.vstack([features[rows], blanks]), [*classes, *range(size)], [*targets[rows, classes], *[0.01] * size]
    )
    if size == 2:
        return np.outer([-0.5, 0.5], fitted.coef_ * scales), fitted.intercept_ * [-0.5, 0.5]
    return fitted.coef_ * scales, fitted.intercept_
