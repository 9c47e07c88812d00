"""The report's charts, as inline SVG.

No user's text reaches matplotlib, which reads `$` as mathematics and has few scripts: legends are set in HTML.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from smm4h.report.diagnostics import Curve, Reliability

BLUE, ORANGE, GREY, RED = "#1f5fa8", "#d9730d", "#a7b0ba", "#b3362b"
CLASS_COLOURS = (BLUE, ORANGE, "#16876b", "#9a4fa6", RED)
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "smm4h",
    "font.size": 9,
    "axes.edgecolor": GREY,
    "axes.labelcolor": "#55606c",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#eceff2",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#55606c",
    "ytick.labelcolor": "#55606c",
    "lines.linewidth": 1.7,
    "lines.markersize": 4.5,
}


@dataclass
class Chart:
    """A picture, and its legend as (mark, colour, text)."""

    svg: str = ""
    legend: list[tuple[str, str, str]] = field(default_factory=list)


@contextmanager
def _drawing(x_label: str, y_label: str) -> Iterator[tuple[Axes, Chart]]:
    """Yield axes to draw on, and the chart that holds the picture once the block ends."""
    chart = Chart()
    with matplotlib.style.context(["default", STYLE]):
        figure = Figure(figsize=(4.9, 3.2))
        axes = figure.add_axes((0.125, 0.135, 0.86, 0.845), xlabel=x_label, ylabel=y_label)
        yield axes, chart
        buffer = io.StringIO()
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    chart.svg = buffer.getvalue()[buffer.getvalue().index("<svg") :]


def search_chart(trials: list[dict[str, Any]]) -> Chart:
    """Draw each trial's held-out F1 in the order tried, under the best so far."""
    order = np.arange(1, len(trials) + 1)
    scores = 100 * np.array([trial["f1"] for trial in trials], dtype=float)
    status = np.array([trial["status"] for trial in trials])
    with _drawing("Trial, in the order tried", "Held-out F1 (%)") as (axes, chart):
        best = np.fmax.accumulate(np.where(status == "finished", scores, np.nan))
        axes.step(order, best, where="post", color=ORANGE)
        chart.legend.append(("━", ORANGE, "best so far"))
        for kind, colour, name in ("finished", BLUE, "finished"), ("stopped", GREY, "stopped early"):
            if (rows := status == kind).any():
                axes.plot(order[rows], scores[rows], "o", color=colour)
                chart.legend.append(("●", colour, f"{name} ({rows.sum()})"))
        if (rows := status == "failed").any():
            # They have no score, so they sit on the axis.
            axes.plot(order[rows], 0 * order[rows], "x", color=RED, transform=axes.get_xaxis_transform(), clip_on=False)
            chart.legend.append(("×", RED, f"failed ({rows.sum()})"))
        _count_along(axes, len(trials))
    return chart


def size_chart(points: list[dict[str, Any]]) -> Chart:
    """Draw an ensemble's F1 by its size, on the rows that chose it and on rows that did not."""
    sizes = [point["size"] for point in points]
    lines = ("validation", ORANGE, "on the rows that chose it"), ("held_out", BLUE, "on other rows")
    with _drawing("Models in the ensemble", "F1 (%)") as (axes, chart):
        for key, colour, name in lines:
            axes.plot(sizes, 100 * np.array([point[key] for point in points], dtype=float), "o-", color=colour)
            chart.legend.append(("━", colour, name))
        axes.margins(y=0.15)
        _count_along(axes, max(sizes))
    return chart


def _count_along(axes: Axes, last: int) -> None:
    margin = max(0.5, last / 50)
    axes.set_xlim(1 - margin, last + margin)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def precision_recall_chart(curves: dict[int, Curve], scores: np.ndarray, names: list[str]) -> Chart:
    """Draw each class's curve, with a dot where the model operates. Of many classes, the hardest get the colours."""
    hardest = sorted(curves, key=lambda index: curves[index].average_precision)
    named, others = hardest[: len(CLASS_COLOURS)], hardest[len(CLASS_COLOURS) :]
    with _drawing("Recall (%)", "Precision (%)") as (axes, chart):
        for index in others:
            axes.step(100 * curves[index].recall, 100 * curves[index].precision, where="post", color=GREY, lw=0.5)
        for index, colour in zip(named, CLASS_COLOURS, strict=False):
            curve, (precision, recall, *_) = curves[index], 100 * scores[index]
            axes.step(100 * curve.recall, 100 * curve.precision, where="post", color=colour)
            axes.plot(recall, precision, "o", color=colour, ms=8, mec="white", zorder=3)
            chart.legend.append(("━", colour, f"class “{names[index]}”, AP {100 * curve.average_precision:.1f}"))
        if others:
            chart.legend.append(("━", GREY, f"easier classes ({len(others)})"))
        axes.set(xlim=(-2, 102), ylim=(-3, 103))
    return chart


def calibration_chart(bins: Reliability) -> Chart:
    """Draw how often the model is right against how sure it was."""
    with _drawing("Probability given (%)", "Share that came true (%)") as (axes, chart):
        axes.plot([0, 100], [0, 100], "--", color=GREY, lw=1)
        axes.vlines(100 * bins.promised, *100 * bins.intervals, color=BLUE, lw=2, alpha=0.3)
        areas = 24 + 140 * bins.rows / bins.rows.max()
        axes.scatter(100 * bins.promised, 100 * bins.observed, s=areas, color=BLUE, ec="white", zorder=3, clip_on=False)
        axes.set(xlim=(-2, 102), ylim=(-3, 103))
        chart.legend += [("●", BLUE, "a tenth of the range, with its 95% interval"), ("- -", GREY, "perfect")]
    return chart
