import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from smm4h.models.cnn_bigru.ragged import Ragged
from smm4h.models.cnn_bigru.recurrence import run_packed, run_together


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 7), st.integers(1, 7)), min_size=1, max_size=5))
def test_stepping_together_gives_the_states_and_gradients_of_pytorchs_gru(lengths):
    torch.manual_seed(0)
    grus = nn.ModuleList(nn.GRU(size, 4, batch_first=True, bidirectional=True) for size in (3, 5)).double()
    inputs = [
        Ragged(torch.randn(int(own.sum()), gru.input_size, dtype=torch.double, requires_grad=True), own)
        for gru, own in zip(grus, torch.tensor(lengths).T, strict=True)
    ]
    ours = torch.cat([torch.cat(states) for states in run_together(grus, inputs)])
    stock = torch.cat([torch.cat(run_packed(gru, own)) for gru, own in zip(grus, inputs, strict=True)])
    torch.testing.assert_close(ours, stock)

    leaves, upstream = [*grus.parameters(), *(own.values for own in inputs)], torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(states, leaves, upstream) for states in (ours, stock)))
