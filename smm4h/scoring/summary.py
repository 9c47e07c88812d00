"""What `smm4h predict` says when it is done: how many posts, and the share of each class."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.base.console import show
from smm4h.data.blanks import is_blank
from smm4h.models.manifest import Manifest
from smm4h.selection.prevalence import raw_shares

SAMPLE_WARNING = "This model was trained on the bundled, model-written sample. Do not rely on it for real posts."
NO_INTERVAL = (
    "These are the shares of the model's labels, and its errors on these posts are unknown. For true shares with "
    "intervals, label a few hundred random posts from `smm4h suggest`, and give them to `smm4h count --labelled`."
)


@dataclass
class Counts:
    """The posts that were given each label. Blank ones count apart."""

    labels: Counter[str] = field(default_factory=Counter)
    posts: int = 0
    blank: int = 0

    def add(self, text: str, label: Any) -> None:
        """Count a post, with its label or its list of them."""
        if is_blank(text):
            self.blank += 1
            return
        self.posts += 1
        for name in label if isinstance(label, list) else [label]:
            self.labels[name] += 1


def blank_note(count: int) -> list[str]:
    """Say how many posts were left out of the shares, if any were."""
    return [f"{count:,} of the posts are blank, removed or deleted, and are left out of the shares."] * bool(count)


def summarise(counts: Counts, truncated: int, manifest: Manifest, out: Path, notes: list[str]) -> str:
    """Describe the answers."""
    lines = [*notes, f"Wrote {counts.posts + counts.blank:,} rows to {out}.", *blank_note(counts.blank)]
    if truncated:
        lines.append(f"{truncated:,} of the posts were truncated: the model read only their start.")
    if counts.posts:
        given, width = np.array([counts.labels[x] for x in manifest.labels]), max(5, *map(len, manifest.labels))
        rows = zip(map(show, manifest.labels), given, raw_shares(given, counts.posts).share, strict=True)
        lines += ["", f"{'label':<{width}}  {'posts':>11}   share"]
        lines += [f"{label:<{width}}  {count:>11,}  {share:>6.1%}" for label, count, share in rows] + [NO_INTERVAL]
    if manifest.sample:
        lines += ["", SAMPLE_WARNING]
    return "\n".join(lines)
