"""Thresholds that promise a recall or a precision on new posts, from counts on held-out posts."""

import math
from typing import Literal

import numpy as np
from pydantic import BaseModel, model_validator

from smm4h.base.errors import UserError
from smm4h.base.task import Task

Goal = Literal["recall", "precision"]
# The chance that held-out posts flatter a threshold. Precision rises and falls, and so has more tries at that.
RISKS: dict[Goal, float] = {"recall": 0.05, "precision": 0.025}
# The most thresholds that are kept for one class, and for all together.
MOST_CUTS, MOST_IN_ALL = 200, 2000


class Curve(BaseModel):
    """For falling thresholds on a class's margin: the held-out posts above each, and those that have the class."""

    thresholds: list[float]
    given: list[int]
    hits: list[int]

    @model_validator(mode="after")
    def _check_lengths(self) -> "Curve":
        if not len(self.thresholds) == len(self.given) == len(self.hits) > 0:
            raise ValueError("a curve's lists must be equally long")
        return self

    def lower_bounds(self, goal: Goal, times: float = 1) -> np.ndarray:
        """Return what each threshold can promise (Clopper and Pearson), or could with that many `times` the posts."""
        from scipy.special import betaincinv

        hits = times * np.array(self.hits)
        return betaincinv(
            hits, (hits[-1] if goal == "recall" else times * np.array(self.given)) - hits + 1, RISKS[goal]
        )

    def threshold(self, goal: Goal, level: float, label: str) -> float:
        """Return the threshold that keeps the promise, and does best on the other of the two."""
        if len(safe := np.flatnonzero(self.lower_bounds(goal) >= level)):
            return self.thresholds[safe[0 if goal == "recall" else -1]]
        opening = f"A {goal} of {level:g} cannot be promised for {label}"
        enough = (times for times in np.geomspace(1, 100, 400) if (self.lower_bounds(goal, times) >= level).any())
        if (times := next(enough, None)) is None:
            raise UserError(f"{opening}: the model does not reach it on held-out posts. Ask for less, or label more.")
        raise UserError(
            f"{opening} from {self.hits[-1]:,} held-out posts of that class. It takes about "
            f"{math.ceil(times * self.hits[-1]):,}, or {times:.1f} times as many labels. Label more, or ask for less."
        )


def held_out_curves(probabilities: np.ndarray, classes: np.ndarray, groups: np.ndarray, task: Task) -> dict[str, Curve]:
    """Return the curve of each class that has a held-out post, given calibrated probabilities. A group counts once."""
    margins, targets, curves = task.margins(task.logits(probabilities)), task.targets(classes), {}
    for index in np.flatnonzero(targets.any(0)):
        rows = np.unique(2 * groups + targets[:, index], return_index=True)[1]
        own, everything = np.sort(margins[rows, index][targets[rows, index] == 1]), np.sort(margins[rows, index])
        # Closest together at the lowest margins, where a high recall is decided.
        places = np.linspace(0, 1, min(MOST_CUTS, MOST_IN_ALL // task.size)) ** 2 * (len(own) - 1)
        cuts = np.unique((own[places.round().astype(int)] - 1e-4).round(4))[::-1]
        given, hits = ((len(each) - each.searchsorted(cuts, side="right")).tolist() for each in (everything, own))
        curves[task.labels[index]] = Curve(thresholds=cuts.tolist(), given=given, hits=hits)
    return curves
