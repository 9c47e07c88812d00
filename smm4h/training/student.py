"""Choosing a student, and training it on a teacher's probabilities."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from transformers import AutoTokenizer

from smm4h.errors import UserError
from smm4h.models.backbones import Candidate
from smm4h.models.checkpoints import save_checkpoint
from smm4h.models.encoders import read_config
from smm4h.models.inference import tokenize
from smm4h.models.packing import FAMILIES
from smm4h.models.registry import register_models
from smm4h.models.sources import locate, revision
from smm4h.scoring.manifest import Manifest
from smm4h.text.cleaning import clean
from smm4h.training.batches import Examples
from smm4h.training.defaults import complete, default_batch_size, default_cleaning
from smm4h.training.job import build_model
from smm4h.training.settings import Training
from smm4h.training.trainer import TrainingFailed, fit
from smm4h.training.trial import Trial

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
WIDEST_MEMBER = 768
# A new student needs more passes than fine-tuning does, and soft targets keep it from overfitting.
POSTS_SEEN = 64_000
EPOCHS = (2, 8)


@dataclass(frozen=True)
class Student:
    """An encoder to distil into. A member of the teacher has a manifest, and has learnt the training posts already."""

    name: str
    manifest: Manifest | None = None


def _has_fast_tokenizer(name: str) -> bool:
    return AutoTokenizer.from_pretrained(locate(name), config=read_config(name), trust_remote_code=False).is_fast


def choose_student(name: str | None, teacher: Path) -> Student:
    """Return the encoder named, or else the teacher's heaviest member that is small enough to export, or MiniLM."""
    register_models()
    members = sorted(Manifest.read(teacher).members, key=lambda member: -member.weight)
    for folder in [] if name else [teacher / member.folder for member in members] or [teacher]:
        if (manifest := Manifest.read(folder)).kind == "transformers":
            config = read_config(str(folder))
            if (
                config.model_type in FAMILIES
                and config.hidden_size <= WIDEST_MEMBER
                and _has_fast_tokenizer(str(folder))
            ):
                return Student(str(folder), manifest)
    name = name or SMALL_ENCODER
    if not (Candidate(name).is_encoder and _has_fast_tokenizer(name)):
        raise UserError(
            f"{name} cannot be the student. Choose an encoder with a fast tokenizer, such as {SMALL_ENCODER}."
        )
    return Student(name)


def train_student(
    student: Student, texts: Sequence[str], targets: np.ndarray, teacher: Manifest, wanted: Training, out: Path
) -> None:
    """Fit the student to `targets`, and write it to `out` with the teacher's labels and task."""
    candidate, member = Candidate(student.name), student.manifest
    if member:
        defaults = {"num_train_epochs": 1, "max_length": member.max_length}
    else:
        defaults = {"num_train_epochs": int(np.clip(round(POSTS_SEEN / len(texts)), *EPOCHS))}
    chosen = wanted.model_dump(exclude_none=True, include=set(Training.model_fields))
    training = complete(Training.model_validate(defaults | chosen), candidate, len(texts))
    assert training.max_length
    style = member.cleaning if member else default_cleaning(candidate)
    batch_size = training.per_device_train_batch_size or default_batch_size(candidate)
    model, tokenizer = build_model(
        Trial("", candidate, revision(student.name), training, batch_size, style), teacher.labels
    )
    rows, _ = tokenize(tokenizer, clean(texts, style), training.max_length)
    with tempfile.TemporaryDirectory(dir=out.parent) as checkpoints:
        try:
            fit(model, tokenizer, Examples(rows, targets), training, batch_size, Path(checkpoints), title="student")
        except TrainingFailed as failure:
            raise UserError(f"The student {failure}. Lower learning_rate or per_device_train_batch_size.") from failure
    save_checkpoint(model, tokenizer, out)
    base_models = member.base_models if member else [candidate.public_name]
    own = {"cleaning": style, "max_length": training.max_length, "base_models": base_models}
    single = {"kind": "transformers", "members": [], "scale": 1.0, "bias": None}
    teacher.model_copy(update=own | single).save(out)
