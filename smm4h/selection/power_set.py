"""The subset of models whose summed probabilities score best: section 3.5 of Aji et al. (2021), made exact and fast."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from smm4h.base.errors import UserError, hint
from smm4h.base.settings import Metric
from smm4h.base.task import Task
from smm4h.selection.subsets import Dispute, LabelDispute, tabu_search, try_all

MAX_MODELS = 256
# In steps of the exact search, where a step is about one row at one leaf. It covers 30 models on 1,000 rows of two
# classes even when nothing can be pruned.
BUDGET = 1_500_000_000
# Up to this many sums, NumPy tries every subset sooner than Numba loads.
SMALL = 2**20
# The exact search takes one label a post. With several, every subset is tried while this many sums hold them.
LARGEST_TABLE = 2**25


@dataclass(frozen=True)
class Subset:
    """Indices of the chosen models, their F1, and whether no other subset can be better."""

    members: tuple[int, ...]
    score: float
    proven: bool


def best_subset(probabilities: ArrayLike, labels: ArrayLike, metric: Metric | None = None) -> Subset:
    """Find the models whose summed probabilities give the best F1.

    `probabilities` is (models, rows, classes), and `labels` holds each row's class index. `metric` is "binary" (F1 of
    class 1), "macro" or "micro"; by default binary for two classes and macro for more. Of equally good subsets the
    smallest wins, then the one with the earliest models. If the pool is too large to finish, the result is the best
    found and `proven` is False.
    """
    pool = _checked_probabilities(probabilities)
    _, rows, classes = pool.shape
    metric = metric or ("binary" if classes == 2 else "macro")
    if metric not in get_args(Metric):
        raise UserError(f"There is no metric {metric!r}. {hint(str(metric), get_args(Metric))}")
    return search(pool, _checked_labels(labels, rows, classes), Task(tuple(map(str, range(classes))), metric))


def search(probabilities: np.ndarray, labels: np.ndarray, task: Task, budget: int = BUDGET) -> Subset:
    """Do the work of `best_subset` on arrays known to be sound, within `budget` steps."""
    dispute = (LabelDispute if task.multi_label else Dispute).of(probabilities, labels, task)
    models, width = len(probabilities), dispute.probabilities[0].size + task.size**2
    if 2**models * width <= (LARGEST_TABLE if task.multi_label else SMALL) or models <= 2:
        members, proven = try_all(dispute), True
    elif isinstance(dispute, LabelDispute):
        members, proven = tabu_search(dispute, max(models, min(50 * models, budget // (models * width)))), False
    else:
        from smm4h.selection.exact import improve

        # The walk gives the exact search a score to beat. On a large pool it is also what finds the answer.
        steps = min(2 ** max(0, models - 22), 50 * models, budget // (models * width))
        members, proven = improve(dispute, tabu_search(dispute, max(1, steps)), budget)
    # The search compares classes by their sums. Dividing could round two of those to a tie.
    sums = probabilities[members].sum(0, dtype=np.float64)
    predicted = task.likeliest(sums / np.sum(members) if task.multi_label else sums)
    return Subset(tuple(np.flatnonzero(members).tolist()), float(task.f1(predicted, labels)), proven)


def _checked_probabilities(probabilities: ArrayLike) -> np.ndarray:
    try:
        pool = np.asarray(probabilities, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise UserError("The probabilities must be numbers, with the same rows and classes for each model.") from error
    if pool.ndim != 3 or pool.size == 0 or pool.shape[2] < 2:
        raise UserError(
            f"The probabilities have shape {pool.shape}. Give (models, rows, classes), with at least one model, "
            "one row and two classes. For a positive class's probability p, give np.stack([1 - p, p], axis=-1)."
        )
    if len(pool) > MAX_MODELS:
        raise UserError(f"There are {len(pool)} models, and the limit is {MAX_MODELS}. Pass only the best of them.")
    # A NaN fails both comparisons. The margin allows for rounding in the user's own arithmetic.
    sound = (pool >= -1e-6) & (pool <= 1 + 1e-6)
    if not sound.all():
        model, row, _ = np.argwhere(~sound)[0]
        raise UserError(
            f"Model {model} has a value in row {row} that is NaN or outside 0 to 1. "
            "Apply softmax to logits, and leave out a model that diverged."
        )
    return pool


def _checked_labels(labels: ArrayLike, rows: int, classes: int) -> np.ndarray:
    try:
        values = np.asarray(labels)
    except ValueError as error:
        raise UserError("The labels are ragged. Give one class index for each row.") from error
    if values.shape != (rows,):
        raise UserError(f"The labels have shape {values.shape}. Give one class index for each of the {rows} rows.")
    if values.dtype.kind not in "biuf" or not np.isin(values, np.arange(classes)).all():
        raise UserError(f"Each label must be the index of a column of the probabilities, from 0 to {classes - 1}.")
    return values.astype(np.int64)
