"""Keeping posts, ids, tokens and local paths out of the files that are allowed to leave."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from smm4h.base.errors import UserError, damaged
from smm4h.data.splits import SAVED, open_splits
from smm4h.models.manifest import HUB_ID, Manifest

_TOKEN = r"hf_[A-Za-z0-9]{30,}"
# Transformers saves the arguments that a model was loaded with.
_PRIVATE_KEY = re.compile(r"_?name_or_path|(hub_|hf_|use_auth_|access_)?token|.*_(file|dir|path)")
_VERBATIM_KEY = re.compile(
    r"id2label|label2id|added_tokens_decoder|(bos|eos|unk|sep|pad|cls|mask)_token|.*special_tokens"
)
# An architecture is described in numbers and single words. These mark a sentence, a path, a token or a post's id.
_NOT_A_SETTING = re.compile(rf"\S\s+\S|[/\\]|{_TOKEN}|^\d{{10,20}}$")


def public_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return a model's or a tokenizer's settings, without any that tell of this machine or its data."""
    kept = {}
    for key, value in settings.items():
        if _PRIVATE_KEY.fullmatch(key) or _NOT_A_SETTING.search(key):
            continue
        if _VERBATIM_KEY.fullmatch(key):
            kept[key] = value
        elif isinstance(value, dict):
            kept[key] = public_settings(value)
        elif not any(map(_NOT_A_SETTING.search, _leaves(value))):
            kept[key] = value
    return kept


def _leaves(value: Any) -> Iterator[str]:
    """Yield every key and plain value inside parsed JSON, as text."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    else:
        yield str(value)


def public_manifest(manifest: Manifest) -> Manifest:
    """Return the manifest with any folder or file that it names cut to its last part."""
    bases = [
        name if HUB_ID.fullmatch(name) and not Path(name).exists() else _last(name) for name in manifest.base_models
    ]
    return manifest.but(base_models=list(dict.fromkeys(bases)), task=_last(manifest.task), id=None)


def _last(path: str) -> str:
    # Windows' rules split on either kind of slash.
    return PureWindowsPath(path).name


def check_nothing_private(files: Mapping[str, Path | bytes], folder: Path, token: str) -> None:
    """Refuse files that still hold something private. Editing a vocabulary or weights would change the model."""
    roots = {folder.resolve().parent, Path.home(), Path.cwd(), Path(sys.prefix)}
    # A path of a few bytes would turn up in weights by chance.
    paths = [(root.as_posix() + "/").encode() for root in roots if len(root.as_posix()) >= len("/root")]
    posts = _posts_and_ids(folder)
    for name, source in files.items():
        content = source.read_bytes() if isinstance(source, Path) else source
        found = {
            "an access token": token.encode() in content or re.search(_TOKEN.encode(), content),
            "a local path": any(path in content for path in paths),
            "a post, or a post's id": posts and not posts.isdisjoint(_entries(folder / name, content)),
        }
        if what := " and ".join(kind for kind, present in found.items() if present):
            raise UserError(f"Nothing was pushed, because {name} holds {what}. Remove that, or train the model again.")


def _posts_and_ids(folder: Path) -> set[str]:
    """Return the posts and ids of the run that holds the model, but for those short enough to be in any vocabulary."""
    saved = folder.resolve().parent / "posts"
    if not (saved / SAVED).is_file():
        return set()
    splits = open_splits(saved)
    parts = [posts for posts in (splits.train, splits.valid, splits.test, splits.unlabelled) if posts]
    texts = {text.strip().lower() for posts in parts for text in posts.texts if len(text.split()) > 2}
    ids = {post_id.lower() for posts in parts for post_id in posts.ids if len(post_id) >= 10 and not post_id.isalpha()}
    return (texts | ids) - {label.lower() for label in splits.labels}


def _entries(path: Path, content: bytes) -> set[str]:
    """Return the entries of a vocabulary or a file of settings."""
    if path.suffix == ".json":
        try:
            entries = [*_leaves(json.loads(content))]
        except ValueError as error:
            raise damaged(path) from error
    elif path.suffix in (".txt", ".codes"):
        text = content.decode(errors="replace")
        entries = text.splitlines() + text.split()
    else:
        return set()
    return {entry.strip().lower() for entry in entries}
