"""How a model folder, and the models inside it, turn posts into calibrated probabilities."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smm4h.base.errors import UserError, damaged, is_out_of_memory
from smm4h.models.families import KINDS
from smm4h.models.files import MANIFEST, SCREEN
from smm4h.models.manifest import Manifest
from smm4h.text.cleaning import clean


class Scored(NamedTuple):
    """Probabilities of shape (rows, classes), and how many of the posts were too long to be read to the end."""

    probabilities: np.ndarray
    truncated: int


class Batch:
    """Raw posts, cleaned at most once in each style however many models ask."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.cleaned = cache(lambda style: clean(list(texts), style))


Scorer = Callable[[Batch], Scored]


def open_scorer(folder: Path, manifest: Manifest) -> Scorer:
    """Check and load a model, and try it on a post, so that damage shows now and not in the middle of a file."""
    manifest.verify(folder)
    decision = manifest.decision

    def score(batch: Batch) -> Scored:
        each, truncated = zip(*(part(batch) for part in parts), strict=True)
        return Scored(decision.probabilities(np.array(each)), max(truncated))

    try:
        parts = [_open_part(folder, member.folder, manifest) for member in manifest.members]
        parts = parts or [_open_network(folder, manifest)]
        answer = parts[0](Batch(["a"])).probabilities
    except Exception as error:  # safetensors, tokenizers and ONNX Runtime share no narrower type.
        if isinstance(error, UserError | ImportError) or is_out_of_memory(error):
            raise
        raise damaged(folder, f"{type(error).__name__}: {error}".splitlines()[0]) from error
    if answer.shape != (1, len(manifest.labels)) or not np.isfinite(answer).all():
        raise damaged(folder, f"its weights do not give one probability for each label in {MANIFEST}")
    return score


def _open_part(folder: Path, name: str, whole: Manifest) -> Scorer:
    """Open a model inside another. Its name may come from a stranger's manifest."""
    if folder.resolve() not in (folder / name).resolve().parents:
        raise damaged(folder, f"its member {name!r} is not inside it")
    manifest = Manifest.read(folder / name)
    if manifest.labels != whole.labels:
        raise damaged(folder, f"{name} has other labels")
    return open_scorer(folder / name, manifest)


def _open_network(folder: Path, manifest: Manifest) -> Scorer:
    network = KINDS[manifest.kind].code.load(folder, manifest.max_length, manifest.windows, manifest.mixed_precision)
    task = manifest.decision.task

    def ask_network(batch: Batch) -> Scored:
        logits, truncated = network.logits(batch.cleaned(manifest.cleaning))
        return Scored(task.probabilities(logits), truncated)

    if manifest.screen_confidence is None:
        return ask_network
    screen = _open_part(folder, SCREEN, manifest)

    def ask_screen_first(batch: Batch) -> Scored:
        probabilities, truncated = screen(batch)
        if unsure := np.flatnonzero(task.confidence(probabilities) < manifest.screen_confidence).tolist():
            probabilities[unsure], truncated = ask_network(Batch([batch.texts[row] for row in unsure]))
        return Scored(probabilities, truncated)

    return ask_screen_first
