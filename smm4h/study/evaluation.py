"""`smm4h evaluate`: a model's scores on labelled posts, as a paper reports them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.base.console import say
from smm4h.base.errors import UserError
from smm4h.base.storage import atomic
from smm4h.base.task import Task
from smm4h.data.blanks import is_blank
from smm4h.data.folds import fair_posts, fair_rows
from smm4h.data.labels import label_positions, show_labels
from smm4h.data.posts import Posts
from smm4h.data.reading import load_posts
from smm4h.models.files import MANIFEST
from smm4h.models.seen import find_seen
from smm4h.report.diagnostics import Answers
from smm4h.report.scores import RANKING, heading, tables
from smm4h.scoring.files import check_output
from smm4h.scoring.loading import Classifier, load
from smm4h.scoring.summary import SAMPLE_WARNING
from smm4h.selection.operating_points import held_out_curves
from smm4h.selection.uncertainty import paired_gain
from smm4h.study.grouping import Grouping
from smm4h.study.inputs import Input, Settings, as_file, checked, layout_of, paths_among, several

MOST_GROUPS = 500


def evaluate(
    model: str | Path | Classifier,
    posts: Input,
    by: str | Sequence[str] = (),
    against: str | Path | Classifier | None = None,
    out: str | Path | None = None,
    save_curves: bool = False,
    settings: Settings = None,
) -> dict[str, Any]:
    """Return the model's scores with their intervals, overall and for each class, as docs/evaluating.md lists them.

    `by` adds subgroups, `against` a paired test with another model, and `out` a page. `save_curves` gives the model
    what a promise of recall or precision needs, from these posts.
    """
    options = checked(settings)
    grouping = Grouping.of(several(by), options.get("dates"))
    if out and Path(out).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{out} is to be a page. End its name in .html.")
    if out:
        check_output(Path(out), paths_among([posts]))
    scorer, *rivals = (each if isinstance(each, Classifier) else load(each) for each in [model, *several(against)])
    with as_file(posts) as file:
        everything = load_posts(file, layout_of(file, scorer.manifest, options), labelled=True, keep=grouping.columns)
        written = everything.take(row for row, text in enumerate(everything.texts) if not is_blank(text))
        labelled, task = written.labelled(), scorer.decision.task
        if positive := options.get("positive"):
            task = replace(task, metric="binary", positive=label_positions([positive], task.labels)[positive])
        notes = [*everything.notes, *_check_classes(file, labelled, task), *[SAMPLE_WARNING] * scorer.manifest.sample]
    for note in notes:
        say(note)
    fair = fair_posts(labelled) or labelled
    kinds = np.array([grouping.number(cells) for cells in fair.kept or [()] * len(fair)])
    if len(groups := grouping.groups()) > MOST_GROUPS:
        raise UserError(f"--by makes over {MOST_GROUPS} groups. For a column of times, add :day, :week or :month.")
    probabilities, truncated, learnt = _probabilities(scorer, fair)
    answers = Answers.of(fair, probabilities, replace(scorer.decision, task=task))
    result = _scores(answers) | {
        "metric": task.metric,
        "labels": list(task.labels),
        "positive": task.labels[task.positive] if task.metric == "binary" else None,
        "classes": {label: answers.class_scores(index) for index, label in enumerate(task.labels)},
        "confusion": task.confusion(answers.predicted, answers.classes).tolist(),
        "rows": len(fair),
        "unlabelled": len(written) - len(labelled),
        "not_random": len(labelled) - len(fair),
        "blank": len(everything) - len(written),
        "truncated": truncated,
        "learnt": learnt,
        "sample": scorer.manifest.sample,
    }
    if grouping.columns:
        parts = {
            group.name: answers.take(np.flatnonzero(np.isin(kinds, own)).tolist()) for group, own in groups.items()
        }
        result |= {"by": ", ".join(several(by)), "groups": {name: _scores(part) for name, part in parts.items()}}
    for rival in rivals:
        result["against"] = _compare(answers, rival)
    if save_curves:
        _save_curves(scorer, answers, learnt)
    if out:
        _write_page(Path(out), result, answers)
    return result


def _check_classes(file: Path, posts: Posts, task: Task) -> list[str]:
    """Refuse labels on which F1 means nothing, and return a warning for those on which it means less."""
    if not posts:
        raise UserError(f"{file} has no labelled posts. Check --set label_column=NAME, or use `smm4h predict`.")
    present: Any = task.targets(posts.classes(task)).any(0)
    if task.metric == "binary" and not present[task.positive]:
        raise UserError(
            f"{file} has no post labelled {task.labels[task.positive]!r}, so that class has no F1. "
            "Add some, or map the file's labels with --set aliases=OLD:NEW."
        )
    absent = [name for name, there in zip(task.labels, present, strict=True) if not there]
    notes = [f"No post is labelled {show_labels(absent)}, so F1 says nothing of how well they are found."] * bool(
        absent
    )
    return notes + ["No post was picked at random, so these scores will not hold on others."] * (
        not any(fair_rows(posts))
    )


def _probabilities(model: Classifier, posts: Posts) -> tuple[np.ndarray, int, int]:
    """Return the probabilities, the number of posts that were truncated, and of answers to posts that it has learnt."""
    seen = find_seen(model.folder, posts.texts, len(model.labels))
    # A few repeats of training posts are part of any real file, and are scored as `predict` would.
    held_out = seen.held_out & (seen.learnt.mean() > 0.5)
    asked, truncated = model.score_with_progress(posts.take(np.flatnonzero(~held_out)).texts, "Scoring")
    seen.probabilities[~held_out] = asked
    if held_out.any():
        say(f"The model learnt from {held_out.sum():,} of these posts, so its folds' answers stand in for its own.")
    if learnt := int((seen.learnt & ~held_out).sum()):
        say(f"{learnt:,} of these posts were among the model's training posts, which flatters its scores.")
    return seen.probabilities, truncated, learnt


def _scores(answers: Answers) -> dict[str, Any]:
    task, own = answers.task, [answers.class_scores(index) for index in answers.task.scored]
    known = {name: [each[name] for each in own if each[name] is not None] for name in RANKING}
    errors = (answers.probabilities - answers.targets)[:, task.scored] ** 2
    scores: dict[str, Any] = answers.scores() | {"intervals": answers.intervals()}
    if task.metric == "binary":
        # With no positive post or no positive answer, a subgroup lacks some of these.
        scores |= {name: None for name in ("f1", "precision", "recall") if own[0][name] is None}
        scores["intervals"] = {name: ends for name, ends in scores["intervals"].items() if scores[name] is not None}
    return scores | {
        **{name: float(np.mean(values)) if values else None for name, values in known.items()},
        "calibration_error": answers.reliability().error,
        "brier": float(errors.mean() if task.multi_label else errors.sum(1).mean()),
        "posts": len(answers.posts),
    }


def _compare(answers: Answers, rival: Classifier) -> dict[str, float]:
    """Return the rival's F1, and the model's lead over it."""
    task, theirs = answers.task, rival.decision.task
    if (theirs.size, theirs.multi_label) != (task.size, task.multi_label):
        raise UserError(f"The other model has the labels {show_labels(theirs.labels)}, and so is for another task.")
    order = label_positions(theirs.labels, task.labels)
    given = theirs.targets(rival.decision.classes(_probabilities(rival, answers.posts)[0]))
    predicted = task.likeliest(given[:, np.argsort([order[label] for label in theirs.labels])])
    lead = paired_gain(predicted, answers.predicted, answers.classes, answers.groups, task)
    return {"f1": float(task.f1(predicted, answers.classes))} | lead


def _save_curves(model: Classifier, answers: Answers, learnt: int) -> None:
    if learnt > len(answers.posts) / 10 or not any(fair_rows(answers.posts)):
        raise UserError("--save-curves needs a random sample of posts that the model has not learnt from.")
    if (model.folder / MANIFEST).is_symlink():
        raise UserError("This model is in the Hub's cache. Copy it with `save_pretrained`, and give that folder.")
    model.manifest.curves = held_out_curves(answers.probabilities, answers.classes, answers.groups, answers.task)
    model.manifest.save(model.folder)
    say(f"{model.folder} can now be asked for a recall or a precision.")


def _write_page(out: Path, result: dict[str, Any], answers: Answers) -> None:
    from smm4h.report.page import diagnose, render

    parts = {"tables": tables(result), "notes": [heading(result)], "model": diagnose(answers), "plot": None}
    with atomic(out) as draft:
        draft.write_bytes(
            render("study.html", title="Evaluation", sample=result["sample"], **parts).encode(errors="replace")
        )
