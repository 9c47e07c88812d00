"""Word vectors from a file in GloVe's layout: on each line a word and its numbers, commonest word first."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from smm4h.base.errors import UserError
from smm4h.models.cnn_bigru.tokenization_cnn_bigru import WORD

REPOSITORY, ARCHIVE, MEMBER = "stanfordnlp/glove", "glove.twitter.27B.zip", "glove.twitter.27B.200d.txt"
# GloVe Twitter's fillers, and what the `pmi` cleaning style writes for the same things.
FILLERS = {"<url>": "url", "<user>": "user_mention", "<smile>": "emo_pos", "<sadface>": "emo_neg"}


def fetch_glove(dry_run: bool = False) -> Path:
    """Return GloVe Twitter's archive in the Hub's cache. A dry run only checks that it could be downloaded."""
    if isinstance(cached := try_to_load_from_cache(REPOSITORY, ARCHIVE), str):
        return Path(cached)
    try:
        found = hf_hub_download(REPOSITORY, ARCHIVE, dry_run=dry_run)
    except Exception as error:  # The client raises many unrelated types for refused and broken connections.
        raise UserError(
            f"GloVe ({ARCHIVE} in {REPOSITORY}) could not be downloaded from the Hub "
            f"({getattr(error, 'strerror', None) or type(error).__name__}). Check your connection, "
            "or set `vectors` to a local copy or to a small encoder."
        ) from error
    return Path(found if isinstance(found, str) else found.local_path)


def read_glove(path: Path, count: int, extra: set[str]) -> dict[str, np.ndarray]:
    """Return the first `count` words that the tokenizer can give, the fillers, and those of `extra` in the file."""
    common: dict[str, np.ndarray] = {}
    fillers: dict[str, np.ndarray] = {}
    width = 0
    for number, line in enumerate(_lines(path), start=1):
        token, _, numbers = line.partition(b" ")
        word = token.decode(errors="replace")
        wanted = word in extra or (len(common) < count and word == word.lower() and re.fullmatch(WORD, word))
        if wanted or word in FILLERS:
            vector = _parse(numbers, width, f"{path}, line {number}")
            width = len(vector)
            (fillers if word in FILLERS else common).setdefault(FILLERS.get(word, word), vector)
    if not common:
        raise UserError(f"{path} holds no word vectors. Give a file with a word and its numbers on each line.")
    return common | fillers


def _lines(path: Path) -> Iterator[bytes]:
    # Bytes, because one of GloVe's tokens is U+0085, which text treats as white space.
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file:
            yield from file
        return
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if len(names) != 1 and MEMBER not in names:
                raise UserError(f"{path} does not hold {MEMBER}. Unpack it, and set `vectors` to the file to use.")
            with archive.open(MEMBER if MEMBER in names else names[0]) as member:
                yield from member
    except (zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path} is damaged, or is not a zip file. Download it again.") from error


def _parse(numbers: bytes, width: int, place: str) -> np.ndarray:
    try:
        vector = np.array(numbers.split(), dtype=np.float32)
    except ValueError:
        vector = np.empty(0, dtype=np.float32)
    if len(vector) < 2 or len(vector) != (width or len(vector)) or not np.isfinite(vector).all():
        raise UserError(f"{place}: expected a word and {width or 'its'} numbers. Give a whole file, with no header.")
    return vector
