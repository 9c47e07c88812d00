"""A random sample of a stream of posts, in bounded memory."""

import heapq
import random
from collections.abc import Iterable

from smm4h.data import limits


def sample_rows(rows: Iterable[tuple[str, str]], most: int, seed: int = 0) -> list[tuple[str, str]]:
    """Draw at most `most` pairs of an id and a text, fewer if they are long, and return them in their order."""
    draw, size, bar = random.Random(seed), 0, 0.0
    heap: list[tuple[float, int, tuple[str, str]]] = []
    for position, row in enumerate(rows):
        # Once a row has been dropped, none with a lower draw may enter, or short posts would be favoured.
        if (key := draw.random()) >= bar:
            heapq.heappush(heap, (key, position, row))
            size += len(row[1])
            while len(heap) > most or size > limits.LOADED_CHARACTERS:
                bar, _, dropped = heapq.heappop(heap)
                size -= len(dropped[1])
    return [row for _, _, row in sorted(heap, key=lambda entry: entry[1])]
