"""Training one small encoder on a teacher's probabilities."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.errors import UserError
from smm4h.models.backbones import Candidate
from smm4h.models.checkpoints import save_checkpoint
from smm4h.models.inference import tokenize
from smm4h.models.sources import revision
from smm4h.recipe import validated
from smm4h.scoring.manifest import Manifest
from smm4h.text.cleaning import clean
from smm4h.training.batches import Examples
from smm4h.training.defaults import complete, default_batch_size, default_cleaning
from smm4h.training.job import build_model
from smm4h.training.settings import Training
from smm4h.training.trainer import TrainingFailed, fit
from smm4h.training.trial import Trial


def train_student(
    model_name: str,
    texts: Sequence[str],
    targets: np.ndarray,
    manifest: Manifest,
    out: Path,
    settings: dict[str, Any] | None = None,
) -> None:
    """Fit an encoder to `targets`, and write it to `out` with the teacher's labels and task."""
    candidate = Candidate(model_name)
    style = default_cleaning(candidate)
    training = complete(validated(Training, settings or {}), candidate, len(texts))
    assert training.max_length
    batch_size = training.per_device_train_batch_size or default_batch_size(candidate)
    trial = Trial("", candidate, revision(model_name), training, batch_size, style)
    model, tokenizer = build_model(trial, manifest.labels)
    rows, _ = tokenize(tokenizer, clean(texts, style), training.max_length)
    with tempfile.TemporaryDirectory(dir=out.parent) as checkpoints:
        try:
            fit(model, tokenizer, Examples(rows, targets), training, batch_size, Path(checkpoints), title="student")
        except TrainingFailed as failure:
            raise UserError(f"The student {failure}. Lower learning_rate or per_device_train_batch_size.") from failure
    save_checkpoint(model, tokenizer, out)
    own = {"cleaning": style, "max_length": training.max_length, "base_models": [candidate.public_name]}
    single = {"kind": "transformers", "members": [], "scale": 1.0, "bias": None}
    manifest.model_copy(update=own | single).save(out)
