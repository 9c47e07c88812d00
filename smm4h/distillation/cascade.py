"""A compressed model's parts: screens, which answer where they are sure, and an encoder for the rest."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smm4h.base.console import say
from smm4h.base.storage import link, move, remove
from smm4h.distillation.export import rescale, save_quantized
from smm4h.distillation.settings import Compression
from smm4h.distillation.student import Student, Students, train_student
from smm4h.distillation.targets import Lessons
from smm4h.models import checkpoint, linear
from smm4h.models.compressed import GRAPH, TOKENIZER
from smm4h.models.files import LINEAR_SCREEN, MANIFEST, SMALL_SCREEN, STUDENT_SCREEN
from smm4h.models.manifest import Manifest, Screen
from smm4h.scoring.loading import Classifier
from smm4h.selection.calibration import calibrated, fit_calibration
from smm4h.selection.screening import can_judge, least_confidence

# A screen that answers less than this share of the posts that reach it saves too little to be worth any change.
LEAST_SHARE = 0.3
# The students learn the posts that the linear screen passes on, and this share of the others.
EASY_SHARE = 0.2


@dataclass
class Cascade:
    """A compressed model in the making. `shared` has what its parts' manifests share."""

    lessons: Lessons
    # The posts that the encoders are judged on, and the teacher's probabilities with its thresholds in them.
    judged: list[str]
    teacher: np.ndarray
    shared: Manifest
    settings: Compression
    folder: Path
    work: Path

    def __post_init__(self) -> None:
        self.task = self.shared.decision.task
        # Which of the lessons' posts the linear screen passes on.
        self.reached = np.ones(len(self.lessons.texts), dtype=bool)
        self.screens: list[Screen] = []
        # The share of all posts that each screen answers.
        self.shares: dict[str, float] = {}

    def add_linear_screen(self) -> None:
        """Put a linear model first, if it earns its place."""
        texts, targets, asked = self.lessons
        if not can_judge(teacher := targets[:asked, : self.task.size], self.task):
            return
        answers = linear.cross_validated(texts, targets, self.task)
        if self._earns_place(LINEAR_SCREEN, answers[:asked], teacher, teacher, self.reached[:asked]):
            self.reached = self.task.confidence(answers) < self.screens[-1].confidence
            linear.fit(texts, targets, self.task).save(self.folder / LINEAR_SCREEN)
            self.shared.but(kind="linear").save(self.folder / LINEAR_SCREEN)

    def add_encoders(self, students: Students) -> None:
        """Add the student, with a small encoder before it and a large one after it if they earn their places."""
        answers, credited = self._distil(students.main, self.folder), list(students.main.base_models)
        if can_judge(self.teacher, self.task):
            for student, add in (students.small, self._add_small), (students.large, self._add_large):
                credited += student.base_models if student and add(student, answers) else []
        Manifest.read(self.folder).but(screens=self.screens, base_models=credited).save(self.folder)

    def _add_small(self, small: Student, main_answers: np.ndarray) -> bool:
        answers = self._distil(small, self.folder / SMALL_SCREEN)
        if not (earns := self._earns_place(SMALL_SCREEN, answers, main_answers, self.teacher, self._passed_on())):
            remove(self.folder / SMALL_SCREEN)
        return earns

    def _add_large(self, large: Student, main_answers: np.ndarray) -> bool:
        """Give a member the posts that the student is least sure of, if it is closer to the teacher on those."""
        assert large.member
        remove(folder := self.work / "large")
        network = checkpoint.load(Path(large.model.name), large.member.max_length, large.member.windows)
        answers, reached = self._export(large, network, folder), self._passed_on()
        sure = np.where(reached, self.task.confidence(main_answers), 1)
        hardest = sure < (line := float(np.quantile(sure, self.settings.hardest_share)))
        ours, theirs = (
            np.abs(self.task.targets(self.task.likeliest(each)) - self.teacher)[hardest].sum()
            for each in (answers, main_answers)
        )
        if ours >= theirs:
            return False
        self.screens.append(Screen(folder=STUDENT_SCREEN, confidence=line))
        self.shares[STUDENT_SCREEN] = float((reached & ~hardest).mean())
        for name in GRAPH, TOKENIZER, MANIFEST:
            move(self.folder / name, self.folder / STUDENT_SCREEN / name)
            move(folder / name, self.folder / name)
        return True

    def _passed_on(self) -> np.ndarray:
        """Return which of the judged posts no screen so far answers."""
        reached = np.ones(len(self.judged), dtype=bool)
        for screen in self.screens:
            answers = Classifier(self.folder / screen.folder).predict_proba(self.judged)
            reached &= self.task.confidence(answers) < screen.confidence
        return reached

    def _earns_place(
        self, name: str, answers: np.ndarray, slower: np.ndarray, teacher: np.ndarray, reached: np.ndarray
    ) -> bool:
        confidence = least_confidence(answers, slower, teacher, reached, self.task)
        answered = reached & (self.task.confidence(answers) >= confidence)
        if earns := bool(answered.sum() > LEAST_SHARE * reached.sum()):
            self.screens.append(Screen(folder=name, confidence=confidence))
            self.shares[name] = float(answered.mean())
        return earns

    def _distil(self, student: Student, folder: Path) -> np.ndarray:
        """Train a student on its share of the lessons, and export it."""
        lessons, trained = self.lessons, self.work / "student"
        rows = np.arange(lessons.asked if student.member else len(lessons.texts))
        rows = rows[self.reached[rows] | (np.random.default_rng(0).random(len(rows)) < EASY_SHARE)]
        remove(trained)
        texts = [lessons.texts[row] for row in rows]
        network = train_student(student, texts, lessons.targets[rows], self.task, self.settings, trained)
        return self._export(student, network, folder)

    def _export(self, student: Student, network: checkpoint.Checkpoint, folder: Path) -> np.ndarray:
        """Write an encoder in int8, and return its probabilities for the judged posts."""
        say("Exporting to int8 ONNX.")
        remove(saved := self.work / "tokenizer")
        # The weights are not saved and loaded again: NFS cannot delete a folder while a file in it is mapped.
        network.tokenizer.save_pretrained(saved)
        link(saved / TOKENIZER, folder / TOKENIZER)
        save_quantized(network.model.cpu(), folder / GRAPH)
        lengths = {"max_length": network.max_length, "post_length": network.windows and network.windows.post_length}
        manifest = self.shared.but(cleaning=student.style, base_models=student.base_models, **lengths)
        manifest.save(folder)
        answers = Classifier(folder).predict_proba(self.judged)
        if not can_judge(self.teacher, self.task):
            return answers
        # A student's logits drift from its teacher's by enough to move the thresholds, each student's in its own way.
        scale, bias = fit_calibration(answers, self.teacher, self.task)
        rescale(folder / GRAPH, scale, bias)
        manifest.save(folder)
        return calibrated(answers, scale, bias, self.task)
