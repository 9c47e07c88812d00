"""A run's report: one self-contained page, and its tables as Markdown and LaTeX."""

import math
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from smm4h.base.console import show
from smm4h.report.charts import calibration_chart, precision_recall_chart, search_chart, size_chart
from smm4h.report.diagnostics import Answers
from smm4h.report.scores import class_table
from smm4h.report.tables import Table, to_latex, to_markdown

_MISTAKES_SHOWN = 12
_SAMPLE_NOTE = "From the bundled, model-written sample: not a result on real posts."


def write_report(folder: Path, summary: dict[str, Any], answers: Answers) -> None:
    """Write report.html, tables.md and tables.tex, given the shipped model's answers for the test or held-out posts."""
    tables = [Table(**table) for table in summary["tables"]]
    page = render(
        "page.html",
        run=summary,
        tables=tables,
        scale=_headline_scale(summary),
        search=search_chart(summary["search"]) if summary["search"] else None,
        sizes=size_chart(summary["size_curve"]) if summary["size_curve"] else None,
        settings=yaml.safe_dump(summary["settings"], allow_unicode=True, sort_keys=False, default_flow_style=None),
        duration=timedelta(seconds=round(summary["seconds"])),
        model=diagnose(answers),
        **_mistakes(answers),
    )
    if summary["sample"]:
        # These tables get pasted one by one, far from the page's warning.
        tables = [replace(table, note=f"{table.note} {_SAMPLE_NOTE}") for table in tables]
    for name, text in ("report.html", page), ("tables.md", to_markdown(tables)), ("tables.tex", to_latex(tables)):
        (folder / name).write_text(text, encoding="utf-8", errors="replace")


def render(template: str, **values: Any) -> str:
    """Fill in a self-contained page."""
    templates = PackageLoader("smm4h.report", "templates")
    jinja = Environment(loader=templates, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.filters["show"] = show
    return jinja.get_template(template).render(values)


def _headline_scale(summary: dict[str, Any]) -> tuple[float, float]:
    """Return the ends of an axis, on multiples of five points, that holds every headline score."""
    shown = [summary[name] for name in ("estimate", "validation", "held_out", "test") if summary.get(name)]
    scores = [each[key] for each in shown for key in ("low", "f1", "high") if key in each]
    return max(0, math.ceil(20 * min(scores)) - 1) / 20, min(20, math.floor(20 * max(scores)) + 1) / 20


def diagnose(answers: Answers) -> dict[str, Any]:
    """Return what the `diagnostics` part of a page shows."""
    task, bins = answers.task, answers.reliability()
    scores = {label: answers.class_scores(index) for index, label in enumerate(task.labels)}
    curves = {index: curve for index, curve in answers.curves.items() if index in task.scored}
    points = np.array([[each["precision"], each["recall"]] for each in scores.values()], dtype=float)
    return {
        "task": task,
        "confusion": None if task.multi_label else task.confusion(answers.predicted, answers.classes).tolist(),
        "classes": class_table(scores),
        "precision_recall": precision_recall_chart(curves, points, list(task.labels)),
        "calibration": calibration_chart(bins),
        "calibration_error": bins.error,
    }


def _mistakes(answers: Answers) -> dict[str, Any]:
    wrong = answers.mistakes()
    own = answers.take(wrong[:_MISTAKES_SHOWN].tolist())
    names = (map(show, answers.task.names(each)) for each in (own.classes, own.predicted))
    shown = list(zip(own.posts.texts, *names, own.belief.tolist(), strict=True))
    return {"mistakes": shown, "mistake_count": len(wrong), "row_count": len(answers.posts)}
