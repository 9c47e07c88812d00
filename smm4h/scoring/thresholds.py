"""Moving a model's thresholds so that it keeps a promise of recall or precision."""

from dataclasses import replace
from pathlib import Path

from smm4h.base.errors import UserError
from smm4h.data.labels import label_positions, show_labels
from smm4h.models.manifest import Manifest
from smm4h.selection.decision import Decision
from smm4h.selection.operating_points import Goal


def decision_for(
    manifest: Manifest, folder: Path, recall: float | None, precision: float | None, positive: str | None = None
) -> Decision:
    """Return the model's decision, at the thresholds for a `recall` or a `precision` if one is asked for."""
    decision, task = manifest.decision, manifest.decision.task
    goals: list[tuple[Goal, float | None]] = [("recall", recall), ("precision", precision)]
    if not (wanted := [(goal, level) for goal, level in goals if level is not None]):
        return decision
    (goal, level), *others = wanted
    if others or not 0 < level < 1:
        raise UserError("Give either a recall or a precision, as a fraction between 0 and 1 such as 0.9.")
    if not manifest.curves:
        in_run = (folder.parent / "trials").is_dir()
        command = f"ensemble {folder.parent}" if in_run else f"evaluate {folder} FILE --save-curves"
        raise UserError(
            f"This model lacks the counts on held-out posts that --{goal} needs. `smm4h {command}` adds them"
            + ("." if in_run else ", from a random sample of labelled posts that it has not learnt from.")
        )
    if not (positive or task.metric == "binary" or task.multi_label):
        raise UserError(f"Say which of {show_labels(task.labels)} the {goal} is of, with --set positive=LABEL.")
    offsets = list(decision.offsets) if task.multi_label else [0.0] * task.size
    for index in label_positions([positive], task.labels).values() if positive else task.scored:
        if not (curve := manifest.curves.get(task.labels[index])):
            raise UserError(f"No held-out post is labelled {task.labels[index]!r}, so it has no {goal}. Label more.")
        offsets[index] = -curve.threshold(goal, level, repr(task.labels[index]))
    return replace(decision, offsets=tuple(offsets))
