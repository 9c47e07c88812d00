"""`smm4h evaluate`: score a model against a file's labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.base.console import say
from smm4h.base.errors import UserError
from smm4h.data.blanks import is_blank
from smm4h.data.labels import encode_labels, show_labels
from smm4h.data.posts import load_posts
from smm4h.models.manifest import Manifest
from smm4h.scoring.files import layout_for
from smm4h.scoring.loading import Classifier, locate
from smm4h.scoring.summary import SAMPLE_WARNING


def evaluate_file(
    model: str | Path, file: str | Path, layout_options: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Return the model's own kind of F1 with its precision and recall, macro and micro F1, and counts of rows."""
    folder = locate(model)
    manifest = Manifest.read(folder)
    layout = layout_for(Path(file), manifest, layout_options or {})
    if layout.positive:
        positive = manifest.labels[encode_labels([layout.positive], manifest.labels)[0]]
        manifest = manifest.but(metric="binary", positive=positive)
    posts = load_posts(file, layout, labelled=True)
    written = posts.take(row for row, text in enumerate(posts.texts) if not is_blank(text))
    labelled = written.take(row for row, label in enumerate(written.labels) if label is not None)
    labels = encode_labels(labelled.labels, manifest.labels)
    for note in [*posts.notes, *_check_classes(file, labels, manifest), *[SAMPLE_WARNING] * manifest.sample]:
        say(note)
    probabilities, truncated = Classifier(folder).score_with_progress(labelled.texts, "Scoring")
    predicted, task = manifest.decision.classes(probabilities), manifest.decision.task
    return task.scores(predicted, labels) | {
        "metric": manifest.metric,
        "labels": manifest.labels,
        "positive": manifest.positive,
        "confusion": task.confusion(predicted, labels).tolist(),
        "rows": len(labelled),
        "unlabelled": len(written) - len(labelled),
        "blank": len(posts) - len(written),
        "truncated": truncated,
        "sample": manifest.sample,
    }


def describe(scores: dict[str, Any]) -> str:
    """Put what `evaluate_file` returned into words."""
    names = {"f1": "F1", "precision": "Precision", "recall": "Recall", "macro_f1": "Macro F1", "micro_f1": "Micro F1"}
    kind = f"F1 of {scores['positive']}" if scores["metric"] == "binary" else f"{scores['metric']} F1"
    counts = "{rows:,} posts ({unlabelled:,} unlabelled and {blank:,} blank left out, {truncated:,} truncated)".format(
        **scores
    )
    return "\n".join([f"{counts}, scored by {kind}", *(f"{names[key]:<10}{100 * scores[key]:5.1f}" for key in names)])


def _check_classes(file: str | Path, labels: np.ndarray, manifest: Manifest) -> list[str]:
    """Refuse labels on which F1 means nothing, and return a warning for those on which it means less."""
    if not len(labels):
        raise UserError(f"{file} has no labelled posts. Check --set label_column=NAME, or use `smm4h predict`.")
    if manifest.metric == "binary" and manifest.decision.task.positive not in labels:
        raise UserError(
            f"{file} has no post labelled {manifest.positive!r}, so that class has no F1. "
            "Add some, or map the file's labels with --set aliases=OLD:NEW."
        )
    absent = [name for index, name in enumerate(manifest.labels) if index not in labels]
    return [f"No post is labelled {show_labels(absent)}, so F1 says nothing of how well they are found."] * bool(absent)
