"""Finding a pretrained model in a folder, in the Hub's cache or on the Hub, and loading all of its weights."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from smm4h.base.checksums import checksum
from smm4h.base.errors import UserError, is_out_of_memory

SETTINGS = ["*.json", "*.txt", "*.codes", "*.model", "*.spm"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
VOCABULARIES = ["tokenizer.json", "vocab.*", "*.model"]
# Transformers patches PyTorch while it builds a model, so two threads cannot load at once.
LOADING = threading.RLock()


def _missing(folder: Path, weights: bool) -> list[str]:
    parts = {"config.json": ["config.json"], "weights": WEIGHTS if weights else ["*"], "tokenizer": VOCABULARIES}
    return [part for part, patterns in parts.items() if not any(any(folder.glob(pattern)) for pattern in patterns)]


def _download(name: str, weights: bool) -> Path:
    # The cache comes first, so that a run works offline and a resumed run meets the same revision.
    for cached in (True, False):
        for more in WEIGHTS if weights else SETTINGS[:1]:
            with suppress(*([FileNotFoundError] if cached else [])):
                patterns = {"allow_patterns": [*SETTINGS, more], "ignore_patterns": ["*/*"]}
                folder = Path(snapshot_download(name, local_files_only=cached, **patterns))  # type: ignore[call-overload]
                if not _missing(folder, weights):
                    return folder
    return folder


@cache
def _from_hub(name: str, weights: bool) -> Path:
    try:
        return _download(name, weights)
    except HFValidationError as error:
        raise UserError(f"The model {name!r} is neither a folder nor a Hub id.") from error
    except Exception as error:  # The client raises many unrelated types for refused and broken connections.
        # Another program may have cached only the files that it needed, which the client counts as incomplete.
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and not _missing(Path(config).parent, weights):
            return Path(config).parent
        raise UserError(
            f"The model {name!r} is not a folder, is not cached, and could not be downloaded from the Hub "
            f"({getattr(error, 'strerror', None) or type(error).__name__}). Check its name and your connection, "
            "run `hf auth login` if it is private, or name a local copy."
        ) from error


def locate(name: str, weights: bool = True) -> Path:
    """Return the folder that holds a model, downloading it if need be, or all of it but its `weights`."""
    folder = Path(name) if Path(name).is_dir() else _from_hub(name, weights)
    if missing := _missing(folder, weights):
        raise UserError(f"The model {name!r} has no {' and no '.join(missing)}. Name a Transformers checkpoint.")
    return folder


def revision(name: str) -> str:
    """Return a value that changes whenever the model's files do."""
    return checksum(Path(name)) if Path(name).is_dir() else locate(name).name


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Within this block, turn off the library's bars and its notices about new heads, which would bury our progress."""
    from transformers.utils.logging import set_tqdm_hook

    logger = logging.getLogger("transformers")
    level, hook = logger.level, set_tqdm_hook(lambda bar, values, options: bar(*values, **options | {"disable": True}))
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
        set_tqdm_hook(hook)


def load_weights(auto_class: Any, name: str, new_head: bool = False, **options: Any) -> Any:
    """Load a model in float32, running none of its code. Transformers would leave a weight that it lacks random."""
    import torch

    folder = locate(name)
    options |= {"dtype": torch.float32, "ignore_mismatched_sizes": True, "trust_remote_code": False}
    # The default lets Transformers swap layers for kernels that it downloads from the Hub.
    options["use_kernels"] = False
    try:
        with LOADING, quiet_transformers():
            model, found = auto_class.from_pretrained(folder, output_loading_info=True, **options)
    except Exception as error:  # PyTorch, pickle and safetensors share no narrower type for a file they cannot read.
        if is_out_of_memory(error):
            raise
        raise UserError(f"The model {name!r} is damaged ({type(error).__name__}). Restore {folder}.") from error
    absent = sorted([*found["missing_keys"], *(key for key, *_ in found["mismatched_keys"])])
    if new_head:
        # A checkpoint that was pretrained on masked words has no pooler either.
        body = "" if model.base_model is model else f"{model.base_model_prefix}."
        absent = [key for key in absent if key.startswith(body) and "pooler" not in key]
    if absent:
        raise UserError(
            f"The model {name!r} lacks {len(absent)} of the weights that its config.json calls for, such as "
            f"{absent[0]}: they are missing, or have other names or sizes. Restore it, or name another checkpoint."
        )
    return model
