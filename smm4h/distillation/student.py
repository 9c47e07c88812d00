"""Choosing the students, and training one on a teacher's probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from smm4h.base.errors import UserError
from smm4h.base.pretrained import quiet_transformers
from smm4h.base.randomness import own_randomness
from smm4h.base.task import Task
from smm4h.distillation.settings import Compression
from smm4h.models.checkpoint import Checkpoint, tokenize
from smm4h.models.encoders import NARROW, read_config, read_tokenizer
from smm4h.models.families import KINDS, ModelSpec
from smm4h.models.manifest import Manifest
from smm4h.models.packing import MODEL_TYPES
from smm4h.text.cleaning import clean
from smm4h.training.batches import Examples
from smm4h.training.candidates import make_candidate
from smm4h.training.plan import SMALL_ENCODER
from smm4h.training.running import build
from smm4h.training.settings import Training
from smm4h.training.trainer import TrainingFailed, fit

WIDEST_MEMBER = 768
# A new student needs more passes than fine-tuning does, and soft targets keep it from overfitting.
POSTS_SEEN = 64_000
EPOCHS = (2, 8)


@dataclass(frozen=True)
class Student:
    """An encoder to distil into. A member of the teacher has a manifest, and has learnt the training posts already."""

    model: ModelSpec
    member: Manifest | None = None

    @property
    def style(self) -> str:
        """Its cleaning."""
        return self.member.cleaning if self.member else self.model.style(None)

    @property
    def base_models(self) -> list[str]:
        """What its card credits."""
        return self.member.base_models if self.member else [self.model.public_name]

    @property
    def is_small(self) -> bool:
        """Whether no screen but a linear one would be much quicker."""
        return read_config(self.model.name).hidden_size <= NARROW


def _members_that_export(teacher: Path) -> Iterator[Student]:
    """Yield them heaviest first."""
    members = sorted(Manifest.read(teacher).members, key=lambda member: -member.weight)
    for folder in [teacher / member.folder for member in members] or [teacher]:
        if KINDS[(manifest := Manifest.read(folder)).kind].pretrained:
            config = read_config(str(folder))
            exports = config.model_type in MODEL_TYPES and config.hidden_size <= WIDEST_MEMBER
            if exports and read_tokenizer(str(folder)).is_fast:
                yield Student(ModelSpec(str(folder)), manifest)


def _named(name: str) -> Student:
    model = ModelSpec(name)
    if not (model.family.pretrained and read_tokenizer(model.name).is_fast):
        raise UserError(f"{model} cannot be the student. Name an encoder with a fast tokenizer, like {SMALL_ENCODER}.")
    model.family.code.check(model)
    return Student(model)


def choose_students(settings: Compression, teacher: Path) -> tuple[Student | None, Student]:
    """Return the small encoder that is to screen posts, if any, and the student that answers the rest."""
    members = _members_that_export(teacher)
    student = _named(settings.student) if settings.student else next(members, None) or _named(SMALL_ENCODER)
    if settings.small_student:
        return None if settings.small_student == "none" else _named(settings.small_student), student
    if settings.student or student.is_small:
        return None, student
    return next((member for member in members if member.is_small), None) or _named(SMALL_ENCODER), student


@own_randomness()
@quiet_transformers()
def train_student(
    student: Student, texts: Sequence[str], targets: np.ndarray, task: Task, wanted: Training, checkpoints: Path
) -> Checkpoint:
    """Fit the student to `targets`."""
    epochs = 1 if student.member else int(np.clip(round(POSTS_SEEN / len(texts)), *EPOCHS))
    inherited = student.member.model_dump(include={"max_length", "post_length"}) if student.member else {}
    unset = {key: value or 0 for key, value in inherited.items() if getattr(wanted, key) is None}
    wanted = wanted.but(num_train_epochs=wanted.num_train_epochs or epochs, **unset)
    candidate = make_candidate(student.model, wanted, tuple(texts), cleaning=student.style)
    network = build(candidate, task)
    posts, _ = tokenize(network.tokenizer, clean(texts, student.style), network.max_length, network.windows)
    try:
        fit(network, candidate, task, Examples(posts, targets), checkpoints, title=", ".join(student.base_models))
    except TrainingFailed as failure:
        raise UserError(f"The student {failure}. Lower learning_rate or per_device_train_batch_size.") from failure
    return replace(network, model=network.model.eval())
