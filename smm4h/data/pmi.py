"""The PMI data set, built from its two source corpora as in section 2.1 of the CNN-BiGRU paper."""

from dataclasses import replace
from pathlib import Path

from smm4h.base.errors import UserError
from smm4h.data.columns import find_column
from smm4h.data.folds import divide
from smm4h.data.formats import open_table
from smm4h.data.intake import FAILED, INTAKE_COLUMN, failed_download, intake_labels
from smm4h.data.labels import match_label
from smm4h.data.layout import Layout
from smm4h.data.notes import Notes
from smm4h.data.posts import Posts
from smm4h.data.reading import load_posts

INTAKE_COLUMNS = ["tweet_id", "screen_name", INTAKE_COLUMN, "tweet"]
MIN_TOKENS = 5
VALID_SHARE = TEST_SHARE = 0.2


def load_intake(path: Path, layout: Layout) -> Posts:
    """Read the intake corpus. Its class codes apply here even if it has been given a header."""
    layout = layout.model_copy(update={"columns": layout.columns or INTAKE_COLUMNS})
    posts, notes = load_posts(path, layout, labelled=True), Notes(path)
    names = open_table(path, layout, scan=True).header.names
    if names[find_column(path, names, "label", layout) or 0] != INTAKE_COLUMN:
        labels, usable = intake_labels([code or "" for code in posts.labels], posts.texts, posts.lines, notes)
        posts.labels = [label or None for label in labels]
        posts = posts.take(usable)
    return _usable(posts, notes)


def load_jiang(path: Path, layout: Layout) -> Posts:
    """Read Jiang's corpus, with Yes as 1 and No as 0."""
    posts, notes = load_posts(path, layout, labelled=True), Notes(path)
    classes = {label: match_label(label, ["0", "1"]) for label in set(posts.labels) if label}
    for label, line in zip(posts.labels, posts.lines, strict=True):
        if label and not classes[label]:
            raise UserError(f"{notes.at(line)}: the label is not Yes or No. Mend it, or use --set aliases=OLD:Yes.")
    posts.labels = [label and classes[label] for label in posts.labels]
    return _usable(posts, notes)


def _usable(posts: Posts, notes: Notes) -> Posts:
    rows = []
    for row, (text, label, line) in enumerate(zip(posts.texts, posts.labels, posts.lines, strict=True)):
        if failed_download(text):
            notes.count(FAILED, line)
        elif len(text.split()) < MIN_TOKENS:
            notes.count(f"left out for having under {MIN_TOKENS} tokens", line)
        elif label is None:
            notes.count("left out for having no label", line)
        else:
            rows.append(row)
    posts.notes += notes.sentences()
    return posts.take(rows)


def build_pmi(intake: Posts, jiang: Posts) -> dict[str, Posts]:
    """Join the corpora and split them 60/20/20, stratified."""
    # Only one of the two names its authors, and the paper's split does not go by them.
    joined = replace(intake + jiang, context={})
    train, valid, test = divide(joined, [VALID_SHARE, TEST_SHARE])
    train.notes.append(f"Built the PMI set of {len(joined):,} posts, and split it 60/20/20.")
    valid.notes = test.notes = []
    return {"train": train, "valid": valid, "test": test}
