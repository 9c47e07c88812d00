"""A run's report: one self-contained page, and its tables as Markdown and LaTeX."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from smm4h.base.console import show
from smm4h.report.charts import calibration_chart, precision_recall_chart, search_chart, size_chart
from smm4h.report.diagnostics import Answers, class_curves, class_scores, confident_mistakes, reliability
from smm4h.report.tables import Table, to_latex, to_markdown

_MISTAKES_SHOWN = 12
_SAMPLE_NOTE = "From the bundled, model-written sample: not a result on real posts."


def write_report(folder: Path, summary: dict[str, Any], texts: Sequence[str], answers: Answers) -> None:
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
        **_diagnose(answers),
        **_mistakes(texts, answers),
    )
    if summary["sample"]:
        # These tables get pasted one by one, far from the page's warning.
        tables = [replace(table, note=f"{table.note} {_SAMPLE_NOTE}") for table in tables]
    for name, text in ("report.html", page), ("tables.md", to_markdown(tables)), ("tables.tex", to_latex(tables)):
        (folder / name).write_text(text, encoding="utf-8", errors="replace")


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


def _diagnose(answers: Answers) -> dict[str, Any]:
    task, labels, probabilities, predicted = answers
    names, positive = list(task.labels), task.positive if task.metric == "binary" else None
    counts = task.confusion(predicted, labels)
    scores, curves = class_scores(answers), class_curves(probabilities, labels)
    drawn = {index: curve for index, curve in curves.items() if positive in (None, index)}
    bins = reliability(probabilities, labels, positive)
    rows: list[list[Any]] = [[name, int(posts), *own] for name, (*own, posts) in zip(names, scores, strict=True)]
    return {
        "confusion": counts.astype(int).tolist(),
        "classes": Table("classes", "Scores by class", ["Class", "Posts", "Precision", "Recall", "F1"], rows),
        "precision_recall": precision_recall_chart(drawn, scores, names),
        "calibration": calibration_chart(bins),
        "calibration_error": bins.error,
    }


def _mistakes(texts: Sequence[str], answers: Answers) -> dict[str, Any]:
    (task, labels, probabilities, predicted), wrong = answers, confident_mistakes(answers)
    shown = [
        (texts[row], task.labels[labels[row]], task.labels[predicted[row]], float(probabilities[row, predicted[row]]))
        for row in wrong[:_MISTAKES_SHOWN]
    ]
    return {"mistakes": shown, "mistake_count": len(wrong), "row_count": len(labels)}
