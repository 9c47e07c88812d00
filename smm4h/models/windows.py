"""Reading a post that is longer than a model's length: in overlapping windows, whose answers are then pooled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from smm4h.base.task import Task

# Enough for a sentence or a whole tweet to lie inside some window.
OVERLAP = 64
# A model's length covers this share of its training posts, in steps of `SHORTEST / 2` tokens.
COVERED, SHORTEST = 0.995, 64
# An untrained model that picks its own windows seldom meets a report, and learns nothing. So in training a post's first
# and last windows start this far ahead, in log odds.
HEAD_START = 1.0


def length_for(lengths: Sequence[int], limit: int) -> int:
    """Return the length that suits training posts of these numbers of tokens."""
    step = SHORTEST // 2
    return min(limit, max(SHORTEST, step * math.ceil(np.quantile([0, *lengths], COVERED) / step)))


def split_windows(tokens: list, length: int, head: int, tail: int) -> list[list]:
    """Cut a post's tokens into evenly spaced windows. Each keeps the `head` first and `tail` last special tokens."""
    if len(tokens) <= length:
        return [tokens]
    size, end = length - head - tail, len(tokens) - tail
    count = math.ceil((len(tokens) - length) / (size - min(OVERLAP, size // 2))) + 1
    starts = np.linspace(head, end - size, count).round().astype(int)
    return [tokens[:head] + tokens[start : start + size] + tokens[end:] for start in starts]


@dataclass(frozen=True)
class Windows:
    """How many of a post's tokens are read in all, and the task that says how its windows count."""

    post_length: int
    task: Task

    def split(self, tokens: list, max_length: int, head: int, tail: int) -> list[list]:
        """Return a post's windows, which is the post itself if the model can read it at once."""
        if self.task.metric != "binary" or len(tokens) <= max_length or max_length <= SHORTEST:
            return split_windows(tokens, max_length, head, tail)
        # A report gets lost late in a long window. Titles and closing summaries get short ones of their own.
        halves, short = (split_windows(tokens, size, head, tail) for size in (max_length // 2, SHORTEST))
        return [short[0], *halves, short[-1]] if max_length // 2 > SHORTEST else short

    def weights(self, logits: np.ndarray, posts: Sequence[Sequence], head_start: float = 0) -> list[np.ndarray]:
        """Return the weight of each post's windows, for each class or for all, given their logits in order."""
        edges, logits = np.cumsum([0, *map(len, posts)]), logits.copy()
        logits[np.union1d(edges[:-1], edges[1:] - 1)[:, None], self.task.scored] += head_start
        return [self.task.window_weights(logits[start:end]) for start, end in pairwise(edges)]

    def pool(self, logits: np.ndarray, posts: Sequence[Sequence]) -> np.ndarray:
        """Return each post's logits."""
        if len(logits) == len(posts):
            return logits
        weighted = logits * np.concatenate(self.weights(logits, posts))
        return np.add.reduceat(weighted, list(accumulate(map(len, posts[:-1]), initial=0)))
