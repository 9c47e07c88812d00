"""Telling when two posts are the same."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from smm4h.text.markup import strip_html
from smm4h.text.masks import mask_addresses

# "RT", and the mark that stands for a link in anonymised data.
_MARKS = re.compile(r"(?<!\w)(?:rt|httpurl)\b")
# What is left of "RT @name:" once both are gone.
_COLONS = re.compile(r"(?<!\S):")


def post_keys(texts: Sequence[str]) -> list[str]:
    """Return what each post shares with its repeats. It is empty, and matches nothing, where no word is left."""
    return list(_keys(tuple(texts)))


@lru_cache(maxsize=2)
def _keys(texts: tuple[str, ...]) -> list[str]:
    bare = (mask_addresses(strip_html(text), "", "", "").casefold() for text in texts)
    return [" ".join(_COLONS.sub(" ", _MARKS.sub(" ", text)).split()) for text in bare]


def repeated_rows(keys: list[str]) -> list[int]:
    """Return the rows that repeat an earlier one."""
    first: dict[str, int] = {}
    return [row for row, key in enumerate(keys) if key and first.setdefault(key, row) != row]


def conflicting_rows(keys: list[str], labels: Sequence[str | None]) -> list[int]:
    """Return the rows whose post appears with more than one label."""
    versions = Counter(key for key, label in set(zip(keys, labels, strict=True)) if key and label)
    return [row for row, key in enumerate(keys) if versions[key] > 1]


def shared_rows(keys: list[str], others: list[str]) -> list[int]:
    """Return the rows whose post is also among `others`."""
    known = set(others) - {""}
    return [row for row, key in enumerate(keys) if key in known]
