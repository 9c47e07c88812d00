"""The training loss."""

from typing import Any

import torch


def summed_loss(outputs: Any, labels: torch.Tensor, num_items_in_batch: Any = None, r_drop: float = 0) -> torch.Tensor:
    """Cross-entropy over the whole step's rows. A mean would be multiplied by accumulation and by the processes.

    With R-Drop (Liang et al., 2021) a training batch holds each post twice, and pays for the two-way KL divergence
    between the answers that dropout gave it.
    """
    rows = len(labels) if num_items_in_batch is None else num_items_in_batch / labels.shape[1]
    logs = outputs.logits.float().log_softmax(-1)
    loss = -(labels.clamp(min=0) * logs).sum()
    if r_drop and logs.requires_grad:
        first, second = (logs * (labels >= 0)).chunk(2)
        loss = loss + 2 * r_drop * ((first.exp() - second.exp()) * (first - second)).sum()
    return loss / rows
