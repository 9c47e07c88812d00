"""Scoring that survives an interruption: each chunk's probabilities go to a journal, and finished ones are skipped."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from smm4h import __version__
from smm4h.base.checksums import fingerprint
from smm4h.base.console import progress_bar, say
from smm4h.base.journal import Journal
from smm4h.scoring.loading import chunked
from smm4h.scoring.scorers import Scored

# Gives the answers to a stream of chunks, in their order.
ChunkScorer = Callable[[Iterator[list[str]]], Iterable[Scored]]


class SavedScores:
    """The chunks scored so far, with no post and no id. `inputs` must name the model and the posts."""

    def __init__(self, folder: Path, inputs: Any) -> None:
        self.journal = Journal(folder / f"{fingerprint([__version__, inputs])}.journal")

    def __iter__(self) -> Iterator[Scored]:
        expected = 0
        for number, shape, values, truncated in self.journal:
            # The chunks that follow a damaged one come again later.
            if number == expected:
                yield Scored(np.frombuffer(b64decode(values)).reshape(shape), truncated)
                expected += 1

    def complete(self, texts: Iterable[str], total: int, score: ChunkScorer, title: str) -> None:
        """Score those of the `total` posts that are not in the journal yet."""
        if done := [len(scored.probabilities) for scored in self]:
            say(f"Continuing: {sum(done):,} of {total:,} posts were already scored.")
        with progress_bar() as bar:
            task = bar.add_task(title, total=total, completed=sum(done))
            for number, (values, truncated) in enumerate(score(islice(chunked(texts), len(done), None)), len(done)):
                self.journal.append([number, values.shape, b64encode(values.tobytes()).decode(), int(truncated)])
                bar.advance(task, len(values))
