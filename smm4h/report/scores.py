"""Scores with their intervals, as tables."""

from typing import Any

from smm4h.base.console import Cell, show
from smm4h.report.tables import Table

SCORES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
RANKING = {"average_precision": "Average precision", "roc_auc": "ROC AUC"}
NAMES = {"f1": "F1", "precision": "Precision", "recall": "Recall", "macro_f1": "Macro F1", "micro_f1": "Micro F1"}
NAMES |= RANKING | {"calibration_error": "Calibration error", "brier": "Brier score"}


def with_interval(scores: dict[str, Any], name: str) -> Cell:
    """Return a score followed by its 95% interval, if it has one."""
    ends = scores["intervals"].get(name)
    return f"{show(scores[name])} [{show(ends[0])}, {show(ends[1])}]" if ends else scores[name]


def _rows(scores: dict[str, dict[str, Any]]) -> list[list[Cell]]:
    return [
        [name, own["posts"], *(with_interval(own, key) for key in SCORES), *(own[key] for key in RANKING)]
        for name, own in scores.items()
    ]


def class_table(scores: dict[str, dict[str, Any]]) -> Table:
    """Return a row for each class."""
    columns = ["Class", "Posts", *SCORES.values(), *RANKING.values()]
    return Table("classes", "Scores by class", columns, _rows(scores), "In percent, with 95% intervals.")


def group_table(column: str, scores: dict[str, dict[str, Any]]) -> Table:
    """Return a row for each value of a column."""
    return Table("groups", f"Scores by {column}", [column, "Posts", *SCORES.values(), *RANKING.values()], _rows(scores))


def heading(result: dict[str, Any]) -> str:
    """Say which posts were scored, and by what."""
    kind = f"F1 of {result['positive']}" if result["metric"] == "binary" else f"{result['metric']} F1"
    left_out = "{unlabelled:,} unlabelled and {blank:,} blank" + ", and {not_random:,} not random," * bool(
        result["not_random"]
    )
    return f"{{rows:,}} posts ({left_out} left out, {{truncated:,}} truncated)".format(**result) + f", scored by {kind}"


def tables(result: dict[str, Any]) -> list[Table]:
    """Return the overall scores, then any subgroups and any comparison."""
    rows: list[list[Cell]] = [[title, with_interval(result, name)] for name, title in NAMES.items()]
    found = [Table("scores", "Scores", ["Score", "Percent [95% interval]"], rows)]
    found += [group_table(result["by"], result["groups"])] if "groups" in result else []
    if rival := result.get("against"):
        lead = f"{100 * rival['gain']:+.1f} [{show(rival['low'])}, {show(rival['high'])}]"
        cells: list[Cell] = [result["f1"], rival["f1"], lead, f"{max(rival['p'], 0.001):.3f}"]
        note = "The interval is a paired bootstrap's. p is a two-sided paired randomisation test's, down to 0.001."
        found.append(Table("against", "Against the other model", ["F1", "The other's", "Lead", "p"], [cells], note))
    return found


def all_tables(result: dict[str, Any]) -> list[Table]:
    """Return those, with the classes' scores second."""
    first, *others = tables(result)
    return [first, class_table(result["classes"]), *others]
