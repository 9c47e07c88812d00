"""From the cells of a label column to one class a post: lists, spellings, and the majority of several annotators."""

from collections import Counter
from collections.abc import Hashable, Iterable

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.fields import nested
from smm4h.data.labels import respell, show_labels
from smm4h.data.layout import Layout
from smm4h.data.notes import Notes
from smm4h.data.table import cell_text

# Separates the answers of several annotators in one cell.
BETWEEN_VOTES = "\n"


def pool_votes(
    posts: Iterable[Hashable], cells: list[str], lines: list[int], notes: Notes
) -> tuple[list[int], list[list[str]]]:
    """Return the first row of each post in an annotation tool's export, and the votes of all its rows."""
    pooled: dict[Hashable, tuple[int, list[str]]] = {}
    for row, (post, cell, line) in enumerate(zip(posts, cells, lines, strict=True)):
        first, votes = pooled.setdefault(post, (row, []))
        votes += cell.split(BETWEEN_VOTES)
        if first != row:
            notes.count("read as one more annotation of an earlier post", line)
    return [first for first, _ in pooled.values()], [votes for _, votes in pooled.values()]


def elect_classes(votes: list[list[str]], lines: list[int], layout: Layout, notes: Notes) -> list[str | None]:
    """Return the class that has most of each post's votes, or None where it has no votes or they are tied."""
    values = _single_labels(votes, lines, notes)
    # Counted before respelling too, which would be slow on a whole column of posts.
    few = len(values) <= 10 * limits.CLASSES
    classes = respell((values[vote] for cast in votes for vote in cast), layout) if few else {}
    if not few or len(set(classes.values()) - {None}) > limits.CLASSES:
        raise UserError(
            f"{notes.path} has over the limit of {limits.CLASSES} classes. "
            "Choose the column of labels with --set label_column=NAME."
        )
    if not any(classes.values()):
        return [None] * len(votes)
    changed = {
        vote: f"with {show_labels([value])} read as {show_labels([label])}"
        for vote, value in values.items()
        if (label := classes[value]) and label != value
    }
    labels = []
    for line, cast in zip(lines, votes, strict=True):
        for vote in sorted(changed.keys() & cast) if changed else ():
            notes.count(changed[vote], line)
        labels.append(_majority([label for vote in cast if (label := classes[values[vote]])], line, notes))
    return labels


def _majority(labels: list[str], line: int, notes: Notes) -> str | None:
    if not labels:
        notes.count("with no label", line)
        return None
    if len(set(labels)) == 1:
        return labels[0]
    (winner, most), (_, second) = Counter(labels).most_common(2)
    notes.count("labelled by a majority of annotators" if most > second else "with no label, as annotators tied", line)
    return winner if most > second else None


def _single_labels(votes: list[list[str]], lines: list[int], notes: Notes) -> dict[str, str]:
    """Map each vote to the label in it, taking a list of one for its item and refusing a list of several."""
    first_lines: dict[str, int] = {}
    for line, cast in zip(lines, votes, strict=True):
        for vote in cast:
            first_lines.setdefault(vote, line)
    values = {}
    for vote, line in first_lines.items():
        value = nested(vote)
        items = value if isinstance(value, list) else [value]
        # doccano's CSV joins a post's labels with #.
        joined = "#" in vote.strip("# ") and any(part in first_lines for part in vote.split("#") if part)
        if joined or len(items) > 1 or any(isinstance(item, list | dict) for item in items):
            raise UserError(
                f"{notes.at(line)}: this post has several labels or marked spans, and a post can have only one "
                "label. Keep one, or choose another column with --set label_column=NAME."
            )
        values[vote] = cell_text(items[0]) if items else ""
    return values
