"""The labelled posts that are most likely mislabelled, as a sheet to correct."""

from pathlib import Path

from smm4h.data.writing import Columns, write_sheet
from smm4h.report.diagnostics import Answers

MOST = 500
COLUMNS: Columns = {"id": str, "text": str, "label": str, "predicted": str, "p_label": float}


def write_doubtful(path: Path, held_out: Answers) -> None:
    """Write the posts whose label a model that never saw them finds least likely."""
    rows = held_out.mistakes()[:MOST]
    own, names = held_out.take(rows.tolist()), held_out.task.names
    columns = own.posts.ids, own.posts.texts, names(own.classes), names(own.predicted), own.belief.round(4).tolist()
    write_sheet(path, COLUMNS, zip(*columns, strict=True))
