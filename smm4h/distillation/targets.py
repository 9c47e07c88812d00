"""The posts that a student learns from, and its teacher's answers to them."""

from collections.abc import Iterable

import numpy as np
import torch

from smm4h.base.devices import best_device, has_bf16
from smm4h.base.storage import cache_folder
from smm4h.data.blanks import is_blank
from smm4h.data.duplicates import post_keys
from smm4h.data.sampling import sample_rows
from smm4h.data.splits import Splits
from smm4h.scoring.loading import Classifier, model_digest
from smm4h.scoring.resuming import SavedScores


def choose_unlabelled(texts: Iterable[str], splits: Splits, most: int) -> list[str]:
    """Draw at most `most` posts, in random order, less those that repeat each other or a post of the other splits."""
    drawn = [text for _, text in sample_rows((("", text) for text in texts if not is_blank(text)), most)]
    known = {key for posts in (splits.train, splits.valid, splits.test) if posts for key in post_keys(posts.texts)}
    kept = [text for key, text in dict(zip(post_keys(drawn), drawn, strict=True)).items() if key and key not in known]
    return [kept[row] for row in np.random.default_rng(0).permutation(len(kept))]


def teacher_targets(teacher: Classifier, texts: list[str]) -> np.ndarray:
    """Return the teacher's probabilities with its thresholds in them, so that a student learns where those lie."""
    # They are cached, so that a second student or a restart does not wait.
    saved, device = SavedScores(cache_folder("teachers"), [model_digest(teacher.folder), texts]), best_device()
    # Labelling is most of the wait, and targets need no more than bfloat16's precision.
    with torch.autocast(device, torch.bfloat16, has_bf16(device)):
        saved.complete(texts, len(texts), lambda chunks: map(teacher.score, chunks), "Labelling")
    probabilities = np.concatenate([scored.probabilities for scored in saved])
    return teacher.decision.task.probabilities(teacher.decision.logits(probabilities))
