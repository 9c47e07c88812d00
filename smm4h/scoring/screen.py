"""A linear model in front of a compressed model's student, which answers for the posts that it is sure of."""

from typing import NamedTuple

import numpy as np

from smm4h.models.linear import LinearModel
from smm4h.scoring.scorers import softmax

# The screen is judged on enough posts to hold this many of the rarest class, and may change this many answers there.
RAREST_POSTS = 200
CHANGES = 3
# Holding out more would cost the student more than a screen is worth.
MOST_HELD_OUT = 0.2
# Below this share of posts answered, a screen saves too little to be worth any change.
LEAST_SHARE = 0.3


class Screen(NamedTuple):
    """The confidence from which a screen answers, and the share of held-out posts that it answered."""

    confidence: float
    share: float


def hold_out(targets: np.ndarray) -> list[np.ndarray]:
    """Return the rows on which to judge a screen, which are none if posts are few, and the rows to learn from."""
    rarest = np.bincount(targets.argmax(axis=1), minlength=targets.shape[1]).min()
    held = len(targets) * RAREST_POSTS // rarest if rarest * MOST_HELD_OUT >= RAREST_POSTS else 0
    return np.split(np.random.default_rng(0).permutation(len(targets)), [held])


def judge_screen(model: LinearModel, unseen: list[str], student: np.ndarray) -> Screen | None:
    """Find how sure `model` must be to stand in for the classes that the student gave to posts that neither saw."""
    probabilities = softmax(model.logits(unseen))
    sure = probabilities.max(axis=1)
    changes = np.sort(sure[probabilities.argmax(axis=1) != student])[::-1]
    # The line is drawn at the last change allowed, since the next one may lie far below it by chance.
    confidence = changes[CHANGES - 1] if len(changes) >= CHANGES else sure.min()
    share = float(np.mean(sure >= confidence))
    return Screen(float(confidence), share) if share >= LEAST_SHARE else None
