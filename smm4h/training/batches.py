"""Batches that are the same however many processes share them, and wherever a run resumes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.data import DataLoader
from transformers import PreTrainedTokenizerBase

from smm4h.models.checkpoint import Row, collate

IGNORED = -100.0


@dataclass
class Examples(torch.utils.data.Dataset):
    """Token rows, each with a weight for every class: one-hot, weighted or soft."""

    rows: list[Row]
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[Row, np.ndarray]:
        # A process whose share of the last batch is empty must still take the step.
        if index < 0:
            return self.rows[0], np.full_like(self.targets[0], IGNORED)
        return self.rows[index], self.targets[index]

    def by_length(self) -> "Examples":
        """Return the examples sorted so that batches need little padding."""
        order = np.argsort([len(row["input_ids"]) for row in self.rows], kind="stable")
        return Examples([self.rows[index] for index in order], self.targets[order])


def make_batch(tokenizer: PreTrainedTokenizerBase, examples: list[tuple[Row, np.ndarray]]) -> dict[str, torch.Tensor]:
    """Turn examples into the model's inputs and `labels`."""
    rows, targets = zip(*examples, strict=True)
    return collate(tokenizer, rows) | {"labels": torch.from_numpy(np.stack(targets)).float()}


@dataclass
class ShardedBatches:
    """One process's part of each shuffled batch. Accelerate's own sharding repeats rows to fill the last one."""

    rows: int
    batch_size: int
    seed: int
    rank: int
    ranks: int
    epoch: int = 0

    def __len__(self) -> int:
        return math.ceil(self.rows / self.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        order = np.random.default_rng([self.seed, self.epoch]).permutation(self.rows).tolist()
        for start in range(0, self.rows, self.batch_size):
            yield order[start : start + self.batch_size][self.rank :: self.ranks] or [-1]


class EpochLoader(DataLoader):
    """A loader of `ShardedBatches` that the Trainer can tell the epoch."""

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next pass."""
        self.batch_sampler.epoch = epoch  # type: ignore[union-attr]
