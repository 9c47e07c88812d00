"""The vocabulary and its frozen vectors. Neither depends on any post."""

from contextlib import suppress
from importlib.resources import files
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from smm4h.base.checksums import fingerprint
from smm4h.base.errors import UserError
from smm4h.base.formats import FORMAT_VERSION
from smm4h.base.pretrained import revision
from smm4h.base.storage import atomic, cache_folder
from smm4h.models.cnn_bigru.encoder_vectors import STAND_INS, draw_vectors
from smm4h.models.cnn_bigru.glove import fetch_glove, read_glove
from smm4h.models.cnn_bigru.options import CnnBigruOptions
from smm4h.text.lexicon import health_words

# The standard deviation of a feature in vectors that have no scale of their own.
SCALE = 0.5


def vectors_revision(options: CnnBigruOptions) -> str:
    """Return a value that changes whenever the source of the vectors does."""
    source = options.vectors
    if source in ("glove", "random"):
        return source
    if Path(source).is_file():
        # Hashing gigabytes would cost as much as the cache saves.
        status = Path(source).stat()
        return fingerprint([Path(source).name, status.st_size, status.st_mtime_ns])
    if Path(source).suffix.lower() in (".txt", ".zip"):
        raise UserError(f"There is no file of word vectors at {source}. Correct the path, or set `vectors` to glove.")
    return revision(source)


def check_vectors(options: CnnBigruOptions) -> None:
    """Raise a `UserError` if the vectors cannot be had, without reading or downloading GloVe."""
    # Naming the cache file looks for a file or an encoder.
    if not _cache_file(options).exists() and options.vectors == "glove":
        fetch_glove(dry_run=True)


def load_vectors(options: CnnBigruOptions) -> tuple[list[str], np.ndarray]:
    """Return the vocabulary and a vector of `word_size` for each word, from the cache if it is whole."""
    path = _cache_file(options)
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), path.open("rb") as file, np.load(file) as saved:
        return saved["words"].tolist(), saved["vectors"]
    words, vectors = _make_vectors(options)
    with atomic(path) as draft:
        np.savez(draft, words=words, vectors=vectors)
    return words, vectors


def _cache_file(options: CnnBigruOptions) -> Path:
    key = [FORMAT_VERSION, vectors_revision(options), options.vocabulary_size, options.word_size, health_words()]
    return cache_folder("vectors") / f"{fingerprint(key)}.npz"


def _make_vectors(options: CnnBigruOptions) -> tuple[list[str], np.ndarray]:
    source, count, size = options.vectors, options.vocabulary_size, options.word_size
    if source == "random":
        words = list(dict.fromkeys([*_web_words(count), *STAND_INS, *health_words()]))
        return words, np.random.default_rng(0).normal(0, SCALE, (len(words), size)).astype(np.float32)
    if source == "glove" or Path(source).is_file():
        found = read_glove(fetch_glove() if source == "glove" else Path(source), count, set(health_words()))
        return list(found), _resize(np.stack(list(found.values())), size)
    found = draw_vectors(source, count, health_words())
    vectors = np.stack(list(found.values()))
    vectors = _resize(vectors - vectors.mean(axis=0), size)
    return list(found), vectors * (SCALE / vectors.std())


def _web_words(count: int) -> list[str]:
    """Return the commonest words of the public web counts that hashtags are also split by."""
    with (files("wordsegment") / "unigrams.txt").open(encoding="utf-8") as counts:
        return [line.split()[0] for line in islice(counts, count)]


def _resize(vectors: np.ndarray, size: int) -> np.ndarray:
    """Keep the `size` principal components of wider vectors, and pad narrower ones with zeros."""
    if vectors.shape[1] <= size:
        return np.pad(vectors, ((0, 0), (0, size - vectors.shape[1])))
    centred = vectors - vectors.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    return centred @ axes[:, ::-1][:, :size].copy()
