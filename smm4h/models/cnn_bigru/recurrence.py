"""Several `nn.GRU` layers run at once over ragged input. This file is copied into saved models.

On a CPU, PyTorch's GRU takes a dozen small operations for each step of each direction, and its backward pass makes a
whole weight gradient at every step. Here all directions of all layers advance together, and only what depends on the
previous state is left inside the loop. The weights and the results are those of `nn.GRU`.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from .ragged import Ragged, prefix_mask

DIRECTIONS = ("l0", "l0_reverse")
# The forward and the backward state of every item: two matrices with the rows of the input.
States = tuple[Tensor, Tensor]


def run_bigrus(grus: Sequence[nn.GRU], inputs: Sequence[Ragged]) -> list[States]:
    """Run each bidirectional GRU over its own input (Eq. 6 and 7). All have one hidden size and one batch size."""
    if inputs[0].values.is_cpu:
        return run_together(grus, inputs)
    return [run_packed(gru, sequences) for gru, sequences in zip(grus, inputs, strict=True)]


def run_packed(gru: nn.GRU, sequences: Ragged) -> States:
    """Run one GRU through PyTorch's own kernel, which is cuDNN's on a GPU."""
    packed = pack_padded_sequence(sequences.padded(), sequences.lengths.cpu(), batch_first=True, enforce_sorted=False)
    states, _ = pad_packed_sequence(gru(packed)[0], batch_first=True)
    forward, backward = states[sequences.mask].chunk(2, dim=1)
    return forward, backward


def run_together(grus: Sequence[nn.GRU], inputs: Sequence[Ragged]) -> list[States]:
    """Run all directions of all GRUs in one loop over time."""
    lengths, order = torch.stack([sequences.lengths for sequences in inputs]).amax(0).sort(descending=True)
    # Rows go step by step, longest sequence first, so the sequences still running at a step are a prefix.
    running = prefix_mask(lengths).T
    step, rank = running.nonzero(as_tuple=True)
    projected, weights, biases, ways_back = [], [], [], []
    for gru, sequences in zip(grus, inputs, strict=True):
        for direction, (rows, back) in zip(DIRECTIONS, reading_orders(sequences, order[rank], step), strict=True):
            w_ih, b_ih, w_hh, b_hh = (
                getattr(gru, f"{name}_{direction}") for name in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
            )
            projected.append(linear(sequences.values.index_select(0, rows), w_ih, b_ih))
            weights.append(w_hh)
            biases.append(b_hh)
            ways_back.append(back)
    stacked = torch.stack(projected), torch.stack(weights), torch.stack(biases)
    states = GruSteps.apply(*stacked, running.sum(1).tolist())
    restored = [direction.index_select(0, back) for direction, back in zip(states.unbind(), ways_back, strict=True)]
    return list(zip(restored[::2], restored[1::2], strict=True))


def reading_orders(sequences: Ragged, sequence: Tensor, step: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each direction, return the item that each (sequence, step) reads, and the inverse of that.

    A sequence that ends before its fellows in the other GRUs reads its last item again, and those states go unused.
    """
    start, last = sequences.starts[sequence], sequences.lengths[sequence] - 1
    used = (step <= last).nonzero().squeeze(1)
    step = step.minimum(last)
    return [(rows, used[rows[used].argsort()]) for rows in (start + step, start + last - step)]


class GruSteps(torch.autograd.Function):
    """The recurrence of `nn.GRU`, for inputs that are already projected to (directions, rows, 3 * hidden)."""

    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor, bias: Tensor, batch_sizes: list[int]) -> Tensor:
        size = weight.shape[2]
        state = projected.new_zeros(len(weight), batch_sizes[0], size)
        states, steps = [], []
        for given in projected.split(batch_sizes, dim=1):
            previous = state[:, : given.shape[1]]
            recurrent = torch.baddbmm(bias[:, None], previous, weight.mT)
            reset, update = (given[..., : 2 * size] + recurrent[..., : 2 * size]).sigmoid_().chunk(2, dim=2)
            recalled = recurrent[..., 2 * size :]
            candidate = torch.addcmul(given[..., 2 * size :], reset, recalled).tanh_()
            state = torch.lerp(candidate, previous, update)
            states.append(state)
            steps.append((previous, reset, update, recalled, candidate))
        ctx.save_for_backward(weight)
        ctx.steps, ctx.batch_sizes = steps, batch_sizes
        return torch.cat(states, dim=1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (weight,) = ctx.saved_tensors
        previous, reset, update, recalled, candidate = (torch.cat(part, dim=1) for part in zip(*ctx.steps, strict=True))
        # The slope of each state in its gates' inputs needs no later step, so all are found before the loop.
        by_candidate = (1 - update) * (1 - candidate * candidate)
        by_recalled = by_candidate * reset
        by_reset = by_recalled * recalled * (1 - reset)
        by_update = (previous - candidate) * update * (1 - update)
        d_gates = torch.stack([by_reset, by_update, by_recalled], dim=2)

        d_states = d_states.clone()
        carried = d_states[:, :0]
        steps = zip(*(part.split(ctx.batch_sizes, dim=1) for part in (d_states, d_gates, update)), strict=True)
        for d_state, d_gate, kept in reversed(list(steps)):
            d_state[:, : carried.shape[1]] += carried
            d_gate *= d_state[:, :, None]
            carried = torch.bmm(d_gate.flatten(2).contiguous(), weight).addcmul_(d_state, kept)

        d_weight, d_bias = d_gates.flatten(2).mT @ previous, d_gates.flatten(2).sum(1)
        # The projected input has the same gradients, except that it reaches the candidate without the reset gate.
        d_gates[:, :, 2] = d_states * by_candidate
        return d_gates.flatten(2), d_weight, d_bias, None
