"""How well an encoder's vocabulary fits the language of some posts."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from smm4h.base.errors import UserError
from smm4h.models.encoders import read_tokenizer
from smm4h.text.cleaning import clean
from smm4h.text.styles import find_style

SAMPLE_POSTS, SAMPLE_CHARACTERS = 1000, 1000
# English posts take an English encoder fewer tokens a letter than this, so they need no second tokenizer.
ENGLISH_TOKENS = 0.3
# The ratio of the two encoders' tokens is at most 1.0 for English, and 1.24 for French, the nearest other language.
FAR_MORE = 1.15
MOST_UNKNOWN = 0.1


class Fit(NamedTuple):
    """Tokens for each letter, with unknown letters spelt out in bytes, and the share of letters that are unknown."""

    tokens: float
    unknown: float


def vocabulary_fit(name: str, texts: Sequence[str]) -> Fit:
    """Measure an encoder's tokenizer on the words of some of the posts, without their links, handles and emoji."""
    sample, style = [text[:SAMPLE_CHARACTERS] for text in texts[:: 1 + len(texts) // SAMPLE_POSTS]], find_style("pmi")
    words = Counter(word for text in clean(sample, "pmi") for word in text.split() if word[0].isalpha())
    words = Counter({word: times for word, times in words.items() if "_" not in word and word != style.link})
    if not words:
        return Fit(0, 0)
    tokenizer = read_tokenizer(name)
    rows = tokenizer([f" {word}" for word in words], add_special_tokens=False, verbose=False)["input_ids"]
    tokens = unknown = letters = 0.0
    for (word, times), ids in zip(words.items(), rows, strict=True):
        missing = ids.count(tokenizer.unk_token_id)
        share = missing / max(1, len(ids))
        tokens += times * (len(ids) - missing + len(word.encode()) * share)
        unknown += times * len(word) * share
        letters += times * len(word)
    return Fit(tokens / letters, unknown / letters)


def tokens_saved(english: str, multilingual: str, texts: Sequence[str]) -> float | None:
    """Return how many times as many tokens the English encoder needs as the multilingual one, if that is far more."""
    if (tokens := vocabulary_fit(english, texts).tokens) < ENGLISH_TOKENS:
        return None
    ratio = tokens / vocabulary_fit(multilingual, texts).tokens
    return ratio if ratio >= FAR_MORE else None


def check_readable(name: str, texts: Sequence[str]) -> None:
    """Refuse an encoder to which much of the text is unknown."""
    if (unknown := vocabulary_fit(name, texts).unknown) > MOST_UNKNOWN:
        raise UserError(
            f"{name} cannot read these posts: {unknown:.0%} of their text is not in its vocabulary, and would become "
            "[UNK]. Name an encoder for their language, or a multilingual one such as FacebookAI/xlm-roberta-base."
        )
