"""Duplicates, conflicting labels and overlap: what every run reports, and what `smm4h inspect` prints."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from smm4h.base.errors import UserError, refuse
from smm4h.data.columns import NAMES, show_columns
from smm4h.data.duplicates import conflicting_rows, post_keys, repeated_rows, shared_rows
from smm4h.data.files import find_entry, is_table
from smm4h.data.formats import open_table
from smm4h.data.labels import WITHHELD, show_labels
from smm4h.data.layout import Layout
from smm4h.data.notes import name_lines
from smm4h.data.posts import Posts
from smm4h.data.reading import load_posts, posts_file


def describe_rows(posts: Posts, rows: list[int]) -> str:
    """Count some rows of `posts`, and name their lines where those are known."""
    counted = f"{len(rows):,} row{'s' * (len(rows) != 1)}"
    return f"{counted} ({name_lines([posts.lines[row] for row in rows], len(rows))})" if posts.lines else counted


def audit_splits(parts: dict[str, Posts], keys: dict[str, list[str]]) -> tuple[dict[str, int], list[str]]:
    """Count the repeats within and between sets of posts, given their `post_keys`. Say where those found are."""
    found = {}
    for name, own in keys.items():
        found[name, "repeating an earlier post"] = repeated_rows(own)
        if any(parts[name].labels):
            found[name, "with conflicting labels"] = conflicting_rows(own, parts[name].labels)
    for earlier, later in combinations(keys, 2):
        found[later, f"also in {earlier}"] = shared_rows(keys[later], keys[earlier])
    counts = {f"{name} rows {what}": len(rows) for (name, what), rows in found.items()}
    return counts, [
        f"{name}: {describe_rows(parts[name], rows)} {what}." for (name, what), rows in found.items() if rows
    ]


def inspect_files(paths: Iterable[str | Path], layout: Layout) -> str:
    """Describe how each file reads, and the posts that they share. A data folder stands for the files in it."""
    parts, sections, problems = {}, [], []
    for path in [file for given in paths for file in _files_in(Path(given))]:
        try:
            parts[str(path)] = load_posts(path, layout)
            sections.append(_describe_file(path, parts[str(path)], layout))
        except UserError as error:
            problems.append(str(error))
    refuse(problems)
    _, findings = audit_splits(parts, {name: post_keys(posts.texts) for name, posts in parts.items()})
    findings = findings or ["No duplicates, conflicting labels or overlap."]
    sections.append("\n  ".join(['Repeats, ignoring case, links, handles and "RT"', *findings]))
    return "\n\n".join(sections)


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir() or find_entry(path, "tweets"):
        return [path]
    entries = [entry for entry in sorted(path.iterdir()) if not entry.name.startswith((".", "~$"))]
    return [entry for entry in entries if (find_entry(entry, "tweets") if entry.is_dir() else is_table(entry))] or [
        path
    ]


def _describe_file(path: Path, posts: Posts, layout: Layout) -> str:
    table = open_table(posts_file(path), layout, scan=True)
    names = table.header.names
    found = {role: table.column(role, layout) for role in NAMES}
    roles = [
        f"{role} from {show_columns([names[at]]) if at < len(names) else 'the source'}"
        for role, at in found.items()
        if at is not None
    ]
    counts = Counter(name for own in posts.names() for name in own).most_common()
    classes = [f"{show_labels([label])} {count:,} ({count / len(posts):.1%})" for label, count in counts]
    if classes and show_labels(label for label, _ in counts) == WITHHELD:
        classes = [WITHHELD]
    facts = {
        "format": table.format + ("" if table.header.in_file else ", no header"),
        **({"source": table.source} if table.source else {}),
        "columns": show_columns(names),
        "read as": ", ".join(roles if found["id"] is not None else ["id from the row number", *roles]),
        "posts": f"{len(posts):,}, the longest of {max(map(len, posts.texts), default=0):,} characters",
        "labels": ", ".join(classes) or "none",
    }
    lines = [f"{name:9}{fact}" for name, fact in facts.items()] + [f"{'note':9}{note}" for note in posts.notes]
    return "\n  ".join([str(path), *lines])
