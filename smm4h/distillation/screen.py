"""A linear model in front of a compressed model's student, which answers for the posts that it is sure of."""

from pathlib import Path

import numpy as np

from smm4h.base.task import Task
from smm4h.models.files import SCREEN
from smm4h.models.linear import LinearModel
from smm4h.scoring.loading import Classifier

# The screen is judged on enough posts to hold this many of the rarest class, and may change this many answers there.
RAREST_POSTS = 200
CHANGES = 3
# Holding out more would cost the student more than a screen is worth.
MOST_HELD_OUT = 0.2
# Below this share of posts answered, a screen saves too little to be worth any change.
LEAST_SHARE = 0.3


def hold_out(targets: np.ndarray, task: Task) -> list[np.ndarray]:
    """Return the rows on which to judge a screen, which are none if posts are few, and the rows to learn from."""
    rarest = int(task.targets(task.likeliest(targets[:, : task.size])).sum(0).min())
    held = len(targets) * RAREST_POSTS // rarest if rarest * MOST_HELD_OUT >= RAREST_POSTS else 0
    return np.split(np.random.default_rng(0).permutation(len(targets)), [held])


def least_confidence(probabilities: np.ndarray, student: np.ndarray, task: Task) -> float:
    """Find how sure a screen must be to stand in for the classes that the student gave to posts that neither saw."""
    sure = task.confidence(probabilities)
    changes = np.sort(sure[(task.targets(task.likeliest(probabilities)) != task.targets(student)).any(1)])[::-1]
    # The line is drawn at the last change allowed, since the next one may lie far below it by chance.
    return float(changes[CHANGES - 1] if len(changes) >= CHANGES else sure.min())


def add_screen(screen: LinearModel, unseen: list[str], folder: Path) -> float:
    """Put a screen in front of the student in `folder` if it earns its place. Return the share that it answers."""
    student = Classifier(folder)
    task = student.decision.task
    probabilities = task.probabilities(screen.logits(unseen)[0])
    confidence = least_confidence(probabilities, student.decision.classes(student.predict_proba(unseen)), task)
    if (share := float(np.mean(task.confidence(probabilities) >= confidence))) < LEAST_SHARE:
        return 0.0
    screen.save(folder / SCREEN)
    whole_posts = {"cleaning": "none", "max_length": None, "post_length": None}
    student.manifest.but(kind="linear", base_models=[], **whole_posts).save(folder / SCREEN)
    student.manifest.but(screen_confidence=confidence).save(folder)
    return share
