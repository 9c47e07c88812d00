"""Finding a pretrained model's files: in a folder, in the Hub's cache, or on the Hub."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from smm4h.errors import UserError
from smm4h.storage import checksum

SETTINGS = ["*.json", "*.txt", "*.codes", "*.model", "*.spm"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
VOCABULARIES = ["tokenizer.json", "vocab.*", "*.model"]


def _missing(folder: Path) -> list[str]:
    parts = {"config.json": ["config.json"], "weights": WEIGHTS, "tokenizer": VOCABULARIES}
    return [part for part, patterns in parts.items() if not any(any(folder.glob(pattern)) for pattern in patterns)]


def _download(name: str) -> Path:
    # The cache comes first, so that a run works offline and a resumed run meets the same revision.
    for cached in (True, False):
        for weights in WEIGHTS:
            with suppress(*([FileNotFoundError] if cached else [])):
                patterns = {"allow_patterns": [*SETTINGS, weights], "ignore_patterns": ["*/*"]}
                folder = Path(snapshot_download(name, local_files_only=cached, **patterns))  # type: ignore[call-overload]
                if not _missing(folder):
                    return folder
    return folder


@cache
def _from_hub(name: str) -> Path:
    try:
        return _download(name)
    except HFValidationError as error:
        raise UserError(f"The model {name!r} is neither a folder nor a Hub id.") from error
    except Exception as error:  # The client raises many unrelated types for refused and broken connections.
        # Another program may have cached only the files that it needed, which the client counts as incomplete.
        if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
            return Path(config).parent
        raise UserError(
            f"The model {name!r} is not a folder, is not cached, and could not be downloaded from the Hub "
            f"({getattr(error, 'strerror', None) or type(error).__name__}). Check its name and your connection, "
            "run `hf auth login` if it is private, or name a local copy."
        ) from error


def locate(name: str) -> Path:
    """Return the folder that holds a model, downloading it if need be."""
    folder = Path(name) if Path(name).is_dir() else _from_hub(name)
    if missing := _missing(folder):
        raise UserError(f"The model {name!r} has no {' and no '.join(missing)}. Name a Transformers checkpoint.")
    return folder


def revision(name: str) -> str:
    """Return a value that changes whenever the model's files do."""
    return checksum(Path(name)) if Path(name).is_dir() else locate(name).name
