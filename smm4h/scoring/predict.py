"""`smm4h predict`: score files of any size.

The posts are read three times and never held: to check and count them, to score them into a journal, and to write
them out beside their answers. So a bad row shows before any scoring, and every format resumes in the same way.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from smm4h.base.checksums import add_to_receipt, digest
from smm4h.base.errors import UserError
from smm4h.base.processes import world
from smm4h.base.storage import clear_drafts, move, remove, workspace
from smm4h.base.task import Task
from smm4h.data.layout import Layout
from smm4h.data.reading import stream_posts
from smm4h.data.writing import Cells, Columns, check_format, write_table
from smm4h.models.manifest import Manifest
from smm4h.scoring.explaining import driving_words, named
from smm4h.scoring.files import check_replaceable, layout_for, route
from smm4h.scoring.loading import Classifier, locate, model_digest
from smm4h.scoring.parallel import Work, score_chunks
from smm4h.scoring.resuming import SavedScores
from smm4h.scoring.scorers import Scored
from smm4h.scoring.summary import Counts, summarise
from smm4h.scoring.thresholds import decision_for
from smm4h.selection.decision import Decision

DECIMALS = 6


@dataclass(frozen=True)
class Source:
    """A file of posts that has been read to its end."""

    path: Path
    layout: Layout
    rows: int
    notes: list[str]


@dataclass(frozen=True)
class Wanted:
    """What is asked for beside each post's label and probabilities, and where the thresholds lie."""

    keep: Sequence[str] = ()
    recall: float | None = None
    precision: float | None = None
    explain: bool = False


PLAIN = Wanted()


def predict_file(
    model: str | Path,
    file: str | Path,
    out: str | Path,
    wanted: Wanted = PLAIN,
    layout_options: Mapping[str, Any] | None = None,
    ray: str | None = None,
) -> str:
    """Score a file or a folder of files, and return a summary. Under a launcher, every process calls this."""
    return world().lead(lambda: _predict(locate(model), Path(file), Path(out), wanted, layout_options or {}, ray))


def _predict(folder: Path, file: Path, out: Path, wanted: Wanted, options: Mapping[str, Any], ray: str | None) -> str:
    manifest, routes, keep = Manifest.read(folder), route(file, out), list(dict.fromkeys(wanted.keep))
    decision = decision_for(manifest, folder, wanted.recall, wanted.precision, options.get("positive"))
    if (keep or wanted.explain) and out.suffix.lower() == ".zip":
        raise UserError("A submission holds only ids and labels. Drop --keep and --explain, or write another format.")
    for path in routes:
        check_format(path)
    sources = {path: _survey(path, manifest, options, keep) for paths in routes.values() for path in paths}
    for path, paths in routes.items():
        check_format(path, sum(sources[each].rows for each in paths))
    version, contents = model_digest(folder), list(map(digest, sources))
    inputs = [version, contents, [source.layout.model_dump() for source in sources.values()]]

    def complete(saved: SavedScores, work: Work, title: str) -> SavedScores:
        texts = (row.text for source in sources.values() for row in stream_posts(source.path, source.layout))
        total = sum(source.rows for source in sources.values())
        saved.complete(texts, total, partial(score_chunks, folder, version, ray, work=work), title)
        return saved

    with workspace(next(iter(routes))) as work:
        saved, places = complete(SavedScores(work, inputs), Classifier.score, "Scoring"), None
        if wanted.explain:
            found = complete(SavedScores(work, [inputs, decision.offsets]), partial(_explain, decision), "Explaining")
            places = (row for scored in found for row in scored.probabilities)
        answers, counts = _answers(saved, decision), Counts()
        with_file = file.is_dir() and out in routes and len(sources) > 1
        clear_drafts(work)
        for path, paths in routes.items():
            rows = _rows([sources[each] for each in paths], answers, places, keep, with_file, counts)
            write_table(work / path.name, _columns(decision.task, wanted.explain, keep, with_file), rows)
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


def _explain(decision: Decision, model: Classifier, texts: list[str]) -> Scored:
    """Give the driving words' places in the place of probabilities, so that a journal can keep them and no word."""
    return Scored(driving_words(model.predict_proba, decision, texts), 0)


def _survey(path: Path, manifest: Manifest, options: Mapping[str, Any], keep: list[str]) -> Source:
    layout = layout_for(path, manifest, options)
    notes: list[str] = []
    return Source(path, layout, sum(1 for _ in stream_posts(path, layout, keep, notes)), notes)


def _answers(saved: SavedScores, decision: Decision) -> Iterator[Cells]:
    for probabilities, _ in saved:
        labels = decision.task.names(decision.classes(probabilities))
        yield from ([label, *row] for label, row in zip(labels, probabilities.round(DECIMALS).tolist(), strict=True))


def _rows(
    sources: Iterable[Source],
    answers: Iterator[Cells],
    places: Iterator[Any] | None,
    keep: list[str],
    with_file: bool,
    counts: Counts,
) -> Iterator[Cells]:
    """Yield the rows to write, counting the labels as it goes."""
    for source in sources:
        origin = [source.path.name] if with_file else []
        # The answers go on past this file.
        for row, answer in zip(stream_posts(source.path, source.layout, keep), answers, strict=False):
            counts.add(row.text, answer[0])
            words = [" ".join(named(row.text, next(places)))] if places else []
            yield [row.id, *answer, *words, *origin, *row.kept]


def _columns(task: Task, explain: bool, keep: list[str], with_file: bool) -> Columns:
    columns: Columns = {"id": str, "label": list if task.multi_label else str}
    columns |= {f"p_{label}": float for label in task.labels} | ({"words": str} if explain else {})
    for name in ["file", *keep] if with_file else keep:
        while name in columns:
            name = f"input_{name}"
        columns[name] = str
    return columns
