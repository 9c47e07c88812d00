"""Distilling a run's model into an int8 model that scores without torch."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from smm4h.base.console import say, show
from smm4h.base.errors import UserError
from smm4h.base.storage import move, remove, workspace
from smm4h.data.assembly import Splits
from smm4h.data.folds import fair_posts, group_numbers
from smm4h.data.posts import Posts
from smm4h.data.unlabelled import choose_unlabelled
from smm4h.distillation.cascade import Cascade
from smm4h.distillation.settings import Compression
from smm4h.distillation.student import choose_students
from smm4h.distillation.targets import make_lessons, with_thresholds
from smm4h.models.files import LINEAR_SCREEN, SMALL_SCREEN, STUDENT_SCREEN
from smm4h.models.manifest import Manifest
from smm4h.models.seen import save_seen
from smm4h.scoring.loading import Classifier, check_new_folder
from smm4h.scoring.summary import SAMPLE_WARNING
from smm4h.selection.calibration import expected_tally, fit_calibration
from smm4h.selection.operating_points import held_out_curves

# A student is refused if, by the teacher's probabilities, it can expect less than this share of the teacher's F1.
LEAST_KEPT = 0.75
# This share of the unlabelled posts is set aside to judge on. Where no post is unseen, so many training posts serve.
SET_ASIDE, SEEN_POSTS = 0.2, 1000
SCREEN_NAMES = {LINEAR_SCREEN: "A linear screen", SMALL_SCREEN: "A small encoder", STUDENT_SCREEN: "The student"}
INHERITED = {"labels", "metric", "positive", "multi_label", "layout", "task", "sample", "from_sheet"}


class Answers(NamedTuple):
    """A model's probabilities for the posts that it is judged on, and how fast they came."""

    probabilities: np.ndarray
    posts_per_second: float


def compress(
    teacher: Classifier, splits: Splits, unlabelled: Iterable[str], settings: Compression, seen_all: bool, out: Path
) -> dict[str, Any]:
    """Write a compressed model to `out`, and compare the two. A teacher that has `seen_all` knows every label."""
    check_new_folder(out, teacher.folder)
    students = choose_students(settings, teacher.folder)
    extra = choose_unlabelled(unlabelled, splits, settings.unlabelled_posts)
    valid = None if seen_all else fair_posts(splits.valid)
    unseen = (valid.texts if valid else []) + [extra.pop() for _ in range(int(SET_ASIDE * len(extra)))]
    judged = unseen or splits.train.texts[:SEEN_POSTS]
    labelled = splits.train + splits.valid if seen_all else splits.train
    say(f"Distilling with {len(labelled):,} training and {len(extra):,} unlabelled posts.")
    lessons, theirs = make_lessons(teacher, extra, labelled), _answers(teacher, judged)
    wanted = with_thresholds(teacher.decision, theirs.probabilities)
    shared = Manifest(kind="compressed", **teacher.manifest.model_dump(include=INHERITED))
    with workspace(out) as work:
        remove(draft := work / "model")
        cascade = Cascade(lessons, judged, wanted, shared, settings, draft, work)
        cascade.add_linear_screen()
        cascade.add_encoders(students if unseen else students._replace(small=None, large=None))
        save_seen(draft, labelled.texts, np.full((len(labelled), len(shared.labels)), np.nan))
        result = _compare(Classifier(draft), teacher, theirs, judged, valid, splits.test)
        # The student took minutes, in which something else may have been saved there.
        check_new_folder(out, teacher.folder)
        move(draft, out)
    result |= {"agreement": result["agreement"] if unseen else None, "seen_all": seen_all}
    return result | {"unlabelled_posts": len(extra), "screened": cascade.shares, "sample": teacher.manifest.sample}


def _answers(model: Classifier, texts: list[str]) -> Answers:
    start = time.perf_counter()
    probabilities = model.score_with_progress(texts, "Comparing").probabilities
    return Answers(probabilities, len(texts) / (time.perf_counter() - start))


def _compare(
    small: Classifier, teacher: Classifier, theirs: Answers, texts: list[str], valid: Posts | None, test: Posts | None
) -> dict[str, Any]:
    """Refuse a poor student, and record a good one's calibration and scores. `texts` start with any `valid` posts."""
    task, ours = teacher.decision.task, _answers(small, texts)
    predicted = teacher.decision.classes(theirs.probabilities), small.decision.classes(ours.probabilities)
    best, kept = (task.f1_of(expected_tally(theirs.probabilities, each, task)) for each in predicted)
    if kept < LEAST_KEPT * best:
        raise UserError(
            f"The student is far below its teacher: it can expect an F1 of {show(kept)} against {show(best)}, so it "
            "was not saved. Give it more posts with --unlabelled, or set num_train_epochs, learning_rate or student."
        )
    # The offsets undo the bias, since the parts have the teacher's thresholds in them already.
    scale, bias = fit_calibration(ours.probabilities, theirs.probabilities, task)
    manifest = small.manifest.but(scale=scale, bias=list(bias), offsets=[-value for value in bias])
    if valid:
        classes, groups = valid.classes(task), np.array(group_numbers(valid))
        manifest.scores = {"validation": task.scores(predicted[1][: len(valid)], classes)}
        probabilities = manifest.decision.calibrate(ours.probabilities[: len(valid)])
        manifest.curves = held_out_curves(probabilities, classes, groups, task)
    if test and (test := test.labelled()):
        tested = small.decision.classes(small.score_with_progress(test.texts, "Testing").probabilities)
        manifest.scores = manifest.scores | {"test": task.scores(tested, test.classes(task))}
    manifest.save(small.folder)
    result: dict[str, Any] = {
        name: {
            "posts_per_second": answers.posts_per_second,
            "validation_f1": task.f1(own[: len(valid)], classes) if valid else None,
            # The run's own score, since an ensemble can take longer over a test file than its student took to train.
            "test_f1": saved.scores.get("test", {}).get("f1"),
        }
        for name, answers, own, saved in (
            ("ensemble", theirs, predicted[0], teacher.manifest),
            ("compressed", ours, predicted[1], manifest),
        )
    }
    agreement = float(np.mean(predicted[0] == predicted[1]))
    return result | {"speedup": ours.posts_per_second / theirs.posts_per_second, "agreement": agreement}


def describe(result: dict[str, Any]) -> str:
    """Put what `compress` returned into words."""
    lines = [f"{'':<15}  {'posts/s':>9}  validation F1  test F1"]
    for key, name in ("ensemble", "the run's model"), ("compressed", "compressed"):
        speed, valid, test = (result[key][figure] for figure in ("posts_per_second", "validation_f1", "test_f1"))
        lines.append(f"{name:<15}  {speed:>9,.0f}  {show(valid):>13}  {show(test):>7}")
    seen_all, screened = result["seen_all"], result["screened"]
    lines += ["", f"Speed: {result['speedup']:.2f}x." + " The run's own model is faster." * (result["speedup"] < 1)]
    if result["agreement"] is not None:
        lines.append(f"The two agree on {result['agreement']:.1%} of posts that neither has learnt.")
    screens = [f"{SCREEN_NAMES[name]} answers about {share:.0%} of posts." for name, share in screened.items()]
    screens += ["A large member answers the rest."] * (STUDENT_SCREEN in screened)
    lines += screens or ["There is no screen: these posts did not show that one is safe and useful."]
    seen = "has learnt every labelled post, so those can score neither model"
    lines.append(f"The run's model {seen if seen_all else 'was chosen on the validation posts, which flatter it'}.")
    return "\n".join(lines + [SAMPLE_WARNING] * result["sample"])
