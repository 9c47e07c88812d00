"""`smm4h predict`: score files of any size.

The posts are read three times and never held: to check and count them, to score them into a journal, and to write
them out beside their answers. So a bad row shows before any scoring, and every format resumes in the same way.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from smm4h.base.checksums import add_to_receipt, digest
from smm4h.base.errors import UserError
from smm4h.base.processes import world
from smm4h.base.storage import clear_drafts, move, remove, workspace
from smm4h.data.blanks import is_blank
from smm4h.data.layout import Layout
from smm4h.data.posts import stream_posts
from smm4h.data.writing import Cells, Columns, check_format, write_predictions
from smm4h.models.manifest import Manifest
from smm4h.scoring.files import check_replaceable, layout_for, route
from smm4h.scoring.loading import locate, model_digest
from smm4h.scoring.parallel import score_chunks
from smm4h.scoring.resuming import SavedScores
from smm4h.scoring.summary import summarise

DECIMALS = 6


@dataclass(frozen=True)
class Source:
    """A file of posts that has been read to its end."""

    path: Path
    layout: Layout
    rows: int
    notes: list[str]


def predict_file(
    model: str | Path,
    file: str | Path,
    out: str | Path,
    keep: Sequence[str] = (),
    layout_options: Mapping[str, Any] | None = None,
    ray: str | None = None,
) -> str:
    """Score a file or a folder of files, and return a summary. Under a launcher, every process calls this."""
    columns, options = list(dict.fromkeys(keep)), layout_options or {}
    return world().lead(lambda: _predict(locate(model), Path(file), Path(out), columns, options, ray))


def _predict(folder: Path, file: Path, out: Path, keep: list[str], options: Mapping[str, Any], ray: str | None) -> str:
    manifest, routes = Manifest.read(folder), route(file, out)
    if keep and out.suffix.lower() == ".zip":
        raise UserError("A submission holds only ids and labels. Drop --keep, or write another format.")
    for path in routes:
        check_format(path)
    sources = {path: _survey(path, manifest, options, keep) for paths in routes.values() for path in paths}
    for path, paths in routes.items():
        check_format(path, sum(sources[each].rows for each in paths))
    version, contents = model_digest(folder), list(map(digest, sources))
    with workspace(next(iter(routes))) as work:
        saved = SavedScores(work, [version, contents, [source.layout.model_dump() for source in sources.values()]])
        texts = (row.text for source in sources.values() for row in stream_posts(source.path, source.layout))
        total = sum(source.rows for source in sources.values())
        saved.complete(texts, total, partial(score_chunks, folder, version, ray), "Scoring")
        answers = _answers(saved, manifest)
        named = file.is_dir() and out in routes and len(sources) > 1
        counts: Counter[str | float | None] = Counter()
        clear_drafts(work)
        for path, paths in routes.items():
            rows = _rows([sources[each] for each in paths], answers, keep, named, counts)
            write_predictions(work / path.name, _columns(manifest.labels, keep, named), rows)
        if list(map(digest, sources)) != contents:
            remove(saved.journal.path)
            raise UserError(f"{file} changed while it was being scored. Repeat the command once it is complete.")
        notes = [note for source in sources.values() for note in source.notes]
        summary = summarise(counts, sum(scored.truncated for scored in saved), manifest, out, notes)
        if out not in routes:
            check_replaceable(out, routes)
            add_to_receipt(out, work, [path.name for path in routes])
        for path in routes:
            move(work / path.name, path)
    return summary


def _survey(path: Path, manifest: Manifest, options: Mapping[str, Any], keep: list[str]) -> Source:
    layout = layout_for(path, manifest, options)
    notes: list[str] = []
    return Source(path, layout, sum(1 for _ in stream_posts(path, layout, keep, notes)), notes)


def _answers(saved: SavedScores, manifest: Manifest) -> Iterator[Cells]:
    for probabilities, _ in saved:
        rows = zip(manifest.decision.classes(probabilities), probabilities.round(DECIMALS).tolist(), strict=True)
        yield from ([manifest.labels[index], *row] for index, row in rows)


def _rows(
    sources: Iterable[Source], answers: Iterator[Cells], keep: list[str], named: bool, counts: Counter
) -> Iterator[Cells]:
    """Yield the rows to write, counting each label as it goes. A blank post counts as None."""
    for source in sources:
        origin = [source.path.name] if named else []
        # The answers go on past this file.
        for row, answer in zip(stream_posts(source.path, source.layout, keep), answers, strict=False):
            counts[None if is_blank(row.text) else answer[0]] += 1
            yield [row.id, *answer, *origin, *row.kept]


def _columns(labels: list[str], keep: list[str], named: bool) -> Columns:
    columns: Columns = {"id": str, "label": str, **{f"p_{label}": float for label in labels}}
    for name in ["file", *keep] if named else keep:
        while name in columns:
            name = f"input_{name}"
        columns[name] = str
    return columns
