"""The intake paper's preprocessing (section 2.2): lower-case words, with emoticons by polarity and no punctuation."""

import re
from functools import cache

from smm4h.text.characters import combining_mark
from smm4h.text.doses import PER

# Letters only, or "1000 mg" would become "100 mg". A Roman three ("stage iii") is no elongation either.
_ELONGATION = re.compile(r"([^\W\d_])\1\1+")
_ROMAN = re.compile(r"[vx]?iii[abc]?")
_GLUED_EMOTICON = re.compile(r"(?:[:;=]['-]?(?:\)++|\(++)|<3++)(?!\.?\w)")


def plain_words(text: str, fillers: tuple[str, ...], keep_marks: bool) -> str:
    """Reduce a post whose handles and links are already masked to its words."""
    emoticons = _emoticons()
    words = []
    for token in text.split():
        if token in emoticons:
            words.append(emoticons[token])
        elif token.isalpha() or token in fillers:
            words.append(token)
        else:
            words += _split_token(token, _word(keep_marks))
    text = " ".join(words).lower()
    return " ".join(map(_shorten, text.split())) if _ELONGATION.search(text) else text


def _split_token(token: str, word: re.Pattern[str]) -> list[str]:
    """Drop punctuation, but not from inside a number: "1.25", "1/2", "5-10mg" and "5mg/ml" stay."""
    emoticons = _emoticons()
    if (bare := token.rstrip(".,!?")) in emoticons:
        return [emoticons[bare]]
    faces = ["emo_neg" if face[-1] == "(" else "emo_pos" for face in _GLUED_EMOTICON.findall(token)]
    if faces:
        token = _GLUED_EMOTICON.sub(" ", token)
    return word.findall(token.lower().replace("'", "")) + faces


def _shorten(word: str) -> str:
    return word if _ROMAN.fullmatch(word) else _ELONGATION.sub(r"\1\1", word)


@cache
def _word(keep_marks: bool) -> re.Pattern[str]:
    marks = f"{combining_mark()}*+" if keep_marks else ""
    return re.compile(
        r"(?:(?<![\w.])\.(?=\d))?"
        rf"(?:[^\W_]++{marks}|(?<=\d)(?:[/:^–-]\.?|[.,])(?=\d)|(?<=[glsu])/(?=\d|{PER}))++(?:(?<=\d)%)?"
        "|[\u2600-\u27bf\U0001f300-\U0001faff]"
    )


@cache
def _emoticons() -> dict[str, str]:
    from ekphrasis.dicts.emoticons import emoticon_groups, emoticons

    polarity = dict.fromkeys([*emoticon_groups["positive"], "<wink>", "<kiss>"], "emo_pos")
    polarity |= dict.fromkeys(emoticon_groups["negative"], "emo_neg")
    # In health posts "dx" is a diagnosis, "D8" a day, "D:" a vitamin and "8)" the end of a bracket.
    return {
        face: polarity[tag]
        for face, tag in emoticons.items()
        if tag in polarity and (face in ("xD", "XD", "<3") or not re.search(r"^[dD]|\d|^\w+$", face))
    }
