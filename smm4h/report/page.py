"""A run's report: one self-contained page, and its tables as Markdown and LaTeX."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from smm4h.report.charts import calibration_chart, precision_recall_chart, search_chart, size_chart
from smm4h.report.diagnostics import class_curves, class_scores, confident_mistakes, reliability
from smm4h.report.tables import Table, show, to_latex, to_markdown
from smm4h.selection.metrics import confusion
from smm4h.storage import atomic

_MISTAKES_SHOWN = 12
_SAMPLE_NOTE = "From the bundled, model-written sample: not a result on real posts."


def write_report(
    folder: Path, summary: dict[str, Any], texts: Sequence[str], labels: np.ndarray, probabilities: np.ndarray
) -> None:
    """Write report.html, tables.md and tables.tex, given the validation rows and the shipped model's answers."""
    tables = [Table(**table) for table in summary["tables"]]
    page = _render(
        run=summary,
        tables=tables,
        scale=_headline_scale(summary),
        search=search_chart(summary["search"]) if summary["search"] else None,
        sizes=size_chart(summary["size_curve"]) if summary["size_curve"] else None,
        settings=yaml.safe_dump(summary["settings"], allow_unicode=True, sort_keys=False, default_flow_style=None),
        duration=timedelta(seconds=round(summary["seconds"])),
        **_diagnose(summary, labels, probabilities),
        **_mistakes(summary["labels"], texts, labels, probabilities),
    )
    if summary["sample"]:
        # These tables get pasted one by one, far from the page's warning.
        tables = [replace(table, note=f"{table.note} {_SAMPLE_NOTE}") for table in tables]
    for name, text in ("report.html", page), ("tables.md", to_markdown(tables)), ("tables.tex", to_latex(tables)):
        with atomic(folder / name) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")


def _render(**values: Any) -> str:
    templates = PackageLoader("smm4h.report", "templates")
    jinja = Environment(loader=templates, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.filters["show"] = show
    return jinja.get_template("page.html").render(values)


def _headline_scale(summary: dict[str, Any]) -> tuple[float, float]:
    """Return the ends of an axis, on multiples of five points, that holds every headline score."""
    scores = [summary["estimate"][key] for key in ("low", "f1", "high")]
    scores += [summary[split]["f1"] for split in ("validation", "test") if summary.get(split)]
    return max(0, math.ceil(20 * min(scores)) - 1) / 20, min(20, math.floor(20 * max(scores)) + 1) / 20


def _diagnose(summary: dict[str, Any], labels: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    names = summary["labels"]
    positive = names.index(summary["positive"]) if summary["metric"] == "binary" else None
    counts = confusion(probabilities.argmax(axis=1), labels, len(names))
    scores, curves = class_scores(counts), class_curves(probabilities, labels)
    drawn = {index: curve for index, curve in curves.items() if positive in (None, index)}
    bins = reliability(probabilities, labels, positive)
    return {
        "confusion": counts.astype(int).tolist(),
        "classes": Table(
            "classes",
            "Scores by class",
            ["Class", "Posts", "Precision", "Recall", "F1"],
            [[name, s.rows, s.precision, s.recall, s.f1] for name, s in zip(names, scores, strict=True)],
        ),
        "precision_recall": precision_recall_chart(drawn, scores, names),
        "calibration": calibration_chart(bins),
        "calibration_error": bins.error,
    }


def _mistakes(names: list[str], texts: Sequence[str], labels: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    wrong = confident_mistakes(probabilities, labels)
    shown = [
        (texts[row], names[labels[row]], names[probabilities[row].argmax()], float(probabilities[row].max()))
        for row in wrong[:_MISTAKES_SHOWN]
    ]
    return {"mistakes": shown, "mistake_count": len(wrong), "row_count": len(labels)}
