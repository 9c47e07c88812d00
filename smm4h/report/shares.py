"""Classes' shares by group, as a table and a plot."""

import io
import warnings
from collections.abc import Sequence
from datetime import date
from typing import Any

from smm4h.base.console import Cell, show
from smm4h.report.tables import Table

PLOTS = (".png", ".svg", ".pdf")
MOST_GROUPS_DRAWN = 40


def share_table(rows: Sequence[dict[str, Any]], note: str) -> Table:
    """Return the rows of `count` as a table."""
    ends = any(row["low"] is not None for row in rows)
    cells: list[list[Cell]] = [
        [row["group"], row["label"], row["posts"], row["share"], *[f"{show(row['low'])} to {show(row['high'])}"] * ends]
        for row in rows
    ]
    return Table(
        "shares", "Shares, in percent", ["Group", "Label", "Posts", "Share", *["95% interval"] * ends], cells, note
    )


def share_plot(
    rows: Sequence[dict[str, Any]], places: dict[str, tuple[str, date | None]], labels: Sequence[str], suffix: str
) -> bytes:
    """Draw the shares of `labels`. `places` has each group's name apart from its time, and that time if it has one."""
    import matplotlib.style
    import numpy as np
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
    from matplotlib.figure import Figure

    from smm4h.report.charts import STYLE

    over_time = any(time for _, time in places.values())
    sizes = {row["group"]: row["posts"] for row in rows}
    largest = set(sorted(sizes, key=lambda group: -sizes[group])[:MOST_GROUPS_DRAWN])
    groups = [group for group in sizes if (places[group][1] if over_time else group in largest)]
    series: dict[str, list[tuple[Any, ...]]] = {}
    position = {group: places[group][1] if over_time else at for at, group in enumerate(groups)}
    for row in (row for row in rows if row["label"] in labels and row["group"] in position):
        name = ", ".join(filter(None, [places[row["group"]][0] * over_time, row["label"]]))
        series.setdefault(name, []).append((position[row["group"]], row["share"], row["low"], row["high"]))
    # Users' text stays text, and a letter that the font lacks is no reason to stop.
    with (
        matplotlib.style.context(["default", STYLE, {"text.parse_math": False}]),
        warnings.catch_warnings(action="ignore"),
    ):
        height = 3.8 if over_time else 1.2 + min(12, 0.12 * len(groups) * (1.5 + len(series)))
        axes = Figure(figsize=(8.5, height), layout="constrained").add_subplot()
        lines = []
        for number, points in enumerate(series.values()):
            where, *values = zip(*points, strict=True)
            share, low, high = 100 * np.array(values, dtype=float)
            if over_time:
                lines += axes.plot(where, share, "o-")
                axes.fill_between(where, low, high, color=lines[-1].get_color(), alpha=0.15, lw=0)
            else:
                heights = np.add(where, 0.7 * ((number + 0.5) / len(series) - 0.5))
                lines += axes.plot(share, heights, "o")
                axes.hlines(heights, low, high, color=lines[-1].get_color(), alpha=0.5)
        if over_time:
            axes.set(ylabel="Share of posts (%)", ylim=(0, None))
            axes.xaxis.set(major_locator=(ticks := AutoDateLocator()), major_formatter=ConciseDateFormatter(ticks))
        else:
            axes.set(xlabel="Share of posts (%)", xlim=(0, None), ylim=(len(groups) - 0.5, -0.5))
            axes.set_yticks(range(len(groups)), [show(group)[:40] for group in groups])
        names = [show(name)[:40] for name in series]
        axes.figure.legend(lines[:20], names[:20], loc="outside right upper", frameon=False, title="Label")
        axes.figure.savefig(picture := io.BytesIO(), format=suffix[1:], dpi=150)  # type: ignore[union-attr]
    return picture.getvalue()
