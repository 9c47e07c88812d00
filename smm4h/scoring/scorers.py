"""How a model folder, and the models inside it, turn posts into calibrated probabilities."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smm4h.base.errors import UserError, damaged, is_out_of_memory
from smm4h.models.families import KINDS
from smm4h.models.files import MANIFEST
from smm4h.models.manifest import Manifest, Screen
from smm4h.selection.turns import ask_in_turn
from smm4h.text.cleaning import clean


class Scored(NamedTuple):
    """Probabilities of shape (rows, classes), and how many of the posts were too long to be read to the end."""

    probabilities: np.ndarray
    truncated: int


# It takes raw posts.
Scorer = Callable[[Sequence[str]], Scored]


def open_scorer(folder: Path, manifest: Manifest) -> Scorer:
    """Check and load a model, and try it on a post, so that damage shows now and not in the middle of a file."""
    manifest.verify(folder)
    decision = manifest.decision

    def score(texts: Sequence[str]) -> Scored:
        def ask(part: int, rows: np.ndarray) -> np.ndarray:
            answers.append(parts[part]([texts[row] for row in rows]))
            return answers[-1].probabilities

        answers: list[Scored] = []
        return Scored(ask_in_turn(decision, ask, len(texts)), max(answer.truncated for answer in answers))

    try:
        parts = [_open_part(folder, member.folder, manifest) for member in manifest.members]
        parts = parts or [_open_network(folder, manifest)]
        answer = parts[0](["a"]).probabilities
        parts[0] = reduce(partial(_behind_screen, folder, manifest), manifest.screens[::-1], parts[0])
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

    def ask_network(texts: Sequence[str]) -> Scored:
        logits, truncated = network.logits(clean(texts, manifest.cleaning))
        return Scored(task.probabilities(logits), truncated)

    return ask_network


def _behind_screen(folder: Path, manifest: Manifest, slower: Scorer, screen: Screen) -> Scorer:
    quicker, task = _open_part(folder, screen.folder, manifest), manifest.decision.task

    def ask_screen_first(texts: Sequence[str]) -> Scored:
        probabilities, truncated = quicker(texts)
        if unsure := np.flatnonzero(task.confidence(probabilities) < screen.confidence).tolist():
            probabilities[unsure], cut = slower([texts[row] for row in unsure])
            truncated = max(truncated, cut)
        return Scored(probabilities, truncated)

    return ask_screen_first
