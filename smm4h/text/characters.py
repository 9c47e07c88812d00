"""Characters that hide or garble words: mojibake, controls, invisible and typographic signs, and combining marks."""

import re
import unicodedata
from functools import cache

# Half a surrogate pair would crash a tokenizer.
_CONTROLS = "\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff"
_CONTROL = re.compile(f"[{_CONTROLS}]")
# Joiners, variation selectors and direction marks show nothing.
_ODD_CHARACTER = re.compile(
    f"[{_CONTROLS}‘’“”…＠＃"
    "\xad\u200b\u200d-\u200f\u202a-\u202e\u2060-\u2069\u20e3\ufe0e\ufe0f\ufeff\U000e0020-\U000e007f]"
)
_TYPED_FORMS = {"‘": "'", "’": "'", "“": '"', "”": '"', "…": "...", "＠": "@", "＃": "#"}

# What a byte over 127 can become in a one-byte encoding.
_BYTE = "[\x80-\u25ff\uf8ff\ufb01\ufb02\ufffd]"
# ftfy costs more than the rest of cleaning, so it sees only two such bytes in a row, or one that is never text.
# It would also take the end of “AMANHÃ” for an "Ô".
_MOJIBAKE_HINT = re.compile(rf"{_BYTE}(?:(?!(?<=[A-Z]\w)[”’»…\xa0](?!\w)){_BYTE}|(?<=[\x80-\x9f])|(?<=[ -@a-z][ÃÂ]) )")
# ftfy goes over its text until nothing changes, which can take quadratic time. A cut after ASCII parts no character.
_PASSAGE = re.compile(r".{1,1000}(?:\Z|(?<=[!-~]))|.{1000}", re.DOTALL)


def mend_mojibake(text: str) -> str:
    """Undo UTF-8 that was read in a one-byte encoding: "donâ€™t" becomes "don’t"."""
    if text.isascii() or not _MOJIBAKE_HINT.search(text):
        return text
    from ftfy import fix_encoding  # Loading it waits for the first post that may need it.

    return "".join(map(fix_encoding, _PASSAGE.findall(text)))


def as_typed(text: str) -> str:
    """Drop invisible characters, and write quotes and the like as a keyboard does."""
    if text.isascii() and text.isprintable():
        return text
    return " ".join(_ODD_CHARACTER.sub(_typed_form, text).split())


def drop_controls(text: str) -> str:
    """Drop only the characters that are not text."""
    return _CONTROL.sub(_typed_form, text)


def _typed_form(match: re.Match[str]) -> str:
    return " " if match[0] <= "\x9f" else _TYPED_FORMS.get(match[0], "")


@cache
def combining_mark() -> str:
    """Return a pattern for what belongs to a word but not to `\\w`: vowel signs, accents and Persian's non-joiner."""
    marks = "".join(sign for sign in map(chr, range(0x20000)) if unicodedata.category(sign)[0] == "M")
    # The first test spares Latin text a search through the list.
    return rf"(?:(?![\x00-\u02ff])[{marks}\u200c\U000e0100-\U000e01ef])"
