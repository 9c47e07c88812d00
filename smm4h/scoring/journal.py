"""Scoring that survives an interruption: each chunk's probabilities go to a file, and finished chunks are skipped."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import xxhash

from smm4h import __version__
from smm4h.console import progress_bar, say
from smm4h.scoring.loading import chunked
from smm4h.scoring.scorers import Scored
from smm4h.storage import fingerprint

# Gives the answers to a stream of chunks, in their order.
ChunkScorer = Callable[[Iterator[list[str]]], Iterable[Scored]]


def digest(paths: Iterable[Path]) -> str:
    """Hash the contents of files, and this release's number, at the speed of the disk."""
    parts = [__version__]
    for path in paths:
        with path.open("rb") as file:
            parts.append(hashlib.file_digest(file, xxhash.xxh3_128).hexdigest())
    return fingerprint(parts)


def model_digest(folder: Path) -> str:
    """Hash a model, with its members."""
    return digest(filter(Path.is_file, sorted(folder.rglob("[!.]*"))))


class Journal:
    """A file with a checksummed line for each scored chunk. It holds no post and no id.

    Its name must be derived from the model and the posts, since nothing else ties it to them.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def __iter__(self) -> Iterator[Scored]:
        for line in self._whole_lines():
            probabilities, truncated = json.loads(line.partition(b" ")[2])
            yield Scored(np.array(probabilities), truncated)

    def complete(self, texts: Iterable[str], total: int, score: ChunkScorer, title: str) -> None:
        """Score those of the `total` posts that are not in the journal yet."""
        with self.path.open("ab") as file, progress_bar() as bar:
            file.truncate(sum(map(len, self._whole_lines())))
            done = [len(scored.probabilities) for scored in self]
            if done:
                say(f"Continuing: {sum(done):,} of {total:,} posts were already scored.")
            task = bar.add_task(title, total=total, completed=sum(done))
            for scored in score(islice(chunked(texts), len(done), None)):
                content = json.dumps([scored.probabilities.tolist(), int(scored.truncated)]).encode() + b"\n"
                file.write(_checksum(content) + b" " + content)
                file.flush()
                bar.advance(task, len(scored.probabilities))

    def _whole_lines(self) -> Iterator[bytes]:
        """Yield the lines before the first that is torn or damaged."""
        with self.path.open("rb") as file:
            for line in file:
                checksum, _, content = line.partition(b" ")
                if checksum != _checksum(content):
                    return
                yield line


def _checksum(content: bytes) -> bytes:
    return xxhash.xxh3_64_hexdigest(content).encode()
