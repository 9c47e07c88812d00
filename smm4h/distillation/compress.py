"""Distilling a run's model into one small int8 model that scores without torch."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.base.console import say, show
from smm4h.base.errors import UserError
from smm4h.base.storage import link, move, remove, workspace
from smm4h.data.assembly import Splits
from smm4h.data.folds import fair_rows, group_numbers
from smm4h.data.unlabelled import choose_unlabelled
from smm4h.distillation.export import export_graph, save_quantized
from smm4h.distillation.screen import add_screen, hold_out
from smm4h.distillation.settings import Compression
from smm4h.distillation.student import choose_student, train_student
from smm4h.distillation.targets import teacher_targets
from smm4h.models import linear
from smm4h.models.compressed import GRAPH, TOKENIZER
from smm4h.models.manifest import Manifest
from smm4h.models.seen import save_seen
from smm4h.scoring.loading import Classifier, check_new_folder
from smm4h.scoring.summary import SAMPLE_WARNING
from smm4h.selection.calibration import expected_tally, fit_calibration
from smm4h.selection.operating_points import held_out_curves

# A student is refused if, by the teacher's probabilities, it can expect less than this share of the teacher's F1.
LEAST_KEPT = 0.75
MOST_SET_ASIDE = 1000
INHERITED = {"labels", "metric", "positive", "multi_label", "layout", "task", "sample", "from_sheet"}


def compress(
    teacher: Classifier, splits: Splits, unlabelled: Iterable[str], settings: Compression, seen_all: bool, out: Path
) -> dict[str, Any]:
    """Write a compressed model to `out`, and compare the two. A teacher that has `seen_all` knows every label."""
    check_new_folder(out, teacher.folder)
    student, task = choose_student(settings.student, teacher.folder), teacher.decision.task
    extra = choose_unlabelled(unlabelled, splits, settings.unlabelled_posts)
    set_aside = [extra.pop() for _ in range(min(len(extra) // 5, MOST_SET_ASIDE) * seen_all)]
    labelled = splits.train + splits.valid if seen_all else splits.train
    say(f"Distilling with {len(labelled):,} training and {len(extra):,} unlabelled posts.")
    # The teacher is slow and has learnt the training posts' labels, so it labels only as many as the student needs.
    texts, asked = np.array(extra + labelled.texts, dtype=object), max(len(extra), len(labelled))
    # Weighting a label by its class's offset moves the threshold as that offset does.
    weights = task.outcomes(task.probabilities(np.array(teacher.decision.offsets)))
    known = (truth := task.outcomes(task.targets(labelled.classes(task)))) * weights
    known = known[asked - len(extra) :] * truth.sum() / known.sum()
    targets = np.concatenate([teacher_targets(teacher, texts[:asked].tolist()), known])
    held, new = hold_out(targets[:asked], task)
    rest = np.concatenate([new, np.arange(asked, len(texts))])
    taught = new if student.member else rest
    with workspace(out) as work:
        draft, trained = work / "model", work / "student"
        remove(draft, trained)
        network = train_student(student, texts[taught].tolist(), targets[taught], task, settings, trained)
        say("Exporting to int8 ONNX.")
        # The weights are not saved and loaded again: NFS cannot delete a folder while a file in it is mapped.
        network.tokenizer.save_pretrained(trained)
        link(trained / TOKENIZER, draft / TOKENIZER)
        save_quantized(export_graph(network.model.cpu()), draft / GRAPH)
        save_seen(draft, labelled.texts, np.full((len(labelled), task.size), np.nan))
        shared = teacher.manifest.model_dump(include=INHERITED)
        base_models = student.member.base_models if student.member else [student.model.public_name]
        own = {"cleaning": student.style, "max_length": network.max_length, "base_models": base_models}
        Manifest(kind="compressed", **shared).but(
            **own, post_length=network.windows and network.windows.post_length
        ).save(draft)
        screen = linear.fit(texts[rest].tolist(), targets[rest], task) if len(held) else None
        screened = add_screen(screen, texts[held].tolist(), draft) if screen else 0.0
        result = _compare(Classifier(draft), teacher, splits, set_aside, seen_all)
        # The student took minutes, in which something else may have been saved there.
        check_new_folder(out, teacher.folder)
        move(draft, out)
    return result | {"unlabelled_posts": len(extra), "screened": screened, "sample": teacher.manifest.sample}


def _compare(
    small: Classifier, teacher: Classifier, splits: Splits, set_aside: list[str], seen_all: bool
) -> dict[str, Any]:
    """Measure both models, refuse a poor student, and record a good one's calibration and scores in its manifest."""
    valid = splits.valid.take(row for row, fair in enumerate(fair_rows(splits.valid)) if fair)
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
    screen = f"A linear screen answers about {screened:.0%} of posts."
    lines.append(screen if screened else "There is no screen: these posts did not show that one is safe and useful.")
    seen = "has learnt every labelled post, so those can score neither model"
    lines.append(f"The run's model {seen if seen_all else 'was chosen on the validation posts, which flatter it'}.")
    return "\n".join(lines + [SAMPLE_WARNING] * result["sample"])
