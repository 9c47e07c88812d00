"""Which files of a model travel to and from the Hub. Anything not named here stays where it is."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from smm4h.errors import UserError
from smm4h.hub.privacy import public_manifest, public_settings
from smm4h.scoring.manifest import MANIFEST, Manifest

Files = dict[str, Path | bytes]

_SETTINGS = ("config.json", "tokenizer_config.json", "special_tokens_map.json")
_TOKENIZER = (
    *("tokenizer.json", "added_tokens.json", "vocab.json", "vocab.txt", "merges.txt", "bpe.codes"),
    *("sentencepiece.bpe.model", "sentencepiece.model", "spiece.model", "spm.model", "tokenizer.model"),
)
_WEIGHTS = {
    "transformers": ("model.safetensors",),
    "linear": ("linear.safetensors",),
    "compressed": ("model.onnx",),
    "ensemble": (),
}
_PARTS = re.compile(r"members/\d+|screen")
_FOLDERS = ("", "screen/", "members/*/")
_MODELS = Path(__file__).parents[1] / "models"


def loading_patterns() -> list[str]:
    """Return patterns for every file that loading may read. None is code or a pickle."""
    names = (MANIFEST, *_SETTINGS, *_TOKENIZER, *(name for weights in _WEIGHTS.values() for name in weights))
    return [folder + name for folder in _FOLDERS for name in names]


def model_files_among(paths: list[str]) -> set[str]:
    """Return the paths in a repo that a push could have written."""
    patterns = loading_patterns() + [folder + name for folder in _FOLDERS for name in _sources()]
    return {path for path in paths if any(fnmatchcase(path, pattern) for pattern in patterns)}


def files_to_upload(folder: Path) -> Files:
    """Return a model's files by their paths in the repo, with settings and manifests in their public form."""
    manifest = Manifest.read(folder)
    files: Files = {MANIFEST: _json(public_manifest(manifest).model_dump())}
    for name in _WEIGHTS[manifest.kind]:
        if not (folder / name).is_file():
            raise UserError(f"{folder / name} is missing. Restore it, or save the model again.")
        files[name] = folder / name
    if manifest.kind in ("transformers", "compressed"):
        files |= {name: folder / name for name in _TOKENIZER if (folder / name).is_file()}
        for name in _SETTINGS:
            files |= _settings_and_code(folder / name)
    for part in _parts(folder, manifest):
        files |= {f"{part}/{name}": content for name, content in files_to_upload(folder / part).items()}
    return files


def _parts(folder: Path, manifest: Manifest) -> list[str]:
    parts = [member.folder for member in manifest.members]
    if manifest.screen_confidence is not None:
        parts.append("screen")
    if not all(map(_PARTS.fullmatch, parts)):
        raise UserError(f"{folder / MANIFEST} names a member outside members/<number>. Save the model again.")
    return parts


def _settings_and_code(path: Path) -> Files:
    if not path.is_file():
        return {}
    try:
        settings = public_settings(json.loads(path.read_bytes()))
    except (ValueError, AttributeError) as error:
        raise UserError(f"{path} is damaged. Restore it, or save the model again.") from error
    modules = re.findall(r'"(\w+)\.\w+"', json.dumps(settings.get("auto_map")))
    return {path.name: _json(settings)} | {source.name: source for module in modules for source in _code(module)}


def _code(module: str) -> Iterator[Path]:
    """Yield a module that plain Transformers needs, and those it imports.

    They come from this package and not from the model's folder, whose copies may be edited, or were never downloaded.
    """
    if source := _sources().get(f"{module}.py"):
        yield source
        for sibling in re.findall(r"^from \.(\w+) import", source.read_text(encoding="utf-8"), re.MULTILINE):
            yield from _code(sibling)


def _sources() -> dict[str, Path]:
    return {source.name: source for source in _MODELS.glob("*/[a-z]*.py")}


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()
