"""Telling when two posts are the same, and dividing posts so that such pairs stay together."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from smm4h.data.posts import Posts
from smm4h.text.markup import strip_html
from smm4h.text.masks import mask_addresses

# "RT", and the mark that stands for a link in anonymised data.
_MARKS = re.compile(r"(?<!\w)(?:rt|httpurl)\b")
# What is left of "RT @name:" once both are gone.
_COLONS = re.compile(r"(?<!\S):")


def post_keys(texts: Sequence[str]) -> list[str]:
    """Return what each post shares with its repeats. It is empty, and matches nothing, where no word is left."""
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


def divide(posts: Posts, shares: Sequence[float]) -> list[Posts]:
    """Split off a stratified part for each share, and return what is left followed by those parts.

    Repeats of a post go to one side. The draw depends on the posts alone, and not on their order.
    """
    groups: dict[str, list[int]] = defaultdict(list)
    for row, key in enumerate(post_keys(posts.texts)):
        groups[key or f"\n{posts.ids[row]}\n{posts.texts[row]}"].append(row)
    by_class: dict[str, list[list[int]]] = defaultdict(list)
    for key in sorted(groups, key=lambda key: (zlib.crc32(key.encode()), key)):
        by_class[min(str(posts.labels[row]) for row in groups[key])].append(groups[key])
    parts: list[list[int]] = [[] for _ in range(len(shares) + 1)]
    for members in by_class.values():
        room = [max(1, round(share * sum(map(len, members)))) for share in shares]
        # The largest group of a class always stays, so that training sees every class.
        staying = max(members, key=len)
        for rows in members:
            part = next((at for at, left in enumerate(room) if left >= len(rows) and rows is not staying), -1)
            if part >= 0:
                room[part] -= len(rows)
            parts[part + 1] += rows
    return [posts.take(sorted(rows)) for rows in parts]
