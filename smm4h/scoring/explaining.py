"""The words that most drove an answer: those without which the model, of any kind, is least sure of it."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from smm4h.selection.decision import Decision

WORDS_SHOWN = 5
# A post with more words than this is narrowed down first, by leaving out blocks of them.
MOST_TRIED, BLOCKS = 64, 16
# Thai, Japanese and Chinese have no spaces, so a few of their letters stand for a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,3}}|[^\s{_UNSPACED}]+")
_PUNCTUATION = ".,;:!?\"'()[]“”‘’…"


def _bare(word: str) -> str:
    return word.strip(_PUNCTUATION).lower() or word


def words_of(text: str) -> list[str]:
    """Return a post's distinct words, each as it is first written."""
    words: dict[str, str] = {}
    for word in _WORD.findall(text):
        words.setdefault(_bare(word), word.strip(_PUNCTUATION) or word)
    return list(words.values())


def without(text: str, words: Collection[str]) -> str:
    """Return a post with these words taken out, wherever they stand."""
    gone = set(map(_bare, words))
    return re.sub(" {2,}", " ", _WORD.sub(lambda word: "" if _bare(word[0]) in gone else word[0], text)).strip()


def driving_words(
    predict_proba: Callable[[list[str]], np.ndarray], decision: Decision, texts: Sequence[str]
) -> np.ndarray:
    """Return the places in `words_of` of the words that most support each answer, strongest first, then -1."""
    task, words = decision.task, list(map(words_of, texts))
    given = task.targets(decision.classes(predict_proba(list(texts))))

    def support(rows: list[int], variants: list[str]) -> np.ndarray:
        """Return how firmly each variant of a post keeps its labels or, if it has none, stays clear of any."""
        margins = task.margins(decision.logits(predict_proba(variants)))
        return np.where(given[rows].any(1), (margins * given[rows]).sum(1), -margins.max(1))

    whole, left = support(list(range(len(texts))), list(texts)), dict(enumerate(np.arange(len(own)) for own in words))
    found = np.full((len(texts), WORDS_SHOWN), -1.0)
    while left := {row: places for row, places in left.items() if len(places)}:
        blocks = {row: np.array_split(x, BLOCKS if len(x) > MOST_TRIED else len(x)) for row, x in left.items()}
        rows = [row for row, own in blocks.items() for _ in own]
        variants = [without(texts[row], [words[row][at] for at in x]) for row, own in blocks.items() for x in own]
        losses = np.split(whole[rows] - support(rows, variants), np.cumsum(list(map(len, blocks.values()))))
        for (row, own), lost in zip(blocks.items(), losses, strict=False):
            best = np.argsort(-lost, kind="stable")[:WORDS_SHOWN]
            if len(left.pop(row)) > MOST_TRIED:
                left[row] = np.concatenate([own[at] for at in best])
            else:
                places = [own[at][0] for at in best if lost[at] > 0]
                found[row, : len(places)] = places
    return found


def named(text: str, places: np.ndarray) -> list[str]:
    """Return the words at the places that `driving_words` gave."""
    words = words_of(text)
    return [words[int(place)] for place in places if place >= 0]
