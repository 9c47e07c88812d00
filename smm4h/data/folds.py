"""Dividing labelled posts so that repeats of a post, and the posts of one author, stay together.

A division depends on the posts alone, and not on their order.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from smm4h.data.context import UNSURE
from smm4h.data.duplicates import post_keys
from smm4h.data.posts import Posts

NEVER_HELD_OUT = -1


def find_groups(posts: Posts) -> list[list[int]]:
    """Return the rows of each group, in an order that looks random."""
    keys = [key or f"\n{posts.ids[row]}\n{posts.texts[row]}" for row, key in enumerate(post_keys(posts.texts))]
    leaders = list(range(len(posts)))

    def leader(row: int) -> int:
        while leaders[row] != row:
            leaders[row] = leaders[leaders[row]]
            row = leaders[row]
        return row

    for column in keys, posts.cells("group"):
        first: dict[str, int] = {}
        for row, value in enumerate(column):
            if value:
                leaders[leader(row)] = leader(first.setdefault(value, row))
    groups = defaultdict(list)
    for row in range(len(posts)):
        groups[leader(row)].append(row)
    return sorted(groups.values(), key=lambda rows: min((zlib.crc32(keys[row].encode()), keys[row]) for row in rows))


def group_numbers(posts: Posts) -> list[int]:
    """Return the number of each post's group."""
    numbers = {row: number for number, rows in enumerate(find_groups(posts)) for row in rows}
    return [numbers[row] for row in range(len(posts))]


def fair_rows(posts: Posts) -> list[bool]:
    """Return whether each post can stand for all posts. One that a model picked for being hard cannot."""
    return [picked != UNSURE for picked in posts.cells("picked")]


def fair_posts(posts: Posts) -> Posts:
    """Return those that can."""
    return posts.take(row for row, fair in enumerate(fair_rows(posts)) if fair)


def _by_rarest_label(posts: Posts) -> dict[str, list[tuple[list[int], Counter[str]]]]:
    """Return each group that has a fair post, and its fair posts' labels, under its rarest label. That comes first."""
    names = [own or [""] if fair else [] for own, fair in zip(posts.names(), fair_rows(posts), strict=True)]
    totals = Counter(name for own in names for name in own)
    ranks = {name: rank for rank, name in enumerate(sorted(totals, key=lambda name: (totals[name], name)))}
    found: dict[str, list] = {name: [] for name in ranks}
    for rows in find_groups(posts):
        if counts := Counter(name for row in rows for name in names[row]):
            found[min(counts, key=ranks.__getitem__)].append((rows, counts))
    return found


def deal_folds(posts: Posts, count: int) -> list[int]:
    """Return each post's fold. A group goes where its rarest label is scarcest, which spreads every label."""
    folds, sizes = [NEVER_HELD_OUT] * len(posts), [0] * count
    dealt: list[Counter[str]] = [Counter() for _ in range(count)]
    for name, groups in _by_rarest_label(posts).items():
        for rows, counts in sorted(groups, key=lambda group: -len(group[0])):
            *_, fold = min((dealt[fold][name], sizes[fold], fold) for fold in range(count))
            dealt[fold].update(counts)
            sizes[fold] += len(rows)
            for row in rows:
                folds[row] = fold
    return folds


def divide(posts: Posts, shares: Sequence[float]) -> list[Posts]:
    """Split off a stratified part of the fair posts for each share, and return what is left followed by those parts."""
    parts: list[set[int]] = [set() for _ in shares]
    for groups in filter(None, _by_rarest_label(posts).values()):
        members = [rows for rows, _ in groups]
        room = [max(1, round(share * sum(map(len, members)))) for share in shares]
        # The largest group of a class always stays, so that training sees every class.
        members.remove(max(members, key=len))
        for rows in members:
            if (part := next((at for at, left in enumerate(room) if left >= len(rows)), None)) is not None:
                room[part] -= len(rows)
                parts[part].update(rows)
    return [posts.take(sorted(rows)) for rows in (set(range(len(posts))).difference(*parts), *parts)]
