"""Balancing the classes of a training set by repeating rows."""

import numpy as np


def oversample(labels: np.ndarray, seed: int) -> np.ndarray:
    """Return row indices in which every class is as common as the largest.

    Every row is kept, and rows of one class are repeated equally often, give or take one.
    """
    generator = np.random.default_rng(seed)
    classes, counts = np.unique(labels, return_counts=True)
    repeats = [
        np.resize(generator.permutation(np.flatnonzero(labels == label)), counts.max() - count)
        for label, count in zip(classes, counts, strict=True)
    ]
    return np.concatenate([np.arange(len(labels)), *repeats])
