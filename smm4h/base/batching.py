"""Cutting work into pieces of bounded size. The same input always splits at the same places."""

import sys
from collections.abc import Iterable, Iterator, Sequence


def chunks(texts: Iterable[str], characters: int, most: int = sys.maxsize) -> Iterator[list[str]]:
    """Yield consecutive texts, closing a chunk once it has that many characters or `most` texts."""
    chunk: list[str] = []
    size = 0
    for text in texts:
        chunk.append(text)
        size += len(text)
        if len(chunk) == most or size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def batches_by_tokens(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Yield rows of like length that pad to about `tokens`, longest first so that a lack of memory shows at once."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__)[::-1]
    start = 0
    while start < len(order):
        size = max(1, tokens // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size
