"""`smm4h compress`: distil a run's model into one small int8 model that scores without torch."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from smm4h.console import say
from smm4h.data.labels import encode_labels
from smm4h.data.layout import Layout
from smm4h.data.posts import stream_posts
from smm4h.data.splits import Splits, open_splits
from smm4h.errors import UserError
from smm4h.models.backbones import LINEAR
from smm4h.models.checkpoints import load_checkpoint
from smm4h.models.linear import LinearModel
from smm4h.recipe import validated
from smm4h.scoring.evaluate import metric_of, score_with_progress
from smm4h.scoring.export import export_graph, save_quantized
from smm4h.scoring.files import layout_for
from smm4h.scoring.lessons import choose_unlabelled, teacher_targets
from smm4h.scoring.loading import Classifier, check_new_folder, locate
from smm4h.scoring.manifest import Manifest
from smm4h.scoring.runtime import GRAPH, TOKENIZER
from smm4h.scoring.scorers import SCREEN
from smm4h.scoring.screen import hold_out, judge_screen
from smm4h.scoring.summary import SAMPLE_WARNING
from smm4h.selection.metrics import confusion
from smm4h.storage import atomic
from smm4h.training.settings import Training
from smm4h.training.student import Student, choose_student, train_student


class Compression(Training):
    """The student's training settings, and how many unlabelled posts its teacher labels."""

    unlabelled_posts: int = Field(20_000, ge=0)


def compress(
    run: str | Path,
    out: str | Path,
    unlabelled: str | Path | None = None,
    student: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Write a compressed model to `out`, and return how it compares with the run's model.

    `settings` may hold those of `Compression`, `student`, and options for reading `unlabelled`.
    """
    run, out, settings = Path(run), Path(out), dict(settings or {})
    student = settings.pop("student", student)
    layout_options = {key: settings.pop(key) for key in Layout.model_fields if key in settings}
    wanted = validated(Compression, settings)
    if not (run / "posts").is_dir():
        raise UserError(f"{run} is not a run folder. Give the --out folder of `smm4h run`, which holds its posts.")
    splits, folder = open_splits(run / "posts"), locate(run)
    check_new_folder(out, folder)
    learner = choose_student(student, folder)
    teacher = Classifier(folder)

    pool = iter(splits.unlabelled.texts if splits.unlabelled else [])
    if unlabelled:
        layout = layout_for(Path(unlabelled), teacher.manifest, layout_options)
        pool = (row.text for row in stream_posts(unlabelled, layout))
    extra = choose_unlabelled(pool, splits, wanted.unlabelled_posts)
    say(f"Distilling with {len(splits.train):,} training and {len(extra):,} unlabelled posts.")
    # The teacher is slow and has learnt the training posts' labels, so it labels only as many as make up a lesson.
    texts, asked = extra + splits.train.texts, max(len(extra), len(splits.train))
    known = np.eye(len(teacher.labels))[encode_labels(splits.train.labels, teacher.labels)]
    targets = np.concatenate([teacher_targets(teacher, texts[:asked]), known[asked - len(extra) :]])
    held, new = hold_out(targets[:asked])
    rest = np.concatenate([new, np.arange(asked, len(texts))])

    def posts(rows: np.ndarray) -> list[str]:
        return [texts[row] for row in rows]

    with atomic(out.resolve()) as draft:
        draft.mkdir()
        taught = new if learner.manifest else rest
        _distil(learner, posts(taught), targets[taught], teacher.manifest, wanted, draft)
        screened = _add_screen(LinearModel.fit(posts(rest), targets[rest]), posts(held), draft) if len(held) else 0.0
        result = _compare(Classifier(draft), teacher, splits)
        # The student took minutes, in which something else may have been saved there.
        check_new_folder(out, folder)
    return result | {"unlabelled_posts": len(extra), "screened": screened, "sample": teacher.manifest.sample}


def describe(result: dict[str, Any]) -> str:
    """Put what `compress` returned into words."""
    lines = [f"{'':<15}  {'posts/s':>9}  validation F1  test F1"]
    for key, name in ("ensemble", "the run's model"), ("compressed", "compressed"):
        speed, valid, test = (result[key][figure] for figure in ("posts_per_second", "validation_f1", "test_f1"))
        lines.append(f"{name:<15}  {speed:>9,.0f}  {valid:>13.1%}  {'-' if test is None else f'{test:.1%}':>7}")
    screen = f"A linear screen answers about {result['screened']:.0%} of posts."
    lines += [
        "",
        f"Speed: {result['speedup']:.2f}x. The two agree on {result['agreement']:.1%} of validation posts.",
        *["The run's own model is the faster one, so use that."] * (result["speedup"] < 1),
        screen if result["screened"] else "There is no screen: these posts did not show that one is safe and useful.",
        "The run's model was chosen on the validation posts, so its score there is optimistic.",
        *[SAMPLE_WARNING] * result["sample"],
    ]
    return "\n".join(lines)


def _distil(
    student: Student, texts: list[str], targets: np.ndarray, teacher: Manifest, wanted: Compression, folder: Path
) -> None:
    """Train the student, and make `folder` a compressed model with no screen."""
    trained = folder / "student"
    train_student(student, texts, targets, teacher, wanted, trained)
    say("Exporting to int8 ONNX.")
    save_quantized(export_graph(load_checkpoint(trained)[0]), folder / GRAPH)
    shutil.copyfile(trained / TOKENIZER, folder / TOKENIZER)
    Manifest.read(trained).model_copy(update={"kind": "compressed", "scores": {}, "confusion": None}).save(folder)
    shutil.rmtree(trained)


def _add_screen(model: LinearModel, unseen: list[str], folder: Path) -> float:
    """Put `model` in front of the student if it earns its place. Return the share of posts that it answers."""
    student = Classifier(folder)
    screen = judge_screen(model, unseen, student.predict_proba(unseen).argmax(axis=1))
    if screen is None:
        return 0.0
    model.save(folder / SCREEN)
    own = {"kind": "linear", "cleaning": "none", "max_length": None, "base_models": [LINEAR]}
    student.manifest.model_copy(update=own).save(folder / SCREEN)
    student.manifest.model_copy(update={"screen_confidence": screen.confidence}).save(folder)
    return screen.share


def _compare(compressed: Classifier, teacher: Classifier, splits: Splits) -> dict[str, Any]:
    """Measure both models, and record the compressed one's own scores in its manifest."""
    manifest, metric = compressed.manifest, metric_of(compressed.manifest)
    labels = encode_labels(splits.valid.labels, manifest.labels)
    predicted = {}
    result: dict[str, Any] = {}
    for name, model in {"ensemble": teacher, "compressed": compressed}.items():
        start = time.perf_counter()
        predicted[name] = score_with_progress(model, splits.valid.texts, "Comparing").probabilities.argmax(axis=1)
        speed = len(labels) / (time.perf_counter() - start)
        result[name] = {"posts_per_second": speed, "validation_f1": metric.f1(predicted[name], labels), "test_f1": None}
    manifest.scores = {"validation": metric.scores(predicted["compressed"], labels)}
    manifest.confusion = confusion(predicted["compressed"], labels, metric.classes).astype(float).tolist()
    if splits.test and (test := splits.test.take(row for row, label in enumerate(splits.test.labels) if label)):
        answers = score_with_progress(compressed, test.texts, "Testing").probabilities.argmax(axis=1)
        manifest.scores["test"] = metric.scores(answers, encode_labels(test.labels, manifest.labels))
        result["compressed"]["test_f1"] = manifest.scores["test"]["f1"]
    manifest.save(compressed.folder)
    # The run's own figure, since an ensemble can take longer over a test file than its student took to train.
    result["ensemble"]["test_f1"] = teacher.manifest.scores.get("test", {}).get("f1")
    return result | {
        "speedup": result["compressed"]["posts_per_second"] / result["ensemble"]["posts_per_second"],
        "agreement": float(np.mean(predicted["compressed"] == predicted["ensemble"])),
    }
