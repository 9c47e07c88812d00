"""Choosing the students, and training one on a teacher's probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from smm4h.base.errors import UserError
from smm4h.base.pretrained import quiet_transformers
from smm4h.base.randomness import own_randomness
from smm4h.base.task import Task
from smm4h.distillation.settings import Compression
from smm4h.models.checkpoint import Checkpoint, tokenize
from smm4h.models.encoders import BASE_WIDTH, NARROW, read_config, read_tokenizer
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

# An ONNX graph holds at most 2 GB. Exporting one beside the teacher takes up to this many times its size in memory.
MOST_BYTES, COPIES = 1.9e9, 8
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

    @property
    def is_large(self) -> bool:
        """Whether it is too slow to answer more than the hardest posts."""
        return read_config(self.model.name).hidden_size > BASE_WIDTH


class Students(NamedTuple):
    """A compressed model's encoders, from the quickest to the slowest."""

    small: Student | None
    main: Student
    large: Student | None


def _members_that_export(teacher: Path) -> Iterator[Student]:
    """Yield them heaviest first."""
    members = sorted(Manifest.read(teacher).members, key=lambda member: -member.weight)
    largest = min(MOST_BYTES, psutil.virtual_memory().total / COPIES)
    for folder in [teacher / member.folder for member in members] or [teacher]:
        if KINDS[(manifest := Manifest.read(folder)).kind].pretrained:
            fits = (folder / KINDS[manifest.kind].weights).stat().st_size <= largest
            if fits and read_config(str(folder)).model_type in MODEL_TYPES and read_tokenizer(str(folder)).is_fast:
                yield Student(ModelSpec(str(folder)), manifest)


def _named(name: str) -> Student:
    model = ModelSpec(name)
    if not (model.family.pretrained and read_tokenizer(model.name).is_fast):
        raise UserError(f"{model} cannot be the student. Name an encoder with a fast tokenizer, like {SMALL_ENCODER}.")
    model.family.code.check(model)
    return Student(model)


def choose_students(settings: Compression, teacher: Path) -> Students:
    """Return the student, and the encoders to try before and after it. A named one gets neither unasked."""
    members = list(_members_that_export(teacher))

    def heaviest(fitting: Iterator[Student]) -> Student:
        return next(fitting, None) or _named(SMALL_ENCODER)

    main = _named(settings.student) if settings.student else heaviest(x for x in members if not x.is_large)
    small = None
    if settings.small_student:
        small = None if settings.small_student == "none" else _named(settings.small_student)
    elif not (settings.student or main.is_small):
        small = heaviest(x for x in members if x.is_small)
    large = members[0] if members and members[0].is_large and settings.hardest_share else None
    asked = "hardest_share" in settings.model_fields_set
    if asked and settings.hardest_share and not large:
        raise UserError("hardest_share has no effect: the heaviest member that this machine can export is not large.")
    return Students(small, main, large if asked or not settings.student else None)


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
