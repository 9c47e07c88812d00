"""A post as the sentences that a translator should see, and the parts that it should not."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from smm4h.text.hashtags import expand_hashtags
from smm4h.text.markup import strip_html
from smm4h.text.masks import mask_addresses

# Posts often run on without a full stop, and translators drop the end of a long input.
_MOST_WORDS = 60
_TOKEN = re.compile(
    "(?P<emoji>[\u2600-\u27bf\U0001f000-\U0001faff][^\\s\\w@#]*)|\n|[^\\s\u2600-\u27bf\U0001f000-\U0001faff]+"
)
_ABBREVIATION = re.compile(r"\(?(?:dr|mr|mrs|ms|st|vs|approx|appt|prof|\w\.\w|[a-z])\.", re.IGNORECASE)
_ENDS = (".", "!", "?", "…")


class Piece(NamedTuple):
    """A sentence to translate, or text to carry over as it is."""

    text: str
    is_sentence: bool


def split_post(text: str) -> list[Piece]:
    """Cut a post into pieces. Links, emoji, opening handles and lines of hashtags make translators loop."""
    return list(_pieces(strip_html(text)))


def _pieces(text: str) -> Iterator[Piece]:
    words: list[str] = []
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "\n" or match["emoji"] or _is_address(token, opens=not words):
            yield from _flush(words)
            yield Piece(token, is_sentence=False)
            continue
        words.append(token)
        if len(words) == _MOST_WORDS or (token.rstrip("\"')”").endswith(_ENDS) and not _ABBREVIATION.fullmatch(token)):
            yield from _flush(words)
    yield from _flush(words)


def _is_address(token: str, opens: bool) -> bool:
    """Tell a link or an email, or a handle before the first word: a later handle is part of its sentence."""
    if token.startswith("@") and not opens:
        return False
    return (opens and token == "RT") or mask_addresses(token, "", "", "") != token


def _flush(words: list[str]) -> Iterator[Piece]:
    text = " ".join(words)
    if any(not word.startswith("#") and any(map(str.isalpha, word)) for word in words):
        yield Piece(" ".join(expand_hashtags(text).split()), is_sentence=True)
    elif words:
        yield Piece(text, is_sentence=False)
    words.clear()
