"""Cleaning: the same code for training and for prediction."""

from collections.abc import Iterable

from smm4h.base.errors import UserError
from smm4h.text.characters import as_typed, drop_controls, mend_mojibake
from smm4h.text.emojis import name_emoji
from smm4h.text.hashtags import expand_hashtags
from smm4h.text.markup import strip_html
from smm4h.text.masks import mask_addresses, mask_numbers
from smm4h.text.punctuation import shorten_runs, split_punctuation
from smm4h.text.styles import Style, find_style
from smm4h.text.words import plain_words


def clean(texts: Iterable[str], style: str = "bertweet") -> list[str]:
    """Return each post cleaned in one of the styles of docs/text.md, such as "bertweet", "fillers" or "none"."""
    found = find_style(style)
    if isinstance(texts, str):
        raise UserError("clean() takes a list of posts. For one post, write clean([text])[0].")
    posts = list(texts)
    for index, post in enumerate(posts):
        if not isinstance(post, str):
            raise UserError(f'The post at index {index} is {type(post).__name__}, not text. Pass "" for a blank post.')
    if found.procedure == "none":
        return posts
    procedure = {"fillers": _fill, "masks": _mask, "words": _reduce_to_words}[found.procedure]
    return [procedure(_decode(post, found), found) for post in posts]


def _decode(text: str, style: Style) -> str:
    text = strip_html(text)
    return mend_mojibake(text) if style.version > 1 else text


def _fill(text: str, style: Style) -> str:
    return _single_spaced(mask_addresses(" ".join(drop_controls(text).split()), style.user, style.link, email=None))


def _mask(text: str, style: Style) -> str:
    text = as_typed(text)
    if style.splits_punctuation:
        text = shorten_runs(text)
    if not text.isascii():
        text = name_emoji(text, style)
    text = mask_addresses(text, style.user, style.link, "<email>", style.version)
    text = _single_spaced(expand_hashtags(mask_numbers(text)))
    if style.lower:
        # Fillers are tokens of the vocabulary, and keep their case.
        text = text.lower().replace(style.user.lower(), style.user).replace(style.link.lower(), style.link)
    return _single_spaced(split_punctuation(text)) if style.splits_punctuation else text


def _reduce_to_words(text: str, style: Style) -> str:
    text = mask_addresses(as_typed(text), style.user, style.link, "email", style.version)
    return plain_words(text, fillers=(style.user,), keep_marks=style.version > 1)


def _single_spaced(text: str) -> str:
    return " ".join(text.split()) if "  " in text else text.strip()
