"""A run's own versions of the papers' tables. A candidate is scored as it would ship alone."""

from statistics import mean, stdev

import numpy as np

from smm4h.base.console import Cell
from smm4h.base.task import Task
from smm4h.report.tables import Table
from smm4h.selection.settings import Method
from smm4h.selection.uncertainty import paired_gain
from smm4h.training.leaderboard import Comparison, Entry, Leaderboard
from smm4h.training.systems import System

COLUMNS = ["P", "R", "F1"]
SCORES = ("precision", "recall", "f1")
SEARCH_ROWS = 10
PAPER_METHODS: dict[Method, str] = {"best": "Best single", "all": "All", "top-5": "Top-5", "power-set": "Power set"}
TITLES = {"clean": "Cleaning", "augment": "Augmentation, before the clean stage (Table 6)"}


def _cells(*seeds: dict[str, float]) -> list[Cell]:
    """Return the mean of each score over the seeds that have scores, with the spread of F1 if there are several."""
    each = [scores for scores in seeds if scores]
    cells: list[Cell] = [mean(scores[name] for scores in each) if each else None for name in SCORES]
    if len(each) > 1:
        cells[-1] = f"{100 * mean(f1 := [scores['f1'] for scores in each]):.1f} ± {100 * stdev(f1):.1f}"
    return cells


def _gain(board: Leaderboard, before: np.ndarray | None, after: np.ndarray | None) -> list[Cell]:
    if before is None or after is None:
        return [None, None]
    gain, clear = paired_gain(before, after, board.corpus.held_out()[1], board.corpus.task)
    return [f"{100 * gain:+.1f}", "yes" if clear else "no"]


def _stages(board: Leaderboard, system: System) -> Table:
    last = board.entries[board.comparisons[0].before]
    rows = [["Baseline", str(last.candidate.model), *_cells(last.scores), None, None]]
    for comparison in board.comparisons:
        before, after = board.entries[comparison.before], board.entries[comparison.after]
        chosen = after.candidate
        choices = {"select": str(chosen.model), "clean": chosen.cleaning, "augment": chosen.augmentation}
        choice = choices.get(comparison.stage, f"trial {after.key[:6]}") + " (scout)" * bool(chosen.scout_rows)
        gain = _gain(board, before.predict(), after.predict())
        rows.append([f"+ {comparison.stage.title()}", choice, *_cells(after.scores), *gain])
        last = last if chosen.scout_rows else after
    method, count = system.rule.method, len(system.members)
    names: list[Cell] = ["Shipped" if method == "best" else "+ Ensemble", f"{method}, {count} model{'s' * (count > 1)}"]
    rows.append([*names, *_cells(system.validation), *_gain(board, last.predict(), system.predicted)])
    note = "Validation scores. A gain is clear if a paired bootstrap's 95% interval leaves out zero."
    if board.plan.judge == "brier":
        note += " Stages choose by Brier score, so F1 can fall."
    if any(entry.candidate.scout_rows for entry in board.entries.values()):
        note += " A scout is a small model on a subsample, and its gain is over the same scout."
    if board.corpus.task.metric != "binary":
        macro, micro = (100 * system.validation[f"{kind}_f1"] for kind in ("macro", "micro"))
        note += f" The shipped model's macro F1 is {macro:.1f} and its micro F1 {micro:.1f}."
    return Table("stages", "Stages (Table 3)", ["Stage", "Choice", *COLUMNS, "Gain", "Clear"], rows, note)


def _test_scores(board: Leaderboard, entry: Entry, test: list[str | None]) -> dict[str, float]:
    found = [each for folder in entry.folders if (each := board.extra_probabilities(folder)) is not None]
    predicted = entry.predict(np.mean(found, axis=0)) if found else None
    return {} if predicted is None else score_labelled(predicted, test, board.corpus.task)


def score_labelled(predicted: np.ndarray, labels: list[str | None], task: Task) -> dict[str, float]:
    """Score predictions on the rows that have a label. With none, there are no scores."""
    known = {row: task.labels.index(label) for row, label in enumerate(labels) if label}
    return task.scores(predicted[list(known)], np.array(list(known.values()))) if known else {}


def _options(board: Leaderboard, comparison: Comparison, test: list[str | None]) -> Table:
    """One row for each option of a stage. Every seed that has scores counts, a collapsed one too."""
    stage, rows, notes = comparison.stage, [], []
    for option, keys in comparison.options.items():
        entries = [board.entries[key] for key in keys]
        name = str(entries[0].candidate.model) if stage == "select" else option
        size: list[Cell] = [entries[0].result.rows if keys else "not run"] if stage == "augment" else []
        tested = _cells(*(_test_scores(board, entry, test) for entry in entries)) if board.also_score else []
        rows.append([name, *size, *_cells(*(entry.scores for entry in entries)), *tested])
        notes += [f"{name}: {entry.problem}." for entry in entries if entry.problem]
    if (seeds := max(map(len, comparison.options.values()))) > 1:
        notes.append(f"Mean and standard deviation over {seeds} seeds.")
    if not all(comparison.options.values()):
        notes.append("Not run: there were no paraphrases. Set augment.paraphrases, or augment.forward and backward.")
    columns = ["Model"] if stage == "select" else ["Option", *["Rows"] * (stage == "augment")]
    columns += COLUMNS + [f"Test {column}" for column in COLUMNS if board.also_score]
    title = board.plan.select.title if stage == "select" else TITLES.get(stage, stage.title())
    return Table(stage, title, columns, rows, " ".join(notes))


def _search(board: Leaderboard, comparison: Comparison) -> Table:
    rows: list[list[Cell]] = []
    entries = [board.entries[key] for key in comparison.options]
    finished = sorted((entry for entry in entries if entry.result.finished), key=lambda entry: -entry.merit)
    for entry in finished[:SEARCH_ROWS]:
        candidate, training = entry.candidate, entry.candidate.training
        rates = (f"{value:.2e}" for value in (training.learning_rate, training.adam_epsilon, training.weight_decay))
        settings: list[Cell] = [str(candidate.model).split("/")[-1], candidate.batch_size, training.optim, *rates]
        rows.append([entry.key[:6], *settings, str(training.seed), *_cells(entry.scores)])
    stopped = sum(entry.result.status == "stopped" for entry in entries)
    failed = len(entries) - len(finished) - stopped
    note = f"{len(entries)} trials: {len(finished)} finished, {stopped} stopped early, {failed} failed."
    columns = ["Trial", "Model", "BS", "OP", "LR", "EPS", "WD", "Seed", *COLUMNS]
    return Table("search", "Search (Table 8)", columns, rows, note)


def _ensembles(system: System, rivals: list[System]) -> Table:
    def row(name: str, each: System) -> list[Cell]:
        name += ", calibrated" * each.rule.calibrate + " (best found, not proven)" * (not each.decision.proven)
        return [name, len(each.members), *_cells(each.validation), each.estimate.f1]

    rows = [*(row(PAPER_METHODS[x.rule.method], x) for x in rivals), row(f"Shipped: {system.rule.method}", system)]
    note = "Expected F1 repeats each method on folds of the validation posts, and scores the posts left out."
    return Table("ensemble", "Ensembles (Table 9)", ["Method", "Models", *COLUMNS, "Expected F1"], rows, note)


def paper_tables(board: Leaderboard, system: System, rivals: list[System], test: list[str | None]) -> list[Table]:
    """Return the stage table, then one for each stage that ran. The numbers are those of Aji et al."""
    tables = [_search(board, x) if x.stage == "search" else _options(board, x, test) for x in board.comparisons]
    return [_stages(board, system), *tables, *([_ensembles(system, rivals)] if rivals else [])]
