"""The exact power-set search against vectorised NumPy over all subsets, on synthetic pools from easy to hopeless.

NumPy would need hours for the large pools, so it is timed on all subsets of the first few models and scaled by the
number of subsets. Its answer on those models is also checked against ours.
"""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import softmax

from benchmarks.harness import print_table, timed
from smm4h.base.task import Task
from smm4h.selection.power_set import best_subset

BASELINE_MODELS = 16
BATCH = 256
# The true class's lead in logits, the noise that all models share, each model's own noise, and the classes.
POOLS = {
    "runs of one encoder": (5.0, 2.0, 0.8, 2),
    "mixed families": (3.5, 1.3, 1.5, 2),
    "near duplicates": (4.0, 2.0, 0.1, 2),
    "weak and independent": (0.5, 0.0, 1.5, 2),
    "hard votes": (3.5, 1.3, 1.5, 2),
    "no signal": (0.0, 0.0, 1.0, 2),
    "three classes, macro F1": (4.5, 1.5, 1.0, 3),
    "nine classes, macro F1": (5.0, 1.5, 0.8, 9),
}


def make_pool(name: str, models: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return probabilities and labels. Class 0 is five times as common as each other class."""
    lead, shared, own, classes = POOLS[name]
    random = np.random.default_rng(0)
    labels = np.maximum(random.integers(-4, classes, rows), 0)
    logits = lead * np.eye(classes)[labels] + random.normal(0, shared, (rows, classes))
    logits = logits + random.normal(0, own, (models, rows, classes))
    return np.eye(classes)[logits.argmax(-1)] if name == "hard votes" else softmax(logits, axis=-1), labels


def numpy_best(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """Score every subset, a batch at a time, with one matrix product in float32."""
    models, rows, classes = probabilities.shape
    margins = (probabilities[..., 1] - probabilities[..., 0]).astype(np.float32)
    flat, truth = probabilities.reshape(models, -1).astype(np.float32), labels.astype(np.float32)
    best = 0.0
    for start in range(1, 2**models, BATCH):
        masks = (np.arange(start, min(start + BATCH, 2**models))[:, None] >> np.arange(models) & 1).astype(np.float32)
        if classes == 2:
            positive = (masks @ margins > 0).astype(np.float32)
            scores = 2 * (positive @ truth) / (positive.sum(1) + truth.sum())
        else:
            scores = Task(("",) * classes, "macro").f1((masks @ flat).reshape(-1, rows, classes).argmax(-1), labels)
        best = max(best, float(scores.max()))
    return best


def measure(sizes: list[int], rows: int) -> Iterator[list[object]]:
    """Yield a line of the table for each pool and size."""
    for name in POOLS:
        probabilities, labels = make_pool(name, max(sizes), rows)
        few = probabilities[:BASELINE_MODELS]
        baseline, score = timed(partial(numpy_best, few, labels))
        # This call also compiles the search, or loads it from Numba's cache, before it is timed.
        agrees = np.isclose(best_subset(few, labels).score, score)
        for models in sizes:
            seconds, subset = timed(partial(best_subset, probabilities[:models], labels))
            scaled = baseline * 2.0 ** (models - len(few))
            ratio = f"{scaled / seconds:,.1f}x" if subset.proven else "not proven"
            yield [name, models, f"{scaled:,.2f}", f"{seconds:.3f}", ratio, "yes" if agrees else "NO"]


def main() -> None:
    """Print the table."""
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--models", type=int, nargs="+", default=[15, 30], help="pool sizes")
    options.add_argument("--rows", type=int, default=1000)
    arguments = options.parse_args()
    columns = ["Pool", "Models", "NumPy, scaled (s)", "Ours (s)", "Speed-up", "Same F1 as NumPy"]
    print_table(columns, measure(arguments.models, arguments.rows))


if __name__ == "__main__":
    main()
