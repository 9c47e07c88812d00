"""Which files of a model go to the Hub. Anything not named here stays where it is."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from smm4h.base.errors import UserError, damaged
from smm4h.base.formats import FORMAT_VERSION
from smm4h.hub.privacy import public_manifest, public_settings
from smm4h.models.families import KINDS
from smm4h.models.files import CODE, MANIFEST, PART, SETTINGS, TOKENIZER
from smm4h.models.manifest import Manifest

Files = dict[str, Path | bytes]


def files_to_upload(folder: Path) -> Files:
    """Return a model's files by their paths in the repo, with settings and manifests in their public form."""
    manifest = Manifest.read(folder)
    manifest.verify(folder)
    files: Files = {MANIFEST: _json({"format_version": FORMAT_VERSION} | public_manifest(manifest).model_dump())}
    if not manifest.members:
        if not (weights := folder / KINDS[manifest.kind].weights).is_file():
            raise damaged(weights)
        files |= {name: folder / name for name in (weights.name, *TOKENIZER) if (folder / name).is_file()}
        for name in SETTINGS:
            files |= _settings_and_code(folder / name)
    for part in [member.folder for member in manifest.members] + [screen.folder for screen in manifest.screens]:
        if not PART.fullmatch(part):
            raise UserError(f"{folder / MANIFEST} names a member outside members/<number>. Save the model again.")
        files |= {f"{part}/{name}": content for name, content in files_to_upload(folder / part).items()}
    return files


def _settings_and_code(path: Path) -> Files:
    if not path.is_file():
        return {}
    try:
        settings = public_settings(json.loads(path.read_bytes()))
    except (ValueError, AttributeError) as error:
        raise damaged(path) from error
    modules = re.findall(r'"(\w+)\.\w+"', json.dumps(settings.get("auto_map")))
    return {path.name: _json(settings)} | {source.name: source for module in modules for source in _code(module)}


def _code(module: str) -> Iterator[Path]:
    """Yield a module that plain Transformers needs, and those it imports.

    They come from this package and not from the model's folder, whose copies may be edited, or were never downloaded.
    """
    if source := CODE.get(f"{module}.py"):
        yield source
        for sibling in re.findall(r"^from \.(\w+) import", source.read_text(encoding="utf-8"), re.MULTILINE):
            yield from _code(sibling)


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()
