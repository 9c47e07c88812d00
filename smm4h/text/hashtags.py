"""Hashtags as words: "#SaveTheEarth" becomes "save the earth"."""

import re
from functools import lru_cache

from ekphrasis.classes.exmanager import ExManager

from smm4h.text.doses import UNIT

_HASHTAG = re.compile(ExManager.expressions["HASHTAG"])
_LETTERS = re.compile(r"[^\W\d_]+")
_UNIT = re.compile(UNIT)


def expand_hashtags(text: str) -> str:
    """Replace each hashtag by its words, in lower case."""
    return _HASHTAG.sub(_expand, text) if "#" in text else text


def _expand(match: re.Match[str]) -> str:
    tag = match[0][1:]
    if tag.isdigit():
        return match[0]  # "#1" is a number.
    # No space goes after, so that "#Parkinson's" and "#took2.5mg" keep their ends.
    return f" {_spell_out(tag)}"


@lru_cache(maxsize=1 << 16)
def _spell_out(tag: str) -> str:
    return _LETTERS.sub(_split_letters, tag).replace("_", " ")


def _split_letters(letters: re.Match[str]) -> str:
    """Split a run of letters into words, parted from the digits around it unless as in "b12", "t1d" or "50mg"."""
    from smm4h.text.segmenter import segmenter  # Its imports and word counts wait for the first hashtag.

    words = segmenter().words(letters[0])
    tag, start, end = letters.string, *letters.span()
    before = tag[start - 1 : start].isdigit() and len(words[0]) > 2 and not _UNIT.fullmatch(words[0])
    after = tag[end : end + 1].isdigit() and len(words[-1]) > 1
    return " " * before + " ".join(words) + " " * after
