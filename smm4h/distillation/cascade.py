"""A compressed model's parts: up to two screens, which answer where they are sure, and a student for the rest."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smm4h.base.console import say
from smm4h.base.storage import link, remove
from smm4h.distillation.export import export_graph, save_quantized
from smm4h.distillation.student import Student, train_student
from smm4h.distillation.targets import Lessons
from smm4h.models import linear
from smm4h.models.compressed import GRAPH, TOKENIZER
from smm4h.models.files import LINEAR_SCREEN, SMALL_SCREEN
from smm4h.models.manifest import Manifest, Screen
from smm4h.scoring.loading import Classifier
from smm4h.selection.screening import can_judge, least_confidence
from smm4h.training.settings import Training

# A screen that answers less than this share of the posts that reach it saves too little to be worth any change.
LEAST_SHARE = 0.3
# The students learn the posts that the linear screen passes on, and this share of the others.
EASY_SHARE = 0.2
# The small encoder is judged on this share of the unlabelled posts, since a member has learnt the labelled ones.
HELD_OUT = 0.25


@dataclass
class Cascade:
    """A compressed model in the making. `shared` has what its parts' manifests share."""

    lessons: Lessons
    shared: Manifest
    training: Training
    folder: Path
    work: Path

    def __post_init__(self) -> None:
        self.task = self.shared.decision.task
        self.teacher = self.lessons.targets[:, : self.task.size]
        # Which posts reach the next part.
        self.reached = np.ones(len(self.teacher), dtype=bool)
        self.screens: list[Screen] = []
        # The share of all posts that each screen answers.
        self.shares: dict[str, float] = {}

    def add_linear_screen(self) -> None:
        """Put a linear model first, if it earns its place."""
        texts, targets, judged = self.lessons.texts, self.lessons.targets, np.arange(self.lessons.asked)
        if not can_judge(self.teacher[judged], self.task):
            return
        answers = linear.cross_validated(texts, targets, self.task)
        if self._earns_place(LINEAR_SCREEN, answers[judged], judged):
            self.reached = self.task.confidence(answers) < self.screens[-1].confidence
            linear.fit(texts, targets, self.task).save(self.folder / LINEAR_SCREEN)
            self.shared.but(kind="linear").save(self.folder / LINEAR_SCREEN)

    def add_small_screen(self, student: Student) -> None:
        """Put a small encoder next, if it earns its place."""
        judged, folder = np.arange(int(HELD_OUT * self.lessons.unlabelled)), self.folder / SMALL_SCREEN
        if not can_judge(self.teacher[judged], self.task):
            return
        self._distil(student, folder, first=len(judged)).save(folder)
        if not self._earns_place(
            SMALL_SCREEN, Classifier(folder).predict_proba(self.lessons.texts[: len(judged)]), judged
        ):
            remove(folder)

    def finish(self, student: Student) -> None:
        """Add the student that answers whatever is left."""
        manifest = self._distil(student, self.folder)
        screens = [name for screen in self.screens for name in Manifest.read(self.folder / screen.folder).base_models]
        manifest.but(screens=self.screens, base_models=[*manifest.base_models, *screens]).save(self.folder)

    def _earns_place(self, name: str, answers: np.ndarray, judged: np.ndarray) -> bool:
        reached = self.reached[judged]
        confidence = least_confidence(answers, self.teacher[judged], reached, self.task)
        answered = reached & (self.task.confidence(answers) >= confidence)
        if earns := bool(answered.sum() > LEAST_SHARE * reached.sum()):
            self.screens.append(Screen(folder=name, confidence=confidence))
            self.shares[name] = float(answered.mean())
        return earns

    def _distil(self, student: Student, folder: Path, first: int = 0) -> Manifest:
        """Train a student on the rows from `first` on, write it in int8, and return its manifest."""
        lessons, trained = self.lessons, self.work / "student"
        rows = np.arange(first, lessons.asked if student.member else len(lessons.texts))
        rows = rows[self.reached[rows] | (np.random.default_rng(0).random(len(rows)) < EASY_SHARE)]
        remove(trained)
        texts = [lessons.texts[row] for row in rows]
        network = train_student(student, texts, lessons.targets[rows], self.task, self.training, trained)
        say("Exporting to int8 ONNX.")
        # The weights are not saved and loaded again: NFS cannot delete a folder while a file in it is mapped.
        network.tokenizer.save_pretrained(trained)
        link(trained / TOKENIZER, folder / TOKENIZER)
        save_quantized(export_graph(network.model.cpu()), folder / GRAPH)
        lengths = {"max_length": network.max_length, "post_length": network.windows and network.windows.post_length}
        return self.shared.but(cleaning=student.style, base_models=student.base_models, **lengths)
