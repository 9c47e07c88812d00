"""`smm4h merge`: several people's sheets as one file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.base.console import show
from smm4h.base.errors import UserError, check_all, check_once
from smm4h.base.settings import validated
from smm4h.data.context import RANDOM
from smm4h.data.labels import respell
from smm4h.data.layout import Layout
from smm4h.data.matching import Matches, id_key
from smm4h.data.posts import Posts
from smm4h.data.votes import TIED, majority
from smm4h.data.writing import write_sheet
from smm4h.selection.agreement import krippendorff_alpha
from smm4h.study.inputs import Input, Settings, checked, load_sheet, paths_among, several
from smm4h.study.sheets import check_new_sheet

TIES_NAMED = 20


@dataclass
class Post:
    """A post, and the names that each person who labelled it chose."""

    id: str
    text: str
    picked: str
    ballots: list[list[str]] = field(default_factory=list)
    settled: list[list[str]] = field(default_factory=list)


def merge(
    sheets: Sequence[Input],
    out: str | Path | None = None,
    settled: Input | Sequence[Input] = None,
    settings: Settings = None,
) -> dict[str, Any]:
    """Join sheets on the id, and write each post's majority label to `out`. A label in a `settled` sheet wins.

    Return the `rows`, the ids of the `ties`, the number of `shared` posts that several labelled, and their `agreement`.
    """
    sheets, rulings, options = several(sheets), several(settled), checked(settings)
    if not sheets:
        raise UserError("Give at least one sheet.")
    check_once(str(path.resolve()) for path in paths_among(sheets))
    read = _read([*sheets, *rulings], options)
    posts: list[Post] = []
    for number, sheet in enumerate(read):
        _join(posts, sheet, is_ruling=number >= len(sheets))
    multi_label = any(sheet.multi_label for sheet in read)
    labels, remarks = zip(*(majority(post.settled[-1:] or post.ballots, multi_label) for post in posts), strict=True)
    rows = [
        {"id": post.id, "text": post.text, "label": label or "", "picked": post.picked, "votes": _votes(post)}
        for post, label in zip(posts, labels, strict=True)
    ]
    if out:
        merged = Posts([post.id for post in posts], [], list(labels), multi_label=multi_label)
        check_new_sheet(Path(out), sheets + rulings, merged)
        columns = [name for name in rows[0] if name != "picked" or any(post.picked for post in posts)]
        write_sheet(Path(out), dict.fromkeys(columns, str), ([row[name] for name in columns] for row in rows))
    names = sorted({name for post in posts for ballot in post.ballots for name in ballot})
    marks = [np.array([[name in ballot for name in names] for ballot in post.ballots]) for post in posts]
    return {
        "rows": rows,
        "ties": [post.id for post, remark in zip(posts, remarks, strict=True) if remark == TIED],
        "shared": sum(len(post.ballots) > 1 for post in posts),
        "agreement": krippendorff_alpha(marks),
    }


def _read(sheets: list[Input], options: dict[str, Any]) -> list[Posts]:
    """Read the sheets, and spell each label in one way."""
    read: list[Posts] = check_all(partial(load_sheet, sheet, None, options) for sheet in sheets)
    if any(posts.multi_label for posts in read):
        known = sorted({name for posts in read if posts.multi_label for own in posts.names() for name in own})
        again = options | {"multi_label": True, "task_labels": known}
        read = [x if x.multi_label else load_sheet(sheet, None, again) for x, sheet in zip(read, sheets, strict=True)]
    names = [name for posts in read for own in posts.names() for name in own]
    spellings = respell(names, validated(Layout, options | {"aliases": {}}))
    for posts in read:
        posts.relabel(spellings)
    if not any(map(len, read)):
        raise UserError("The sheets hold no posts.")
    return read


def _join(posts: list[Post], sheet: Posts, is_ruling: bool) -> None:
    matches: Matches[Post] = Matches(sheet, ids_first=True)
    for post in posts:
        matches.offer(post.id, post.text, post)
    found, voted = matches.found(), set()
    cells = zip(sheet.ids, sheet.texts, sheet.cells("picked"), sheet.labels, sheet.names(), strict=True)
    for row, (key, text, picked, label, names) in enumerate(cells):
        # Nobody votes twice: a row that a sheet repeats is another post.
        if row in found and id(found[row]) not in voted:
            post = found[row]
        else:
            posts.append(post := Post("" if sheet.numbered else key, text, picked))
        voted.add(id(post))
        post.id = key if not (id_key(post.id) or sheet.numbered) and (id_key(key) or not post.id) else post.id
        post.text, post.picked = post.text or text, picked if picked == RANDOM else post.picked or picked
        if label:
            (post.settled if is_ruling else post.ballots).append(names)


def _votes(post: Post) -> str:
    return " / ".join(map(show, post.ballots))


def describe(result: dict[str, Any], out: Path) -> str:
    """Put what `merge` returned into words. Ties are named by id, since no post may go into a log."""
    rows, ties, agreement = result["rows"], result["ties"], result["agreement"]
    lines = [f"Wrote {len(rows):,} posts to {out}, of which {sum(bool(row['label']) for row in rows):,} have a label."]
    if agreement:
        figures = "{alpha:.2f} (95% interval {low:.2f} to {high:.2f})".format(**agreement)
        lines.append(
            f"Krippendorff's alpha is {figures}, on the {result['shared']:,} posts that several people labelled."
        )
    else:
        lines.append("There is no agreement to measure: that takes posts of two classes that several people labelled.")
    if ties:
        named = ", ".join(show(key or "(no id)") for key in ties[:TIES_NAMED]) + ", ..." * (len(ties) > TIES_NAMED)
        lines.append(
            f"{len(ties):,} tied, and left with no label. Settle them in that file, by its column of votes: {named}"
        )
    return "\n".join(lines)
