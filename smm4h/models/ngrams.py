"""Hashed n-gram counts for many posts at once, with no Python loop over words or characters.

Saved linear models depend on these hashes: a change to them needs a new format version.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from smm4h.base.batching import chunks

BITS = 19
BUCKETS = 1 << BITS  # words and word pairs take the lower half, character n-grams the upper
LONGEST_NGRAM = 5
# Small enough to stay in the processor's cache, and for a row and a bucket to share 32 bits.
BLOCK_CHARACTERS = 16_000
MIXER = np.uint32(0x9E3779B1)
SPACE = ord(" ")


class Counts(NamedTuple):
    """A sparse matrix of `rows` posts by `BUCKETS`."""

    rows: int
    row: np.ndarray
    bucket: np.ndarray
    times: np.ndarray


def count_ngrams(texts: Sequence[str]) -> Iterator[Counts]:
    """Count words, word pairs and runs of 2 to 5 characters, ignoring case. Yield consecutive blocks of posts."""
    return map(_count_block, chunks((f" {' '.join(text.lower().split())} " for text in texts), BLOCK_CHARACTERS))


def _count_block(texts: list[str]) -> Counts:
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    rows = np.repeat(np.arange(len(texts), dtype=np.uint32), [len(text) for text in texts])
    keys = [row << BITS | _bucket(hashes) for row, hashes in _word_ngrams(codes, rows)]
    keys += [row << BITS | _bucket(hashes) | BUCKETS // 2 for row, hashes in _character_ngrams(codes, rows)]
    distinct, count = np.unique(np.concatenate(keys), return_counts=True)
    distinct = distinct.astype(np.intp)
    return Counts(len(texts), distinct >> BITS, distinct & (BUCKETS - 1), count.astype(np.float32))


def _mix(values: np.ndarray) -> np.ndarray:
    values = values * MIXER
    return values ^ values >> 15


def _bucket(hashes: np.ndarray) -> np.ndarray:
    return hashes * MIXER >> 33 - BITS


def _character_ngrams(codes: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the rows and hashes of the n-grams of each length. A space may only start or end one."""
    hashes = codes
    whole = np.ones(len(codes), bool)
    for last in range(1, LONGEST_NGRAM):
        hashes = _mix(hashes[:-1]) + codes[last:]
        whole = whole[:-1] & (rows[:-last] == rows[last:] if last == 1 else codes[last - 1 : -1] != SPACE)
        yield rows[last:][whole], hashes[whole]


def _word_ngrams(codes: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the rows and hashes of the words, then of the pairs of words."""
    places = np.flatnonzero(_in_word(codes))
    starts = np.flatnonzero(np.diff(places, prepend=-2) > 1)
    offsets = np.arange(len(places)) - np.repeat(starts, np.diff(starts, append=len(places)))
    letters = _mix(_mix(codes[places]) + offsets.astype(np.uint32))
    words, row = np.add.reduceat(letters, starts, dtype=np.uint32), rows[places[starts]]
    yield row, words
    together = row[:-1] == row[1:]
    yield row[1:][together], (_mix(words[:-1]) + words[1:])[together]


def _in_word(codes: np.ndarray) -> np.ndarray:
    """Mark ASCII letters and digits, and all beyond ASCII that is not punctuation, emoji included."""
    ascii_word = ((codes >= ord("a")) & (codes <= ord("z"))) | ((codes >= ord("0")) & (codes <= ord("9")))
    return ascii_word | ((codes >= 0xC0) & ((codes < 0x2000) | (codes > 0x206F)))
