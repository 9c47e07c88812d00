"""Checking the splits against one another, and dividing the labelled posts into folds."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from smm4h.base.errors import UserError, refuse
from smm4h.data.audit import audit_splits, describe_rows
from smm4h.data.blanks import is_blank
from smm4h.data.duplicates import post_keys, shared_rows
from smm4h.data.folds import deal_folds, divide, fair_posts, find_groups
from smm4h.data.labels import match_label, show_labels, tell_positive
from smm4h.data.layout import Layout
from smm4h.data.posts import Posts

VALID_SHARE = 0.15
# With fewer labelled posts than this, or fewer in a class, a share of them is too few to decide by.
FEW_POSTS, FEW_IN_A_CLASS = 2000, 100


class Needs(NamedTuple):
    """What the posts are read for: a metric that scores one class, and the folds for many posts and for few."""

    positive: bool = True
    folds: int = 1
    folds_if_few: int = 1
    # With no validation file, posts count as few up to this many.
    few_without_file: int = FEW_POSTS


ONE_FOLD = Needs()


@dataclass
class Splits:
    """A run's data. Every training and validation post is labelled with `labels`; test posts may have no label."""

    train: Posts
    valid: Posts
    test: Posts | None
    unlabelled: Posts | None
    labels: list[str]
    positive: str | None
    notes: list[str]
    audit: dict[str, int]
    # The fold of each training post, then of each validation post. With none, the validation posts are the one fold.
    folds: list[int] = field(default_factory=list)

    @property
    def learnt(self) -> Posts:
        """The posts that some model of the run learns from."""
        return self.train + self.valid if self.folds else self.train


def assemble(parts: dict[str, Posts], layout: Layout, needs: Needs) -> Splits:
    """Check the posts of each split against one another, and divide those that are labelled."""
    notes = [note for posts in parts.values() for note in posts.notes]
    parts = {split: replace(posts, notes=[]) for split, posts in parts.items()}
    audit: dict[str, int] = {}

    def leave_out(split: str, rows: list[int], reason: str, advice: str = "") -> None:
        audit[f"{split} rows left out for {reason}"] = len(rows)
        if rows:
            notes.append(f"{split}: {describe_rows(parts[split], rows)} left out for {reason}.{advice}")
            parts[split] = parts[split].take(sorted(set(range(len(parts[split]))) - set(rows)))

    for split in [split for split in ("train", "valid") if split in parts]:
        leave_out(split, [row for row, label in enumerate(parts[split].labels) if not label], "having no label")
    for name in list(parts):
        blank = [row for row, text in enumerate(parts[name].texts) if is_blank(text)]
        if name != "test":
            leave_out(name, blank, "having no text")
            continue
        # The submission needs a row for each test post, so these only lose their labels.
        audit["test rows not scored for having no text"] = len(blank)
        for row in blank:
            parts[name].labels[row] = None
        if blank:
            notes.append(f"test: {describe_rows(parts[name], blank)} not scored for having no text.")
    refuse([f"{split} has no posts that can be used. Add some." for split in parts if not parts[split]])
    labels = layout.labels or sorted({name for own in parts["train"].names() for name in own})
    problems = [problem for split in parts for problem in _match_labels(split, parts[split], labels, layout)]
    notes += _check_groups(parts, layout)
    folds = _deal(parts, labels, needs, notes)
    if "valid" not in parts and not folds:
        parts["train"], parts["valid"] = divide(parts["train"], [VALID_SHARE])
        notes.append(f"With no validation file, {len(parts['valid']):,} training posts were set aside, stratified.")
    keys: dict[str, list[str]] = {
        split: post_keys(parts[split].texts) for split in ("train", "valid", "test", "unlabelled") if split in parts
    }
    counts, findings = audit_splits(parts, keys)
    audit.update(counts)
    notes.extend(findings)
    if not folds:
        overlap = [] if layout.keep_overlap else shared_rows(keys["train"], keys["valid"])
        leave_out("train", overlap, "repeating a validation post", " To keep them, use --set keep_overlap=true.")
    positive = match_label(layout.positive, labels, layout) if layout.positive else None
    if not (layout.positive or parts["train"].multi_label):
        positive = tell_positive(labels)
    problems += _check_positive(labels, positive, layout, needs.positive and not parts["train"].multi_label)
    refuse(problems + _check_classes(parts, labels, positive, bool(folds), notes))
    valid, test, unlabelled = parts.get("valid", parts["train"].take([])), parts.get("test"), parts.get("unlabelled")
    return Splits(parts["train"], valid, test, unlabelled, labels, positive, notes, audit, folds)


def _labelled(parts: dict[str, Posts]) -> Posts:
    return parts["train"] + parts["valid"] if "valid" in parts else parts["train"]


def _check_groups(parts: dict[str, Posts], layout: Layout) -> list[str]:
    """Say that authors are kept together. Where one has most of the posts they cannot be, and count for nothing."""
    if "group" not in (posts := _labelled(parts)).context:
        return []
    groups, what = find_groups(posts), f"value of {layout.group_column!r}" if layout.group_column else "author"
    if 2 * max(map(len, groups)) <= len(posts):
        return [f"Posts that share their {what} count once, and smm4h never divides them: {len(groups):,} groups."]
    if layout.group_column:
        raise UserError(f"Most posts are in one group, by their {what} or as repeats. Change --set group_column.")
    for own in parts.values():
        own.context = {role: cells for role, cells in own.context.items() if role != "group"}
    return ["Most posts are one author's, so an author's posts are not kept together."]


def _deal(parts: dict[str, Posts], labels: list[str], needs: Needs, notes: list[str]) -> list[int]:
    """Return the labelled posts' folds, if there are to be several."""
    posts = _labelled(parts)
    fair = fair_posts(posts)
    if len(fair) < len(posts):
        notes.append(f"Only the {len(fair):,} posts that were picked at random calibrate and give scores.")
    counts = Counter(name for own in fair.names() for name in own)
    few = len(fair) < (FEW_POSTS if "valid" in parts else needs.few_without_file)
    few = few or min((counts[label] for label in labels), default=0) < FEW_IN_A_CLASS
    if (count := needs.folds_if_few if few else needs.folds) == 1:
        return []
    folds = deal_folds(posts, count)
    # Folds that nobody asked for may be fewer.
    if (filled := max(folds) + 1) < (count if count == needs.folds else 2):
        raise UserError(f"There are too few distinct random posts for {count} folds. Label more, or set folds.")
    notes.append(
        f"The {len(posts):,} labelled posts are in {filled} folds. Each is scored by a model that never saw it."
    )
    return folds


def _match_labels(split: str, posts: Posts, labels: list[str], layout: Layout) -> list[str]:
    """Spell a split's labels as training does, and return what is wrong with them."""
    names = posts.names()
    matches = {name: match_label(name, labels) for name in {name for own in names for name in own}}
    rows = [row for row, own in enumerate(names) if not all(map(matches.get, own))]
    posts.relabel(matches)
    if not rows:
        return []
    unknown = show_labels(sorted(value for value, label in matches.items() if not label))
    source = "--set labels does not list" if layout.labels else "training never saw"
    return [
        f"{split}: {describe_rows(posts, rows)} with a label that {source}: {unknown}. The classes are "
        f"{show_labels(labels)}. Mend the labels, or map one to another with --set aliases=OLD:NEW."
    ]


def _check_positive(labels: list[str], positive: str | None, layout: Layout, needed: bool) -> list[str]:
    choose = f"Choose from {show_labels(labels)} with --set positive=LABEL."
    if layout.positive and positive is None:
        return [f"The positive label {layout.positive!r} is not in the data. {choose}"]
    if needed and positive is None and len(labels) == 2:
        return [f"F1 is scored on the positive class, and the labels do not say which that is. {choose}"]
    return []


def _check_classes(
    parts: dict[str, Posts], labels: list[str], positive: str | None, folded: bool, notes: list[str]
) -> list[str]:
    if len(labels) < 2:
        return [f"train has one class, {show_labels(labels)}. Add posts of another, or check --set label_column=NAME."]
    learnt, judged = (_labelled(parts),) * 2 if folded else (parts["train"], parts["valid"])
    fair = fair_posts(judged)
    judge = "the random part of the labelled posts" if len(fair) < len(judged) else "train" if folded else "valid"
    problems = []
    for name, posts in ("train", learnt), (judge, fair), ("test", parts.get("test", fair.take([]))):
        present = {label for own in posts.names() for label in own}
        absent = [label for label in labels if label not in present]
        if not absent or (name == "test" and not present):
            continue
        finding = f"{name} has no posts labelled {show_labels(absent)}"
        if posts is learnt:
            finding += "" if folded else " that validation does not also have"
            problems.append(f"{finding}. Add some, or check --set labels.")
        elif posts is fair and (positive in absent or len(present) < 2):
            problems.append(f"{finding}, so F1 cannot choose between models. Add posts of each class.")
        else:
            notes.append(f"{finding}, so its F1 says nothing of how well they are found.")
    return problems
