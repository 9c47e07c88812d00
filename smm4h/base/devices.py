"""Where PyTorch computes, and what that hardware can do."""

import os

import torch
from accelerate.utils import parse_flag_from_env

_IMPORTED_BY = os.getpid()


def best_device() -> str:
    """Return `cuda` if there is a GPU that Accelerate has not been told to leave alone, else `cpu`."""
    if os.getpid() != _IMPORTED_BY:
        # A fork, as `Dataset.map` makes, can use neither its parent's GPU nor its threads: OpenMP would hang.
        torch.set_num_threads(1)
        return "cpu"
    return "cuda" if torch.cuda.is_available() and not parse_flag_from_env("ACCELERATE_USE_CPU") else "cpu"


def has_onednn() -> bool:
    """Whether oneDNN has vector kernels for this CPU, behind the private call that the fast path makes."""
    built = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    return built and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def has_bf16(device: str) -> bool:
    """Whether the device multiplies bfloat16 in hardware. Emulating it is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and has_onednn() and torch.cpu._is_avx512_bf16_supported()
