"""Which posts a model learnt from, by a short hash, and what a model that never saw each one said of it.

A model's own answer for such a post flatters it, and would spoil a score or a count.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from smm4h.base.errors import damaged
from smm4h.data.matching import text_key
from smm4h.models.files import SEEN


class Seen(NamedTuple):
    """Whether a model learnt from each of some posts, and their held-out probabilities, NaN where there are none."""

    learnt: np.ndarray
    probabilities: np.ndarray

    @property
    def held_out(self) -> np.ndarray:
        """Whether each post has held-out probabilities."""
        return ~np.isnan(self.probabilities[:, 0])


def _keys(texts: Sequence[str]) -> np.ndarray:
    return np.array([xxhash.xxh3_64_intdigest(text_key(text).encode(errors="replace")) for text in texts], np.uint64)


def save_seen(folder: Path, texts: Sequence[str], probabilities: np.ndarray) -> None:
    """Record the posts that the model in `folder` learnt from."""
    table = np.empty(len(texts), [("key", "<u8"), ("probabilities", "<f8", probabilities.shape[1:])])
    table["key"], table["probabilities"] = _keys(texts), probabilities
    # Of a post's repeats, one that has probabilities comes first.
    np.save(folder / SEEN, table[np.lexsort((np.isnan(probabilities[:, 0]), table["key"]))])


def find_seen(folder: Path, texts: Sequence[str], classes: int) -> Seen:
    """Look posts up in a model's record. One from the Hub or an earlier release has none, and knows no post."""
    seen = Seen(np.zeros(len(texts), dtype=bool), np.full((len(texts), classes), np.nan))
    if not (folder / SEEN).is_file():
        return seen
    try:
        table, keys = np.load(folder / SEEN), _keys(texts)
        found = table[table["key"].searchsorted(keys).clip(max=len(table) - 1)]
        seen.learnt[:] = found["key"] == keys
        seen.probabilities[seen.learnt] = found["probabilities"][seen.learnt]
    except (ValueError, EOFError, IndexError) as error:
        raise damaged(folder / SEEN) from error
    return seen
