"""Choosing the unlabelled posts that a model learns from."""

from collections.abc import Iterable

import numpy as np

from smm4h.data.assembly import Splits
from smm4h.data.blanks import is_blank
from smm4h.data.duplicates import post_keys
from smm4h.data.sampling import sample_rows


def choose_unlabelled(texts: Iterable[str], splits: Splits, most: int) -> list[str]:
    """Draw at most `most` posts, in random order, less those that repeat each other or a post of the other splits."""
    drawn = [text for _, text in sample_rows((("", text) for text in texts if not is_blank(text)), most)]
    known = {key for posts in (splits.train, splits.valid, splits.test) if posts for key in post_keys(posts.texts)}
    kept = [text for key, text in dict(zip(post_keys(drawn), drawn, strict=True)).items() if key and key not in known]
    return [kept[row] for row in np.random.default_rng(0).permutation(len(kept))]
