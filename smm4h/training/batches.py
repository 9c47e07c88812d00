"""Batches that are the same however many processes share them, and wherever a run resumes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from smm4h.base.devices import send
from smm4h.models.checkpoint import Checkpoint, Post

IGNORED = -100.0


@dataclass
class Examples(torch.utils.data.Dataset):
    """Tokenized posts, each with a weight for every outcome: one-hot, weighted or soft."""

    posts: list[Post]
    targets: np.ndarray
    # Each post's chance of being in an epoch, if some are skipped. It then counts for those that were.
    chances: np.ndarray | None = None

    @property
    def rows_read(self) -> int:
        """The posts in an epoch."""
        return len(self) if self.chances is None else math.ceil(self.chances.sum())

    def __len__(self) -> int:
        return len(self.posts)

    def __getitem__(self, index: int) -> tuple[Post, np.ndarray]:
        # A process whose share of the last batch is empty must still take the step.
        if index < 0:
            return self.posts[0][:1], np.full_like(self.targets[0], IGNORED)
        weight = 1 if self.chances is None else self.rows_read / len(self) / self.chances[index]
        return self.posts[index], self.targets[index] * weight

    def lengths(self) -> np.ndarray:
        """Return the most tokens that each post brings to a batch."""
        return np.array([max(len(row["input_ids"]) for row in post) for post in self.posts])

    def by_length(self) -> "Examples":
        """Return the examples sorted so that batches need little padding."""
        order = np.argsort(self.lengths(), kind="stable")
        return Examples([self.posts[index] for index in order], self.targets[order])


def make_batch(network: Checkpoint, examples: list[tuple[Post, np.ndarray]], copies: int = 1) -> dict[str, Any]:
    """Turn examples into the model's inputs and `labels`."""
    posts, targets = zip(*examples, strict=True)
    labels = send(torch.from_numpy(np.stack(targets * copies)).float(), network.model.device)
    return network.inputs(network.training_windows(posts) * copies) | {"labels": labels}


@dataclass
class ShardedBatches:
    """One process's share of each shuffled batch, in `parts`. Accelerate's sharding would repeat rows."""

    rows: int
    batch_size: int
    seed: int
    rank: int
    ranks: int
    parts: int = 1
    epoch: int = 0
    chances: np.ndarray | None = None

    def __len__(self) -> int:
        rows = self.rows if self.chances is None else math.ceil(self.chances.sum())
        return math.ceil(rows / self.batch_size) * self.parts

    def __iter__(self) -> Iterator[list[int]]:
        order = np.random.default_rng([self.seed, self.epoch]).permutation(self.rows)
        if self.chances is not None:
            # Systematic sampling, which gives every epoch the same length.
            order = order[self.chances[order].cumsum()[:-1].searchsorted(np.arange(math.ceil(self.chances.sum())))]
        for start in range(0, len(order), self.batch_size):
            share = order[start : start + self.batch_size][self.rank :: self.ranks].tolist()
            yield from (share[part :: self.parts] or [-1] for part in range(self.parts))


class EpochLoader(DataLoader):
    """A loader of `ShardedBatches` that the Trainer can tell the epoch."""

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next pass."""
        self.batch_sampler.epoch = epoch  # type: ignore[union-attr]
