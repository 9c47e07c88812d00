"""A linear model in front of a compressed model, which answers for the posts that it is sure of."""

from typing import NamedTuple

import numpy as np

from smm4h.models.linear import LinearModel
from smm4h.scoring.scorers import softmax

HELD_OUT = 0.25
# The screen may contradict the teacher on this share of the rarest class's posts, which bounds its cost in F1.
TOLERANCE = 0.005
# Below this share of posts answered, it saves too little to be worth that cost.
LEAST_SHARE = 0.3


class Screen(NamedTuple):
    """A model, the confidence from which it answers, and the share of held-out posts that it answered."""

    model: LinearModel
    confidence: float
    share: float


def fit_screen(texts: list[str], targets: np.ndarray) -> Screen | None:
    """Fit a screen to the teacher's probabilities, or return None if held-out posts do not show that it is safe."""
    held, fitted = np.split(np.random.default_rng(0).permutation(len(texts)), [int(HELD_OUT * len(texts))])
    teacher = targets[held].argmax(axis=1)
    allowed = int(TOLERANCE * np.bincount(teacher, minlength=targets.shape[1]).min())
    if not allowed:
        return None
    model = LinearModel.fit([texts[row] for row in fitted], targets[fitted])
    probabilities = softmax(model.logits([texts[row] for row in held]))
    sure = probabilities.max(axis=1)
    mistakes = np.sort(sure[probabilities.argmax(axis=1) != teacher])[::-1]
    # The line is drawn at the last mistake allowed, since the next one may lie far below it by chance.
    confidence = mistakes[allowed - 1] if len(mistakes) >= allowed else sure.min()
    share = float(np.mean(sure >= confidence))
    return Screen(model, float(confidence), share) if share >= LEAST_SHARE else None
