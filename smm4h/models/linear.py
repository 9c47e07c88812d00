"""Logistic regression on TF-IDF-weighted word and character n-grams, hashed so that no vocabulary is saved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from smm4h.models.ngrams import BUCKETS, Counts, count_ngrams

WEIGHTS = "linear.safetensors"
# The weight of the L2 penalty against the summed loss: scikit-learn's 1 / C.
PENALTY = 0.15


@dataclass
class LinearModel:
    """A text classifier that fits in seconds and needs only NumPy to score."""

    idf: np.ndarray  # (buckets,)
    weight: np.ndarray  # (classes, buckets)
    bias: np.ndarray  # (classes,)

    @classmethod
    def fit(cls, texts: Sequence[str], targets: np.ndarray, class_weights: np.ndarray | None = None) -> "LinearModel":
        """Fit to `targets` of shape (rows, classes), one-hot or soft."""
        from scipy import sparse

        blocks = list(count_ngrams(texts))
        posts_with = sum(np.bincount(block.bucket, minlength=BUCKETS) for block in blocks)
        # An n-gram of a single post teaches nothing, and its weight would be a trace of that post.
        seen = np.flatnonzero(posts_with > 1)
        idf = np.zeros(BUCKETS, np.float32)
        idf[seen] = 1 + np.log((1 + len(texts)) / (1 + np.take(posts_with, seen)))
        features = sparse.vstack(
            [sparse.csr_array((_tf_idf(b, idf), (b.row, b.bucket)), shape=(b.rows, BUCKETS))[:, seen] for b in blocks]
        )
        targets = np.asarray(targets, float) * (1 if class_weights is None else np.asarray(class_weights))
        weight = np.zeros((targets.shape[1], BUCKETS), np.float32)
        weight[:, seen], bias = _regress(features, targets)
        return cls(idf, weight, bias.astype(np.float32))

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """Return an array of (rows, classes). A post's logits do not depend on the other posts."""
        return np.concatenate([np.empty((0, len(self.bias))), *self._block_logits(texts)])

    def _block_logits(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        for block in count_ngrams(texts):
            values = _tf_idf(block, self.idf)
            sums = [np.bincount(block.row, values * weight[block.bucket], block.rows) for weight in self.weight]
            yield np.stack(sums, axis=1) + self.bias

    def calibrate(self, scale: float, bias: Sequence[float]) -> None:
        """Fold a calibration into the weights, so that the model answers softmax(scale * log p + bias)."""
        self.weight = (scale * self.weight).astype(np.float32)
        self.bias = (scale * self.bias + np.asarray(bias)).astype(np.float32)

    def save(self, folder: Path) -> None:
        """Write the weights into `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WEIGHTS).write_bytes(save(vars(self)))

    @classmethod
    def load(cls, folder: Path) -> "LinearModel":
        """Read the weights that `save` wrote."""
        model = cls(**load_file(folder / WEIGHTS))
        if model.idf.shape != (BUCKETS,) or model.weight.shape != (len(model.bias), BUCKETS):
            raise ValueError(f"the tensors in {WEIGHTS} have the wrong shapes")
        return model


def _tf_idf(block: Counts, idf: np.ndarray) -> np.ndarray:
    """Weigh counts, giving each post's words unit length, and its characters too."""
    values = (1 + np.log(block.times)) * idf[block.bucket]
    group = 2 * block.row + (block.bucket >= BUCKETS // 2)
    lengths = np.sqrt(np.bincount(group, values * values))
    return values / np.maximum(lengths, 1e-12)[group]


def _regress(features: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Minimise the penalised cross-entropy. scikit-learn's solvers take no soft targets."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    mass = targets.sum(axis=1, keepdims=True)
    shape = features.shape[1] + 1, targets.shape[1]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = flat.reshape(shape)
        log_p = log_softmax(features @ parameters[1:] + parameters[0], axis=1)
        error = mass * np.exp(log_p) - targets
        gradient = np.vstack([error.sum(axis=0), features.T @ error]) + PENALTY * parameters
        return PENALTY / 2 * (flat * flat).sum() - (targets * log_p).sum(), gradient.ravel()

    options = {"maxiter": 200, "ftol": 1e-5, "maxcor": 5}
    best = minimize(loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options)
    parameters = best.x.reshape(shape)
    return parameters[1:].T, parameters[0]
