"""Punctuation and contractions split off, as in the tweets that BERTweet was pretrained on.

Those went through NLTK's TweetTokenizer. It takes two seconds to import, is several times slower than the rest of
cleaning, and cuts up doses and emoji names, so its rules are restated here. Its oddities are kept where they harm no
number, since they are what the encoder learned: "so.tired" is one token, and "covid19" is two.
"""

import re
from functools import cache

from smm4h.text.characters import combining_mark
from smm4h.text.doses import PER, UNIT
from smm4h.text.spans import change_outside

# Here and in the contractions, looking behind comes second: a search is fast when it starts with a character.
_RUN = re.compile(r"([^a-zA-Z0-9 ])(?<![^\W_])\1\1\1+")

# A percentage is seldom a dose, and the encoder knows it as "10 %".
_UNIT_NEXT = rf"[ -]?(?!%){UNIT}"
_DOSE_HINT = re.compile(rf"\d{_UNIT_NEXT}")
_DOSE = re.compile(
    rf"(?<!\w)\w*?(?:(?<!\.)\.|(?<!\d))\d++(?:(?:[ /:x^–-]\.?|[.,])\d++){{0,12}}+{_UNIT_NEXT}"
    rf"(?:[/–-](?:[\d.,]++ ?)?{PER})*+\w*+"
)

# NLTK also takes an 8 for eyes, and so cuts "(80" and "8/10" in two.
_EYES, _NOSE, _MOUTH = "[:;=]", "[-oO*']?", r"[][(){}dDpP/\\:@|]"
_FACE = rf"[<>]?{_EYES}{_NOSE}{_MOUTH}|{_MOUTH}{_NOSE}{_EYES}[<>]?|<3(?![0-24-9]|[.,/-]\d)"
# The encoder learned "can't" and "ain't" whole, but "Ca n't" and "DON'T".
_CONTRACTION = re.compile(
    r"(?:n(?:'t(?<=\w...)(?<!\bca...)(?<!\bai...)|ot(?<=cannot))|'(?<=\w')(?:m|re|s|ll|d|ve))(?!\S)"
)


def shorten_runs(text: str) -> str:
    """Cut a run of one sign or emoji to three."""
    return _RUN.sub(r"\1\1\1", text)


def split_punctuation(text: str) -> str:
    """Put spaces between the tokens of a masked post. Fillers, emoji names and doses stay whole."""
    text = change_outside(_DOSE, text, _split, gap=" ") if _DOSE_HINT.search(text) else _split(text)
    return _CONTRACTION.sub(lambda end: f" {end[0]}", text) if "'" in text or "cannot" in text else text


def _split(text: str) -> str:
    return " ".join(_token().findall(text))


@cache
def _token() -> re.Pattern[str]:
    """Return the pattern of a token. The first kind that matches wins."""
    letter = rf"(?:[^\W\d_]|{combining_mark()})"
    kinds = [
        r"(?:[a-zA-Z]++ )++",  # Plain words, many at a time, for speed.
        r"(?<!\S)(?:@USER|:\w[^\s:]{1,80}+:)(?!\S)",
        r"[ap]\.m\b\.?",
        r"[a-zA-Z0-9]++(?:[.-][a-zA-Z0-9]++){0,8}\.[a-zA-Z]{2,13}+\b/?",  # Whatever looks like a domain.
        _FACE,
        r"<[^\s<>]{1,80}+>|-{1,3}>|<-{1,3}|#\d\d++(?![.,]\d)",
        rf"{letter}(?:{letter}|['_-])+{letter}",
        r"[+-]?\d++[,/.:-]\d++[+-]?",
        rf"(?:\w++|{combining_mark()})++|\.++|\S",
    ]
    return re.compile("|".join(kinds))
