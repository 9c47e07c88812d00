"""The JSON files that runs and models store, and the migration that every read of an earlier format goes through."""

import json
from pathlib import Path
from typing import Any

from smm4h.base.errors import UserError, damaged
from smm4h.base.storage import atomic

FORMAT_VERSION = 2


def write_stored(path: Path, content: dict[str, Any]) -> None:
    """Write a JSON file in the current format."""
    text = json.dumps({"format_version": FORMAT_VERSION} | content, indent=1, ensure_ascii=False)
    with atomic(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_stored(path: Path) -> dict[str, Any]:
    """Read a JSON file of any released format as one of the current format. The file is left as it is."""
    try:
        content = json.loads(path.read_bytes())
        version = content.pop("format_version")
        if version <= FORMAT_VERSION:
            return _from_version_1(path.name, content) if version == 1 else content
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(path) from error
    raise UserError(f"{path} was written by a later release (format {version}). Upgrade smm4h.")


def is_version_1_run(folder: Path) -> bool:
    """Whether a folder holds trials from before smm4h marked the folders that are its own."""
    return any(folder.glob(f"trials/{'[0-9a-f]' * 16}/**/.checksum"))


def _with_version_1_style(content: dict[str, Any]) -> dict[str, Any]:
    style = content.get("cleaning", "none")
    return content | {"cleaning": style if style == "none" else f"{style}-v1"}


def _from_version_1(name: str, content: dict[str, Any]) -> dict[str, Any]:
    """A model needs no `offsets` or `post_length`: it keeps its thresholds, its cut posts and float32."""
    match name:
        case "smm4h.json":
            if (confidence := content.pop("screen_confidence", None)) is not None:
                content["screens"] = [{"folder": "screen", "confidence": confidence}]
            return _with_version_1_style(content)
        case "run.json":
            trials = {key: _with_version_1_style(trial) for key, trial in content.pop("trials").items()}
            for trial in trials.values():
                trial["training"]["bf16"] = False
            content["entries"] = [
                {"candidate": trial | {"model": trial["candidate"] | {"options": trial["options"]}}, "trials": [key]}
                for key, trial in trials.items()
                if not trial["refit"]
            ]
            content["comparisons"], content["posts"] = content.pop("outcomes"), None
        case "result.json" if content["result"]["status"] == "collapsed":
            # That was judged at a threshold of one half. It is now judged from the probabilities, as they are read.
            content["result"] |= {"status": "finished", "reason": ""}
    return content
