"""Where a sheet may be written. Labels take people days, so none is ever written over."""

from collections.abc import Sequence
from pathlib import Path

from smm4h.base.errors import UserError
from smm4h.data.layout import Layout
from smm4h.data.posts import Posts
from smm4h.data.reading import load_posts
from smm4h.data.writing import check_sheet
from smm4h.scoring.files import check_output
from smm4h.study.inputs import Input, paths_among


def check_new_sheet(out: Path, inputs: Sequence[Input], kept: Posts | None = None) -> None:
    """Refuse a name that is no sheet's, an input's, or that of a file with labels that are not among those `kept`."""
    check_sheet(out)
    check_output(out, paths_among(inputs))
    if not out.exists() or not out.stat().st_size:
        return
    try:
        old = load_posts(out, Layout(multi_label=kept.multi_label if kept else None))
    except UserError:
        raise UserError(f"{out} is in use, and may hold labels. Choose another --out, or delete it.") from None
    same = set(zip(kept.ids, kept.labels, strict=True)) if kept else set()
    if any(label and (key, label) not in same for key, label in zip(old.ids, old.labels, strict=True)):
        raise UserError(f"{out} holds labels that would be lost. Choose another --out, or delete it.")
