"""`smm4h evaluate`: score a model against a file's labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.console import progress_bar, say
from smm4h.data.labels import encode_labels, show_labels
from smm4h.data.posts import load_posts
from smm4h.errors import UserError
from smm4h.scoring.files import layout_for
from smm4h.scoring.loading import Classifier, chunked, locate
from smm4h.scoring.manifest import Manifest
from smm4h.scoring.scorers import Scored
from smm4h.scoring.summary import SAMPLE_WARNING
from smm4h.selection.metrics import Metric, confusion


def evaluate_file(
    model: str | Path, file: str | Path, layout_options: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Return the model's own kind of F1 with its precision and recall, macro and micro F1, and counts of rows."""
    folder = locate(model)
    manifest = Manifest.read(folder)
    layout = layout_for(Path(file), manifest, layout_options or {})
    if layout.positive:
        positive = manifest.labels[encode_labels([layout.positive], manifest.labels)[0]]
        manifest = manifest.model_copy(update={"metric": "binary", "positive": positive})
    posts = load_posts(file, layout, labelled=True)
    labelled = posts.take(row for row, label in enumerate(posts.labels) if label is not None)
    labels = encode_labels(labelled.labels, manifest.labels)
    for note in [*posts.notes, *_check_classes(file, labels, manifest), *[SAMPLE_WARNING] * manifest.sample]:
        say(note)
    probabilities, truncated = score_with_progress(Classifier(folder), labelled.texts, "Scoring")
    predicted = probabilities.argmax(axis=1)
    return metric_of(manifest).scores(predicted, labels) | {
        "metric": manifest.metric,
        "labels": manifest.labels,
        "positive": manifest.positive,
        "confusion": confusion(predicted, labels, len(manifest.labels)).tolist(),
        "rows": len(labelled),
        "unlabelled": len(posts) - len(labelled),
        "truncated": truncated,
        "sample": manifest.sample,
    }


def metric_of(manifest: Manifest) -> Metric:
    """Return the kind of F1 that a model was chosen by."""
    positive = 1 if manifest.positive is None else manifest.labels.index(manifest.positive)
    return Metric(manifest.metric, len(manifest.labels), positive)


def score_with_progress(classifier: Classifier, texts: list[str], title: str) -> Scored:
    """Score posts that are in memory, showing a bar."""
    parts = []
    with progress_bar() as bar:
        task = bar.add_task(title, total=len(texts))
        for chunk in chunked(texts):
            parts.append(classifier.score(chunk))
            bar.advance(task, len(chunk))
    return Scored(np.concatenate([part.probabilities for part in parts]), sum(part.truncated for part in parts))


def _check_classes(file: str | Path, labels: np.ndarray, manifest: Manifest) -> list[str]:
    """Refuse labels on which F1 means nothing, and return a warning for those on which it means less."""
    if not len(labels):
        raise UserError(f"{file} has no labelled posts. Check --set label_column=NAME, or use `smm4h predict`.")
    metric = metric_of(manifest)
    if metric.kind == "binary" and metric.positive not in labels:
        raise UserError(
            f"{file} has no post labelled {manifest.labels[metric.positive]!r}, so that class has no F1. "
            "Add some, or map the file's labels with --set aliases=OLD:NEW."
        )
    absent = [name for index, name in enumerate(manifest.labels) if index not in labels]
    return [f"No post is labelled {show_labels(absent)}, so F1 says nothing of how well they are found."] * bool(absent)
