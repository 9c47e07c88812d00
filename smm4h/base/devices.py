"""Where PyTorch computes, and what that hardware can do."""

import os
import shutil
import subprocess
import warnings
from functools import cache

import torch
from accelerate.utils import parse_flag_from_env

from smm4h.base.console import say

_IMPORTED_BY = os.getpid()
# Narrower products gain less from 16 bits than converting to them costs.
NARROWEST_FOR_16_BITS = 256
# CUDA 13 needs this driver, and this compute capability. The builds for CUDA 12.6 serve what is older.
CUDA_13_DRIVER, CUDA_13_CAPABILITY = 580, 7.5


def best_device() -> str:
    """Return `cuda` or Apple's `mps` if there is a GPU that Accelerate has not been told to leave alone, else `cpu`."""
    if os.getpid() != _IMPORTED_BY:
        # A fork, as `Dataset.map` makes, can use neither its parent's GPU nor its threads: OpenMP would hang.
        torch.set_num_threads(1)
        return "cpu"
    return "cpu" if parse_flag_from_env("ACCELERATE_USE_CPU") else _usable_device()


@cache
def _usable_device() -> str:
    with warnings.catch_warnings(action="ignore"):
        if torch.cuda.is_available() and _has_kernels():
            return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    if os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and (card := _nvidia_card()):
        say(_why_unusable(*card))
    return "cpu"


def _has_kernels() -> bool:
    """Whether the GPU is as new as the oldest that this PyTorch was built for. It counts as available either way."""
    built = [int(name[3:]) for name in torch.cuda.get_arch_list() if name.startswith("sm_") and name[3:].isdigit()]
    major, minor = torch.cuda.get_device_capability()
    return 10 * major + minor >= min(built, default=0)


def _nvidia_card() -> tuple[str, int, float] | None:
    """Return the first GPU's name, its driver's major version and its compute capability, as the driver reports."""
    if not (program := shutil.which("nvidia-smi")):
        return None
    query = [program, "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    try:
        name, driver, capability = subprocess.check_output(query, text=True, timeout=20).splitlines()[0].split(", ")
        return name, int(driver.split(".")[0]), float(capability)
    except (subprocess.SubprocessError, OSError, ValueError, IndexError):
        return None


def _why_unusable(name: str, driver: int, capability: float) -> str:
    version, cuda = torch.__version__.split("+")[0], torch.version.cuda
    old_card, old_driver = capability < CUDA_13_CAPABILITY, driver < CUDA_13_DRIVER
    opening = f"The GPU ({name}) cannot be used, so this runs on the CPU"
    if cuda is None:
        cause = "is built without CUDA"
    elif old_card or old_driver:
        lack = "has dropped this GPU" if old_card else f"needs driver {CUDA_13_DRIVER}, and this is {driver}"
        cause = f"is built for CUDA {cuda}, which {lack}"
    else:
        return f"{opening}: CUDA did not start. `python -c 'import torch; torch.cuda.init()'` says why."
    index = f"https://download.pytorch.org/whl/{'cu126' if old_card or old_driver else 'cu130'}"
    return f"{opening}: this PyTorch {cause}. To mend it: pip install --force-reinstall torch=={version} -i {index}"


def send(values: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Put a tensor on a device, without waiting for CUDA. Apple's GPU could read it after it has been freed."""
    return values.to(device, non_blocking=device.type == "cuda")


def has_onednn() -> bool:
    """Whether oneDNN can use AVX-512, behind the private calls that the fast path makes. With AVX2, MKL is faster."""
    calls = "_linear_pointwise", "_reorder_linear_weight"
    built = torch.backends.mkldnn.is_available() and all(hasattr(torch.ops.mkldnn, name) for name in calls)
    return built and torch.backends.cpu.get_cpu_capability() == "AVX512"


def has_bf16(device: str) -> bool:
    """Whether the device multiplies bfloat16 in hardware. Emulating it is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and has_onednn() and torch.cpu._is_avx512_bf16_supported()


def fastest_precision(device: str, width: int) -> torch.dtype:
    """Return the type in which a device best multiplies a model of this width. A T4 or a V100 has float16 alone."""
    if width < NARROWEST_FOR_16_BITS:
        return torch.float32
    if has_bf16(device):
        return torch.bfloat16
    return torch.float16 if device == "cuda" and torch.cuda.get_device_capability() >= (7, 0) else torch.float32
