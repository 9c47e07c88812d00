"""From the cells of a label column to each post's label: lists, spellings, and the majority of several annotators."""

from collections import Counter
from collections.abc import Hashable, Iterable

from smm4h.base.errors import UserError
from smm4h.data import limits
from smm4h.data.label_sets import has_spans, parse_cells, write_set
from smm4h.data.labels import respell, show_labels
from smm4h.data.layout import Layout
from smm4h.data.notes import Notes

# Separates the answers of several annotators in one cell.
BETWEEN_VOTES = "\n"
TIED = "with no label, as annotators tied"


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


def elect_classes(
    votes: list[list[str]], lines: list[int], layout: Layout, notes: Notes, annotated: bool = False
) -> tuple[list[str | None], bool]:
    """Return the label that has most of each post's votes, or None, and whether a post can have several."""
    counts = Counter(vote for cast in votes for vote in cast)
    # Counted before anything else too, which would be slow on a whole column of posts.
    few = len(counts) <= limits.COMBINATIONS
    if spans := few and next(filter(has_spans, counts), None):
        line = next(line for line, cast in zip(lines, votes, strict=True) if spans in cast)
        raise UserError(f"{notes.at(line)}: these are marked spans. Choose a column with --set label_column=NAME.")
    parsed, written = parse_cells(counts, layout, str(notes.path), annotated) if few else ({}, None)
    few = few and len({name for own in parsed.values() for name in own or []}) <= 10 * limits.CLASSES
    classes = respell((name for vote in counts.elements() for name in parsed[vote] or []), layout) if few else {}
    if not few or len(set(classes.values()) - {None}) > limits.CLASSES:
        raise UserError(
            f"{notes.path} has over the limit of {limits.CLASSES} classes. "
            "Choose the column of labels with --set label_column=NAME."
        )
    if not any(classes.values()) and not (written and [] in parsed.values()):
        return [None] * len(votes), bool(written)
    if written and not layout.multi_label:
        notes.remark(f"a post can have several labels, {written}. If it cannot, use --set multi_label=false.")
    changed = {
        name: f"with {show_labels([name])} read as {show_labels([label])}"
        for name, label in classes.items()
        if label and label != name
    }
    labels = []
    for line, cast in zip(lines, votes, strict=True):
        given = [own for vote in cast if (own := parsed[vote]) is not None]
        if not written and any(len(own) > 1 for own in given):
            raise UserError(
                f"{notes.at(line)}: this post has several labels, where each post is to have one. "
                "Keep one, or train with --set multi_label=true."
            )
        for name in sorted({name for own in given for name in own} & changed.keys()) if changed else ():
            notes.count(changed[name], line)
        ballots = [[label for name in own if (label := classes[name])] for own in given]
        label, remark = majority([ballot for ballot in ballots if ballot or written], bool(written))
        labels.append(label)
        if remark:
            notes.count(remark, line)
    return labels, bool(written)


def majority(ballots: list[list[str]], multi_label: bool) -> tuple[str | None, str]:
    """Return a post's label, given the names that each annotator chose, and what is to be said of it."""
    if not ballots:
        return None, "with no label"
    if len(ballots) == 1:
        return write_set(sorted(ballots[0])) if multi_label else ballots[0][0], ""
    counts = Counter(name for ballot in ballots for name in set(ballot))
    remark = "labelled by a majority of annotators" if set(counts.values()) - {len(ballots)} else ""
    if multi_label:
        won = write_set(sorted(name for name, count in counts.items() if 2 * count > len(ballots)))
        return (None, TIED) if len(ballots) / 2 in counts.values() else (won, remark)
    (winner, most), *others = counts.most_common(2)
    return (None, TIED) if others and others[0][1] == most else (winner, remark)
