"""`smm4h count`: each class's share of a file's posts, overall or by group."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from smm4h.base.checksums import digest
from smm4h.base.console import say
from smm4h.base.errors import UserError
from smm4h.base.storage import atomic, cache_folder
from smm4h.data.blanks import is_blank
from smm4h.data.folds import fair_posts
from smm4h.data.layout import Layout
from smm4h.data.matching import Matches
from smm4h.data.posts import Posts
from smm4h.data.reading import stream_posts
from smm4h.data.writing import WRITERS, Columns, write_table
from smm4h.models.files import SEEN
from smm4h.models.seen import find_seen
from smm4h.report.shares import PLOTS, share_plot, share_table
from smm4h.report.tables import Table
from smm4h.scoring.files import check_output
from smm4h.scoring.loading import Classifier, load, model_digest
from smm4h.scoring.resuming import SavedScores
from smm4h.scoring.summary import NO_INTERVAL, SAMPLE_WARNING, blank_note
from smm4h.selection.prevalence import Shares, powered_shares, raw_shares, trust
from smm4h.study.grouping import Group, Grouping
from smm4h.study.inputs import (
    Input,
    Settings,
    as_file,
    checked,
    for_sheets,
    layout_of,
    load_sheet,
    paths_among,
    several,
)

COLUMNS: Columns = {"group": str, "label": str, "posts": int, "share": float, "low": float, "high": float}
FORMATS = (".html", *PLOTS, *(suffix for suffix in WRITERS if suffix != ".zip"))
# A sample that loses more than this share of its posts may be fair no longer.
MOST_LOST = 0.1
BLANK = -1


class Sample(NamedTuple):
    """The labelled posts: their rows in the file, their targets, and held-out probabilities or NaN."""

    rows: np.ndarray
    targets: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True)
class Count:
    """The shares, and the table that shows them."""

    rows: list[dict[str, Any]]
    table: Table


def count(
    model: str | Path | Classifier,
    posts: Input,
    by: str | Sequence[str] = (),
    labelled: Input | Sequence[Input] = None,
    out: str | Path | None = None,
    settings: Settings = None,
) -> list[dict[str, Any]]:
    """Return rows of `group`, `label`, the group's `posts`, and the label's `share` of them with its `low` and `high`.

    `by` names columns, as in "country" or "created_at:week". With a `labelled` random sample of the posts, the shares
    are corrected for the model's errors and have 95% intervals. `out` is a table, a plot, or a page with both.
    """
    return count_posts(model, posts, by, labelled, out, settings).rows


def count_posts(model: Any, posts: Input, by: Any, labelled: Any, out: str | Path | None, settings: Settings) -> Count:
    """Do the work of `count`."""
    options, sheets = checked(settings), several(labelled)
    grouping = Grouping.of(several(by), options.get("dates"))
    if out and Path(out).suffix.lower() not in FORMATS:
        raise UserError(f"Cannot tell what to write to {out}. End its name in one of: {', '.join(FORMATS)}.")
    if out:
        check_output(Path(out), paths_among([posts, *sheets]))
    scorer = model if isinstance(model, Classifier) else load(model)
    sheet = _random_rows([load_sheet(each, scorer.manifest, for_sheets(options)) for each in sheets], scorer)
    with as_file(posts) as file:
        layout = layout_of(file, scorer.manifest, options)
        kinds, found = _survey(file, layout, grouping, sheet)
        groups, sample = grouping.groups(), _sample(sheet, found, scorer) if sheet else None
        shares = _shares(_scores(scorer, file, layout, len(kinds)), kinds, groups, sample, scorer)
    rows = [
        dict(zip(COLUMNS, (group.name, label, size, *(x if x is None else float(x[at]) for x in own)), strict=True))
        for group, (size, own) in shares.items()
        for at, label in enumerate(scorer.labels)
    ]
    used = sample and f"Corrected for the model's errors on {len(sample.rows):,} labelled random posts."
    result = Count(rows, share_table(rows, " ".join([used or NO_INTERVAL, *[SAMPLE_WARNING] * scorer.manifest.sample])))
    if out:
        _write(Path(out), result, list(groups), scorer)
    return result


def _random_rows(sheets: list[Posts], model: Classifier) -> Posts | None:
    if not sheets:
        return None
    if model.manifest.from_sheet and any("picked" in x.context for x in sheets) and not (model.folder / SEEN).exists():
        raise UserError(
            "This model learnt from a sheet, and this copy lacks the record of which posts those were, which a push "
            "leaves out. Use the folder that it was trained in or, if the sheet is new to it, delete the picked column."
        )
    # Rows' numbers are no ids.
    first, *others = (replace(x, ids=[""] * len(x), numbered=False) if x.numbered else x for x in sheets)
    joined = sum(others, first)
    if not (fair := fair_posts(joined).labelled()):
        raise UserError("--labelled has no labelled row that was picked at random, and no other is a fair sample.")
    return fair


def _survey(file: Path, layout: Layout, grouping: Grouping, sheet: Posts | None) -> tuple[np.ndarray, dict]:
    """Read the whole file before any scoring. Return each row's kind, and the row and text of each labelled post."""
    matches: Matches[tuple[int, str]] | None = Matches(sheet) if sheet else None
    kinds = array("i")
    notes: list[str] = []
    for number, row in enumerate(stream_posts(file, layout, grouping.columns, notes)):
        kinds.append(BLANK if is_blank(row.text) else grouping.number(row.kept))
        if matches and kinds[-1] != BLANK:
            matches.offer(row.id, row.text, (number, row.text))
    if not grouping.kinds:
        raise UserError(f"{file} has no posts to count.")
    for note in notes + blank_note(kinds.count(BLANK)):
        say(note)
    return np.asarray(kinds), matches.found() if matches else {}


def _sample(sheet: Posts, found: dict[int, tuple[int, str]], model: Classifier) -> Sample:
    task, written = model.decision.task, sum(not is_blank(text) for text in sheet.texts) or len(sheet)
    if (lost := written - len(found)) > MOST_LOST * written:
        raise UserError(
            f"{lost:,} of the {written:,} labelled posts are not in the file, by id or by text. "
            "They must be a random sample of the very file that is counted: draw one with `smm4h suggest`."
        )
    rows, texts = zip(*found.values(), strict=True)
    seen = find_seen(model.folder, texts, task.size)
    if (spoilt := seen.learnt & ~seen.held_out).mean() > MOST_LOST:
        raise UserError(
            f"The model learnt from {spoilt.sum():,} of the labelled posts and has no held-out answers for them, so "
            "they cannot show its errors. Label another random sample, or count with a model trained in folds."
        )
    if lost > 0 or spoilt.any():
        say(f"Left out: {max(lost, 0):,} labelled posts that the file lacks, and {spoilt.sum():,} that were learnt.")
    # A post that is on two sheets counts once.
    first = np.unique(np.where(spoilt, -1, rows), return_index=True)[1][int(spoilt.any()) :]
    return Sample(
        np.array(rows)[first], task.targets(sheet.take(found).classes(task))[first], seen.probabilities[first]
    )


def _scores(model: Classifier, file: Path, layout: Layout, rows: int) -> Iterator[np.ndarray]:
    """Yield the probabilities in chunks. They are cached, so that a restart or another --by does not wait."""
    content = digest(file) if file.is_file() else [digest(path) for path in sorted(file.iterdir()) if path.is_file()]
    saved = SavedScores(cache_folder("counts"), [model_digest(model.folder), content, layout.model_dump()])
    texts = (row.text for row in stream_posts(file, layout))
    saved.complete(texts, rows, lambda chunks: map(model.score, chunks), "Scoring")
    return (scored.probabilities for scored in saved)


def _shares(
    chunks: Iterator[np.ndarray],
    kinds: np.ndarray,
    groups: dict[Group, list[int]],
    sample: Sample | None,
    model: Classifier,
) -> dict[Group, tuple[int, Shares]]:
    """Return each group's size and shares."""
    task, sizes, start = model.decision.task, np.bincount(kinds[kinds != BLANK]), 0
    # Blank posts fall in an extra last row.
    sums = np.zeros((len(sizes) + 1, task.size))
    own = np.empty((len(sample.rows) if sample else 0, task.size))
    for chunk in chunks:
        np.add.at(
            sums, kinds[start : start + len(chunk)], chunk if sample else task.targets(model.decision.classes(chunk))
        )
        if sample:
            inside = (start <= sample.rows) & (sample.rows < start + len(chunk))
            own[inside] = chunk[sample.rows[inside] - start]
        start += len(chunk)
    if not sample:
        return {group: (n := int(sizes[x].sum()), raw_shares(sums[x].sum(0), n)) for group, x in groups.items()}
    fair = np.where(np.isnan(sample.held_out), own, sample.held_out)
    weights, found = trust(fair, sample.targets), {}
    for group, numbers in groups.items():
        rows, size = np.isin(kinds[sample.rows], numbers), int(sizes[numbers].sum())
        others = sums[numbers].sum(0) - own[rows].sum(0)
        found[group] = size, powered_shares(others, size, fair[rows], sample.targets[rows], weights)
    return found


def _write(out: Path, result: Count, groups: list[Group], model: Classifier) -> None:
    suffix, task = out.suffix.lower(), model.decision.task
    if suffix in WRITERS:
        write_table(out, COLUMNS, (list(row.values()) for row in result.rows))
        return
    places, labels = {group.name: group[1:] for group in groups}, [task.labels[index] for index in task.scored]
    content = share_plot(result.rows, places, labels, suffix if suffix in PLOTS else ".svg")
    if suffix == ".html":
        from smm4h.report.page import render

        plot = content[content.index(b"<svg") :].decode()
        parts = {"plot": plot, "tables": [result.table], "notes": [], "model": None, "sample": model.manifest.sample}
        content = render("study.html", title="Shares of posts", **parts).encode(errors="replace")
    with atomic(out) as draft:
        draft.write_bytes(content)
