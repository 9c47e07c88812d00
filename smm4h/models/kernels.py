"""Faster CPU versions of what an encoder spends its time on: products, dropout and allocation."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn import functional

INT16_VALUES = 2**16
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
USUAL_ROWS = 1536
_laid_out: WeakKeyDictionary[nn.Linear, tuple[Tensor, Tensor | None]] = WeakKeyDictionary()


def _product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    """PyTorch sends float32 products to MKL, which leaves the AVX-512 units of non-Intel CPUs idle."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return _product(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight = ctx.saved_tensors
        flat, (of_rows, of_weight, of_bias) = gradient.flatten(0, -2), ctx.needs_input_grad
        return (
            _product(gradient, weight.T) if of_rows else None,
            _product(flat.T, rows.flatten(0, -2).T) if of_weight else None,
            flat.sum(0) if of_bias else None,
        )


@torch.no_grad()
def lay_out(model: nn.Module) -> None:
    """Keep bfloat16 copies, in oneDNN's layout, of weights that will not change. Autocast remakes them at each call."""
    for layer in model.modules():
        if type(layer) is nn.Linear:
            weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.bfloat16(), USUAL_ROWS)
            _laid_out[layer] = weight, None if layer.bias is None else layer.bias.bfloat16()


def linear(layer: nn.Linear, rows: Tensor) -> Tensor:
    """Apply a linear layer."""
    mixed = torch.is_autocast_enabled("cpu")
    if rows.is_cpu and mixed and layer in _laid_out:
        return _product(rows.bfloat16(), *_laid_out[layer])
    if rows.is_cpu and rows.dtype == torch.float32 and not mixed:
        return _OneDnnLinear.apply(rows, layer.weight, layer.bias)
    return functional.linear(rows, layer.weight, layer.bias)


def dropout(layer: nn.Dropout, values: Tensor) -> Tensor:
    """Apply dropout, drawing 16 random bits for a value where PyTorch's serial CPU generator draws a double."""
    if not (values.is_cpu and layer.training and 0 < layer.p < 1):
        return functional.dropout(values, layer.p, layer.training)
    bits = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    cut = round(layer.p * INT16_VALUES) - INT16_VALUES // 2
    kept = bits[: values.numel()].view(values.shape).ge_(cut).to(values.dtype)
    return values * kept.div_(1 - layer.p)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Within this block, have glibc keep freed memory. Mapping fresh pages for each step takes a fifth of the time."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, 2**25)
    libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        libc.mallopt(M_TRIM_THRESHOLD, 2**26)
        libc.malloc_trim(0)
