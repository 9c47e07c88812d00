"""Cleaning: the same code for training and for prediction."""

import re
from collections.abc import Iterable

from smm4h.base.errors import UserError
from smm4h.text.emojis import name_emoji
from smm4h.text.hashtags import expand_hashtags
from smm4h.text.markup import strip_html
from smm4h.text.masks import mask_addresses, mask_numbers
from smm4h.text.styles import Style, find_style
from smm4h.text.words import plain_words

# Joiners, variation selectors and direction marks show nothing. Half a surrogate pair would crash a tokenizer.
_ODD_CHARACTER = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff‘’“”…＠＃"
    "\xad\u200b\u200d-\u200f\u202a-\u202e\u2060-\u2069\u20e3\ufe0e\ufe0f\ufeff\U000e0020-\U000e007f]"
)
_TYPED_FORMS = {"‘": "'", "’": "'", "“": '"', "”": '"', "…": "...", "＠": "@", "＃": "#"}


def clean(texts: Iterable[str], style: str = "bertweet") -> list[str]:
    """Return each post cleaned in a style: "bertweet", "ct-bert", "plain", "pmi" or "none"."""
    found = find_style(style)
    if isinstance(texts, str):
        raise UserError("clean() takes a list of posts. For one post, write clean([text])[0].")
    posts = list(texts)
    for index, post in enumerate(posts):
        if not isinstance(post, str):
            raise UserError(f'The post at index {index} is {type(post).__name__}, not text. Pass "" for a blank post.')
    if found.procedure == "none":
        return posts
    procedure = _mask if found.procedure == "masks" else _reduce_to_words
    return [procedure(_normalize(post), found) for post in posts]


def _normalize(text: str) -> str:
    text = strip_html(text)
    if not (text.isascii() and text.isprintable()):
        text = " ".join(_ODD_CHARACTER.sub(_typed_form, text).split())
    return text


def _typed_form(match: re.Match[str]) -> str:
    return " " if match[0] <= "\x9f" else _TYPED_FORMS.get(match[0], "")


def _mask(text: str, style: Style) -> str:
    if not text.isascii():
        text = name_emoji(text, style)
    text = mask_addresses(text, style.user, style.link, "<email>")
    text = expand_hashtags(mask_numbers(text))
    text = " ".join(text.split()) if "  " in text else text.strip()
    if style.lower:
        # Fillers are tokens of the vocabulary, and keep their case.
        return text.lower().replace(style.user.lower(), style.user).replace(style.link.lower(), style.link)
    return text


def _reduce_to_words(text: str, style: Style) -> str:
    return plain_words(mask_addresses(text, style.user, style.link, "email"), fillers=(style.user,))
