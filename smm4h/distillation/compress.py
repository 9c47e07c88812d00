"""Distilling a run's model into an int8 model that scores without torch."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.base.console import say, show
from smm4h.base.errors import UserError
from smm4h.base.storage import move, remove, workspace
from smm4h.data.assembly import Splits
from smm4h.data.folds import fair_posts, group_numbers
from smm4h.data.unlabelled import choose_unlabelled
from smm4h.distillation.cascade import Cascade
from smm4h.distillation.settings import Compression
from smm4h.distillation.student import choose_students
from smm4h.distillation.targets import make_lessons
from smm4h.models.files import LINEAR_SCREEN, SMALL_SCREEN
from smm4h.models.manifest import Manifest
from smm4h.models.seen import save_seen
from smm4h.scoring.loading import Classifier, check_new_folder
from smm4h.scoring.summary import SAMPLE_WARNING
from smm4h.selection.calibration import expected_tally, fit_calibration
from smm4h.selection.operating_points import held_out_curves

# A student is refused if, by the teacher's probabilities, it can expect less than this share of the teacher's F1.
LEAST_KEPT = 0.75
MOST_SET_ASIDE = 1000
SCREEN_NAMES = {LINEAR_SCREEN: "A linear screen", SMALL_SCREEN: "A small encoder"}
INHERITED = {"labels", "metric", "positive", "multi_label", "layout", "task", "sample", "from_sheet"}


def compress(
    teacher: Classifier, splits: Splits, unlabelled: Iterable[str], settings: Compression, seen_all: bool, out: Path
) -> dict[str, Any]:
    """Write a compressed model to `out`, and compare the two. A teacher that has `seen_all` knows every label."""
    check_new_folder(out, teacher.folder)
    small, student = choose_students(settings, teacher.folder)
    extra = choose_unlabelled(unlabelled, splits, settings.unlabelled_posts)
    set_aside = [extra.pop() for _ in range(min(len(extra) // 5, MOST_SET_ASIDE) * seen_all)]
    labelled = splits.train + splits.valid if seen_all else splits.train
    say(f"Distilling with {len(labelled):,} training and {len(extra):,} unlabelled posts.")
    lessons = make_lessons(teacher, extra, labelled)
    shared = Manifest(kind="compressed", **teacher.manifest.model_dump(include=INHERITED))
    with workspace(out) as work:
        remove(draft := work / "model")
        cascade = Cascade(lessons, shared, settings, draft, work)
        cascade.add_linear_screen()
        if small:
            cascade.add_small_screen(small)
        cascade.finish(student)
        save_seen(draft, labelled.texts, np.full((len(labelled), len(shared.labels)), np.nan))
        result = _compare(Classifier(draft), teacher, splits, set_aside, seen_all)
        # The student took minutes, in which something else may have been saved there.
        check_new_folder(out, teacher.folder)
        move(draft, out)
    return result | {"unlabelled_posts": len(extra), "screened": cascade.shares, "sample": teacher.manifest.sample}


def _compare(
    small: Classifier, teacher: Classifier, splits: Splits, set_aside: list[str], seen_all: bool
) -> dict[str, Any]:
    """Measure both models, refuse a poor student, and record a good one's calibration and scores in its manifest."""
    valid = fair_posts(splits.valid)
    task, texts = teacher.decision.task, set_aside or (splits.train.texts[:MOST_SET_ASIDE] if seen_all else valid.texts)
    classes = valid.classes(task)
    answers, predicted = {}, {}
    result: dict[str, Any] = {}
    for name, model in {"ensemble": teacher, "compressed": small}.items():
        start = time.perf_counter()
        answers[name] = model.score_with_progress(texts, "Comparing").probabilities
        speed, predicted[name] = len(texts) / (time.perf_counter() - start), model.decision.classes(answers[name])
        f1 = None if seen_all else task.f1(predicted[name], classes)
        result[name] = {"posts_per_second": speed, "validation_f1": f1}
    theirs, ours = (task.f1_of(expected_tally(answers["ensemble"], each, task)) for each in predicted.values())
    if ours < LEAST_KEPT * theirs:
        raise UserError(
            f"The student is far below its teacher: it can expect an F1 of {show(ours)} against {show(theirs)}, so it "
            "was not saved. Give it more posts with --unlabelled, or set num_train_epochs, learning_rate or student."
        )
    # The offsets undo the bias, so that the labels stay the student's own.
    scale, bias = fit_calibration(answers["compressed"], answers["ensemble"], task)
    manifest = small.manifest.but(scale=scale, bias=list(bias), offsets=[-value for value in bias])
    if not seen_all:
        manifest.scores = {"validation": task.scores(predicted["compressed"], classes)}
        probabilities = manifest.decision.probabilities(answers["compressed"][None])
        manifest.curves = held_out_curves(probabilities, classes, np.array(group_numbers(valid)), task)
    if splits.test and (test := splits.test.labelled()):
        tested = small.decision.classes(small.score_with_progress(test.texts, "Testing").probabilities)
        manifest.scores = manifest.scores | {"test": task.scores(tested, test.classes(task))}
    manifest.save(small.folder)
    # The run's own test score, since an ensemble can take longer over a test file than its student took to train.
    for name, each in {"ensemble": teacher.manifest, "compressed": manifest}.items():
        result[name]["test_f1"] = each.scores.get("test", {}).get("f1")
    agreement = float(np.mean(predicted["compressed"] == predicted["ensemble"])) if set_aside or not seen_all else None
    speedup = result["compressed"]["posts_per_second"] / result["ensemble"]["posts_per_second"]
    return result | {"speedup": speedup, "agreement": agreement, "seen_all": seen_all}


def describe(result: dict[str, Any]) -> str:
    """Put what `compress` returned into words."""
    lines = [f"{'':<15}  {'posts/s':>9}  validation F1  test F1"]
    for key, name in ("ensemble", "the run's model"), ("compressed", "compressed"):
        speed, valid, test = (result[key][figure] for figure in ("posts_per_second", "validation_f1", "test_f1"))
        lines.append(f"{name:<15}  {speed:>9,.0f}  {show(valid):>13}  {show(test):>7}")
    seen_all, screened = result["seen_all"], result["screened"]
    lines += ["", f"Speed: {result['speedup']:.2f}x." + " The run's own model is faster." * (result["speedup"] < 1)]
    if result["agreement"] is not None:
        lines.append(f"The two agree on {result['agreement']:.1%} of {'unseen' if seen_all else 'validation'} posts.")
    screens = [f"{SCREEN_NAMES[name]} answers about {share:.0%} of posts." for name, share in screened.items()]
    lines += screens or ["There is no screen: these posts did not show that one is safe and useful."]
    seen = "has learnt every labelled post, so those can score neither model"
    lines.append(f"The run's model {seen if seen_all else 'was chosen on the validation posts, which flatter it'}.")
    return "\n".join(lines + [SAMPLE_WARNING] * result["sample"])
