"""What `smm4h predict` says when it is done: how many posts, and the share of each class."""

from collections import Counter
from pathlib import Path

import numpy as np

from smm4h.base.console import show
from smm4h.models.manifest import Manifest
from smm4h.selection.prevalence import class_shares

SAMPLE_WARNING = "This model was trained on the bundled, model-written sample. Do not rely on it for real posts."


def summarise(labels: Counter, truncated: int, manifest: Manifest, out: Path, notes: list[str]) -> str:
    """Describe the answers, given how often each label was. Blank posts are counted under None."""
    counts = np.array([labels[label] for label in manifest.labels])
    lines = [*notes, f"Wrote {labels.total():,} rows to {out}."]
    if labels[None]:
        lines.append(f"{labels[None]:,} of the posts are blank, removed or deleted, and are left out of the shares.")
    if truncated:
        lines.append(f"{truncated:,} of the posts were truncated: the model read only their start.")
    if counts.any():
        lines += ["", *_shares(counts, manifest)]
    if manifest.sample:
        lines += ["", SAMPLE_WARNING]
    return "\n".join(lines)


def _shares(counts: np.ndarray, manifest: Manifest) -> list[str]:
    width = max(len("label"), *map(len, manifest.labels))
    lines = [f"{'label':<{width}}  {'posts':>11}  raw share"]
    for label, count in zip(map(show, manifest.labels), counts, strict=True):
        lines.append(f"{label:<{width}}  {count:>11,}  {count / counts.sum():>9.1%}")
    if manifest.confusion is None:
        return [*lines, "The model's error rates are not known, so these shares are not corrected."]
    shares = class_shares(counts, manifest.confusion)
    more = ["corrected  95% interval", *(f"{s.corrected:>9.1%}  {s.low:.1%} to {s.high:.1%}" for s in shares)]
    caveat = "The correction assumes that the model errs on these posts as it did on its validation posts."
    return [*(f"{line}  {rest}" for line, rest in zip(lines, more, strict=True)), caveat]
