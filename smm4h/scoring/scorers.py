"""How each kind of model folder turns posts into probabilities."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smm4h.errors import UserError
from smm4h.models.linear import LinearModel
from smm4h.scoring.manifest import MANIFEST, Manifest
from smm4h.selection.calibration import Calibration
from smm4h.text.cleaning import clean

SCREEN = "screen"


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
    """Load a model's weights and try them on a post, so that damage shows now and not in the middle of a file."""
    try:
        scorer = OPENERS[manifest.kind](folder, manifest)
        answer = scorer(Batch(["a"])).probabilities
    except (UserError, ImportError, MemoryError):
        raise
    except Exception as error:
        # safetensors, tokenizers and ONNX Runtime share no narrower type for a file that they cannot read.
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise _damaged(folder, cause) from error
    if answer.shape != (1, len(manifest.labels)) or not np.isfinite(answer).all():
        raise _damaged(folder, f"its weights do not give one probability for each label in {MANIFEST}")
    return scorer


def softmax(logits: np.ndarray) -> np.ndarray:
    """Turn (rows, classes) logits into probabilities, in double precision."""
    odds = np.exp(logits.astype(float) - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _damaged(folder: Path, cause: str) -> UserError:
    return UserError(f"The model in {folder} is damaged ({cause}). Restore it, or repeat the command that made it.")


def _open_part(folder: Path, name: str, labels: list[str]) -> Scorer:
    """Open a model inside another. Its name may come from a stranger's manifest."""
    part = folder / name
    if folder.resolve() not in part.resolve().parents:
        raise _damaged(folder, f"its member {name!r} is not inside it")
    manifest = Manifest.read(part)
    if manifest.labels != labels:
        raise _damaged(folder, f"{name} has other labels")
    return open_scorer(part, manifest)


def _open_transformers(folder: Path, manifest: Manifest) -> Scorer:
    from smm4h.models.checkpoints import load_checkpoint
    from smm4h.models.inference import predict_logits

    model, tokenizer = load_checkpoint(folder)
    max_length = manifest.max_length or tokenizer.model_max_length

    def score(batch: Batch) -> Scored:
        logits, truncated = predict_logits(model, tokenizer, batch.cleaned(manifest.cleaning), max_length)
        return Scored(softmax(logits), truncated)

    return score


def _open_linear(folder: Path, manifest: Manifest) -> Scorer:
    model = LinearModel.load(folder)
    return lambda batch: Scored(softmax(model.logits(batch.cleaned(manifest.cleaning))), 0)


def _open_ensemble(folder: Path, manifest: Manifest) -> Scorer:
    members = [_open_part(folder, member.folder, manifest.labels) for member in manifest.members]
    weights = [member.weight for member in manifest.members]
    calibration = Calibration(manifest.scale, tuple(manifest.bias or [0.0] * len(manifest.labels)))

    def score(batch: Batch) -> Scored:
        answers = [member(batch) for member in members]
        mean = np.average([answer.probabilities for answer in answers], axis=0, weights=weights)
        return Scored(calibration.apply(mean), max(answer.truncated for answer in answers))

    return score


def _open_compressed(folder: Path, manifest: Manifest) -> Scorer:
    from smm4h.scoring.runtime import OnnxModel

    if manifest.max_length is None:
        raise _damaged(folder, f"{MANIFEST} has no max_length")
    student = OnnxModel(folder, manifest.max_length)

    def ask_student(batch: Batch) -> Scored:
        logits, truncated = student.logits(batch.cleaned(manifest.cleaning))
        return Scored(softmax(logits), truncated)

    if manifest.screen_confidence is None:
        return ask_student
    screen = _open_part(folder, SCREEN, manifest.labels)

    def score(batch: Batch) -> Scored:
        probabilities = screen(batch).probabilities
        unsure = np.flatnonzero(probabilities.max(axis=1) < manifest.screen_confidence)
        if not len(unsure):
            return Scored(probabilities, 0)
        probabilities[unsure], truncated = ask_student(Batch([batch.texts[row] for row in unsure.tolist()]))
        return Scored(probabilities, truncated)

    return score


OPENERS: dict[str, Callable[[Path, Manifest], Scorer]] = {
    "transformers": _open_transformers,
    "linear": _open_linear,
    "ensemble": _open_ensemble,
    "compressed": _open_compressed,
}
