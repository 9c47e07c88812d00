"""The posts that a student learns from, and its teacher's answers to them."""

import heapq
import random
from collections.abc import Iterable

import numpy as np
import torch
from filelock import FileLock

from smm4h.data.duplicates import post_keys
from smm4h.data.splits import Splits
from smm4h.models.kernels import best_device, has_bf16
from smm4h.scoring.journal import Journal, model_digest
from smm4h.scoring.loading import Classifier
from smm4h.storage import cache_folder, fingerprint


def choose_unlabelled(texts: Iterable[str], splits: Splits, most: int) -> list[str]:
    """Draw at most `most` posts, and drop those that repeat each other or a training, validation or test post."""
    draw = random.Random(0)
    drawn = heapq.nsmallest(most, texts, key=lambda _: draw.random())
    known = {key for posts in (splits.train, splits.valid, splits.test) if posts for key in post_keys(posts.texts)}
    distinct = dict(zip(post_keys(drawn), drawn, strict=True))
    return [text for key, text in distinct.items() if key and key not in known]


def teacher_targets(teacher: Classifier, texts: list[str]) -> np.ndarray:
    """Return the teacher's probabilities. They are cached, so that a second student or a restart does not wait."""
    journal = Journal(cache_folder("teachers") / f"{fingerprint([model_digest(teacher.folder), texts])}.journal")
    # Labelling is most of the wait, and targets need no more than bfloat16's precision.
    device = best_device()
    with FileLock(journal.path.with_suffix(".lock")), torch.autocast(device, torch.bfloat16, has_bf16(device)):
        journal.complete(texts, len(texts), lambda chunks: map(teacher.score, chunks), "Labelling")
        return np.concatenate([scored.probabilities for scored in journal])
