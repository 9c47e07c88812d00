"""Asking an ensemble's members in turn, and each only about the posts that those before it left in doubt."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from smm4h.selection.decision import Decision

# A member's probabilities for some of the rows.
Ask = Callable[[int, np.ndarray], np.ndarray]
# The values of `Decision.doubt` to try, cheapest first.
DOUBTS = (2.0, 3.0, 4.5, 7.0)
# The least F1 that the answers must have on held-out posts, if those of asking every member are the truth.
LEAST_AGREEMENT = 0.995


def _order(weights: tuple[float, ...]) -> list[int]:
    """Heaviest first, in rounds. A candidate's folds have one weight, and tell less than another candidate does."""
    return sorted(range(len(weights)), key=lambda member: (weights[:member].count(weights[member]), -weights[member]))


def ask_in_turn(decision: Decision, ask: Ask, rows: int) -> np.ndarray:
    """Return calibrated probabilities. A post's are from the members that were asked about it."""
    weights, waiting = np.array(decision.weights) / sum(decision.weights), np.arange(rows)
    if decision.doubt is None:
        return decision.probabilities(np.array([ask(member, waiting) for member in range(len(weights))]))
    sums, answers, asked = np.zeros((rows, decision.task.size)), np.zeros((rows, decision.task.size)), 0.0
    for member in _order(decision.weights):
        if not len(waiting):
            break
        sums[waiting] += weights[member] * ask(member, waiting)
        asked += weights[member]
        answers[waiting] = decision.calibrate(sums[waiting] / asked)
        margins = np.abs(decision.task.margins(decision.logits(answers[waiting]))).min(1)
        waiting = waiting[margins < decision.doubt * (1 - asked)]
    return answers


def held_out_in_turn(decision: Decision, each: np.ndarray, models: int) -> np.ndarray:
    """Do the same for members of that many models each, given their held-out probabilities, which one model gave."""
    if decision.doubt is None:
        return decision.probabilities(each)
    split = replace(decision, weights=tuple(np.repeat(decision.weights, models)))
    return ask_in_turn(split, lambda model, rows: each[model // models, rows], each.shape[1])


def with_least_doubt(decision: Decision, each: np.ndarray, models: int) -> Decision:
    """Return the decision that asks fewest members and still gives the same labels to nearly all held-out posts."""
    labels = decision.predict(each)
    for cheaper in (replace(decision, doubt=doubt) for doubt in DOUBTS if len(each) * models > 1):
        if decision.task.f1(decision.classes(held_out_in_turn(cheaper, each, models)), labels) >= LEAST_AGREEMENT:
            return cheaper
    return decision
