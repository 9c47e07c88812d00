"""How sure a quick model must be to answer in the place of a slow one."""

import numpy as np

from smm4h.base.task import Task

# The share of a class's posts whose answer a screen may spoil, each counted by how sure the teacher was of it.
# By the teacher's probabilities, that costs about half as much F1.
MOST_CHANGED = 0.006
# Fewer posts of a class cannot show that a screen finds it.
FEWEST_POSTS = 40


def can_judge(teacher: np.ndarray, task: Task) -> bool:
    """Whether posts with these probabilities hold enough of each class that is scored."""
    return bool(task.targets(task.likeliest(teacher)).sum(0)[task.scored].min() >= FEWEST_POSTS)


def least_confidence(
    screen: np.ndarray, slower: np.ndarray, teacher: np.ndarray, reached: np.ndarray, task: Task
) -> float:
    """Return that confidence, given probabilities for new posts, and which of them reach the screen.

    `slower` answers what the screen passes on. A mistake that it would make too is no cost of the screen.
    """
    ours, theirs, given = (task.targets(task.likeliest(each)) for each in (screen, slower, teacher))
    worse = (np.abs(ours - given) - np.abs(theirs - given)) * reached[:, None]
    leads, sure = np.tanh(np.abs(task.margins(task.logits(teacher))) / 2), task.confidence(screen)
    costs = ((worse * leads)[:, task.scored] / given.sum(0)[task.scored]).mean(1)
    changes = sorted(np.flatnonzero(costs), key=lambda row: -sure[row])
    allowed = int(np.maximum.accumulate(costs[changes].cumsum()).searchsorted(MOST_CHANGED, side="right"))
    # The line is drawn at the last change allowed, since the next one may lie far below it by chance.
    return float(sure[changes[max(allowed - 1, 0)]] if changes else sure[reached].min(initial=1))
