"""Sequences laid end to end, so that no layer works on padding. This file is copied into saved models."""

from typing import NamedTuple

import torch
from torch import Tensor


class Ragged(NamedTuple):
    """The items of several sequences as rows of one matrix, and each sequence's length (at least 1)."""

    values: Tensor
    lengths: Tensor

    @property
    def starts(self) -> Tensor:
        """The row of each sequence's first item."""
        return self.lengths.cumsum(0) - self.lengths

    @property
    def mask(self) -> Tensor:
        """Which places of the padded (sequences, longest) layout hold an item."""
        return prefix_mask(self.lengths)

    def padded(self, fill: float = 0.0) -> Tensor:
        """Return the items as (sequences, longest, features)."""
        mask = self.mask
        return self.values.new_full((*mask.shape, self.values.shape[1]), fill).index_put((mask,), self.values)


def prefix_mask(lengths: Tensor) -> Tensor:
    """Return a row for each length that begins with that many `True`."""
    return torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
