"""A data folder as training, validation, test and unlabelled posts, checked against each other."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from smm4h.base.errors import UserError, check_all, damaged, hint, refuse
from smm4h.base.formats import read_stored, write_stored
from smm4h.data.audit import audit_splits, describe_rows
from smm4h.data.blanks import is_blank
from smm4h.data.duplicates import divide, post_keys, shared_rows
from smm4h.data.files import find_entry
from smm4h.data.labels import match_label, respell, show_labels, tell_positive
from smm4h.data.layout import Layout
from smm4h.data.pmi import build_pmi, load_intake, load_jiang
from smm4h.data.posts import Posts, load_posts, load_unlabelled

SPLIT_NAMES = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "val", "dev"),
    "test": ("test",),
    "unlabelled": ("unlabelled", "unlabeled"),
}
VALID_SHARE = 0.15
SAVED = "splits.json"


@dataclass
class Splits:
    """A run's data. Every training and validation post has one of `labels`; test posts may have none."""

    train: Posts
    valid: Posts
    test: Posts | None
    unlabelled: Posts | None
    labels: list[str]
    positive: str | None
    notes: list[str]
    audit: dict[str, int]


def sample_folder(name: str) -> Path:
    """Return the data folder of a task's bundled sample."""
    samples = Path(__file__).parent / "samples"
    names = [folder.name for folder in samples.iterdir() if folder.is_dir()]
    if name not in names:
        raise UserError(f"There is no bundled sample named {name!r}. {hint(name, names)}")
    return samples / name


def load_splits(data: Path, layout: Layout, needs_positive: bool = True) -> Splits:
    """Read a data folder, or one file of training posts. `needs_positive` is for a metric that scores one class."""
    if data.is_file():
        return splits_from_files([data], [], layout, needs_positive)
    if not data.is_dir():
        raise UserError(f"{data} does not exist. Give a folder that holds train and, if you have them, valid and test.")
    paths = {split: [path] for split, names in SPLIT_NAMES.items() if (path := find_entry(data, *names))}
    if "train" in paths:
        return _assemble(_read_files(paths, layout), layout, needs_positive)
    intake, jiang = find_entry(data, "intake"), find_entry(data, "jiang")
    if not intake or not jiang:
        raise UserError(
            f"{data} holds no training file. Name it train, as in train.csv or train.tsv.gz. "
            "To build the PMI set, the folder needs both intake and jiang."
        )
    if beside := sorted(paths.keys() - {"unlabelled"}):
        raise UserError(f"{data} holds {' and '.join(beside)} but no train. Add train, or leave only intake and jiang.")
    corpora = check_all([partial(load_intake, intake, layout), partial(load_jiang, jiang, layout)])
    return _assemble(build_pmi(*corpora) | _read_files(paths, layout), layout, needs_positive)


def splits_from_files(train: list[Path], valid: list[Path], layout: Layout, needs_positive: bool = True) -> Splits:
    """Read training files and validation files, and join each kind. With none of the second, posts are split off."""
    return _assemble(
        _read_files({"train": train} | ({"valid": valid} if valid else {}), layout), layout, needs_positive
    )


def save_splits(splits: Splits, folder: Path) -> None:
    """Keep an exact copy of the splits."""
    write_stored(folder / SAVED, asdict(splits))


def open_splits(folder: Path) -> Splits:
    """Read what `save_splits` wrote."""
    saved = read_stored(folder / SAVED)
    try:
        saved |= {split: saved[split] and Posts(**saved[split]) for split in SPLIT_NAMES}
        return Splits(**saved)
    except (KeyError, TypeError) as error:
        raise damaged(folder / SAVED) from error


def _read_files(paths: dict[str, list[Path]], layout: Layout) -> dict[str, Posts]:
    def read(split: str) -> Posts:
        reader: Any = load_unlabelled if split == "unlabelled" else partial(load_posts, labelled=split != "test")
        first, *others = check_all(partial(reader, path, layout) for path in paths[split])
        posts = sum(others, first)
        if others:
            # Each file may spell the classes in its own way.
            classes = respell(filter(None, posts.labels), layout.model_copy(update={"aliases": {}}))
            posts.labels = [label and classes[label] for label in posts.labels]
        return posts

    return dict(zip(paths, check_all(partial(read, split) for split in paths), strict=True))


def _assemble(parts: dict[str, Posts], layout: Layout, needs_positive: bool) -> Splits:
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
    labels = layout.labels or sorted({label for label in parts["train"].labels if label})
    problems = [problem for split in parts for problem in _match_labels(split, parts[split], labels, layout)]
    if "valid" not in parts:
        parts["train"], parts["valid"] = divide(parts["train"], [VALID_SHARE])
        notes.append(f"With no validation file, {len(parts['valid']):,} training posts were set aside, stratified.")
    keys = {split: post_keys(parts[split].texts) for split in SPLIT_NAMES if split in parts}
    counts, findings = audit_splits(parts, keys)
    audit.update(counts)
    notes.extend(findings)
    overlap = [] if layout.keep_overlap else shared_rows(keys["train"], keys["valid"])
    leave_out("train", overlap, "repeating a validation post", " To keep them, use --set keep_overlap=true.")
    positive = match_label(layout.positive, labels, layout) if layout.positive else tell_positive(labels)
    problems += _check_positive(labels, positive, layout, needs_positive)
    refuse(problems + _check_classes(parts, labels, positive, notes))
    test, unlabelled = parts.get("test"), parts.get("unlabelled")
    return Splits(parts["train"], parts["valid"], test, unlabelled, labels, positive, notes, audit)


def _match_labels(split: str, posts: Posts, labels: list[str], layout: Layout) -> list[str]:
    """Spell a split's labels as training does, and return what is wrong with them."""
    matches = {value: match_label(value, labels) for value in set(posts.labels) if value}
    rows = [row for row, value in enumerate(posts.labels) if value and not matches[value]]
    posts.labels = [value and (matches[value] or value) for value in posts.labels]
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


def _check_classes(parts: dict[str, Posts], labels: list[str], positive: str | None, notes: list[str]) -> list[str]:
    if len(labels) < 2:
        return [f"train has one class, {show_labels(labels)}. Add posts of another, or check --set label_column=NAME."]
    problems = []
    for split in ("train", "valid", "test"):
        present = set(parts[split].labels) - {None} if split in parts else set()
        absent = [label for label in labels if label not in present]
        if not absent or (split == "test" and not present):
            continue
        finding = f"{split} has no posts labelled {show_labels(absent)}"
        if split == "train":
            problems.append(f"{finding} that validation does not also have. Add some, or check --set labels.")
        elif split == "valid" and (positive in absent or len(present) < 2):
            problems.append(f"{finding}, so F1 cannot choose between models. Add posts of each class.")
        else:
            notes.append(f"{finding}, so its F1 says nothing of how well they are found.")
    return problems
