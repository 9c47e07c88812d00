"""A run's own versions of the papers' tables. A candidate is scored as it would ship alone."""

from statistics import mean, stdev
from typing import Any

import numpy as np

from smm4h.base.console import Cell
from smm4h.data.posts import Posts
from smm4h.report.diagnostics import Answers
from smm4h.report.tables import Table
from smm4h.selection.settings import Method
from smm4h.selection.uncertainty import paired_gain
from smm4h.training.leaderboard import Comparison, Entry, Leaderboard
from smm4h.training.systems import System

COLUMNS = ["Precision", "Recall", "F1"]
SCORES = ("precision", "recall", "f1")
SEARCH_ROWS = 10
PAPER_METHODS: dict[Method, str] = {"best": "Best single", "all": "All", "top-5": "Top-5", "power-set": "Power set"}
TITLES = {
    "clean": "Raw and cleaned text",
    "augment": "Ways to balance and add posts",
    "adapt": "Ways to learn from unlabelled posts",
}
REMARKS = {
    "augment": "These are compared on the text as it was before the clean stage, as in Table 6 of Aji et al.",
    "adapt": "Pseudo-labels are the best models' answers. Masked words continue the encoder's pretraining.",
}
NOT_RUN = {
    "augment": "Not run: there were no paraphrases. Set augment.paraphrases, or augment.forward and backward.",
    "adapt": "Not run: the model is no encoder that learnt from masked words.",
}


def _cells(*seeds: dict[str, float]) -> list[Cell]:
    """Return the mean of each score over the seeds that have scores, with the spread of F1 if there are several."""
    each = [scores for scores in seeds if scores]
    cells: list[Cell] = [mean(scores[name] for scores in each) if each else None for name in SCORES]
    if len(each) > 1:
        cells[-1] = f"{100 * mean(f1 := [scores['f1'] for scores in each]):.1f} ± {100 * stdev(f1):.1f}"
    return cells


def _judges(board: Leaderboard) -> str:
    count, folds = len(board.corpus.held_rows()), board.corpus.fold_count
    return f"{count:,} validation posts" if folds == 1 else f"{count:,} posts, held out in {folds} folds"


def _gain(board: Leaderboard, before: np.ndarray | None, after: np.ndarray | None) -> list[Cell]:
    if before is None or after is None:
        return [None, None]
    corpus, rows = board.corpus, board.corpus.held_rows()
    found = paired_gain(before, after, corpus.classes[rows], corpus.groups[rows], corpus.task)
    return [f"{100 * found['gain']:+.1f}", "yes" if found["p"] < 0.05 else "no"]


def _stages(board: Leaderboard, system: System) -> Table:
    last = board.entries[board.comparisons[0].before]
    rows = [["Baseline", str(last.candidate.model), *_cells(last.scores), None, None]]
    for comparison in board.comparisons:
        before, after = board.entries[comparison.before], board.entries[comparison.after]
        chosen = after.candidate
        choices = {"select": str(chosen.model), "clean": chosen.cleaning, "augment": chosen.augmentation}
        choices["adapt"] = str(chosen.adaptation or "none")
        choice = choices.get(
            comparison.stage, "no change" if after is before else f"trial {after.key[:6]}"
        ) + " (scout)" * bool(chosen.scout_rows)
        gain = _gain(board, before.predict(), after.predict())
        rows.append([f"+ {comparison.stage.title()}", choice, *_cells(after.scores), *gain])
        last = last if chosen.scout_rows else after
    method, count = system.rule.method, len(system.members)
    names: list[Cell] = ["Shipped" if method == "best" else "+ Ensemble", f"{method}, {count} model{'s' * (count > 1)}"]
    rows.append([*names, *_cells(system.held_out), *_gain(board, last.predict(), system.predicted)])
    note = f"Scores on {_judges(board)}. A gain is clear of noise if a paired randomisation test gives p < 0.05."
    if board.plan.judge == "brier":
        note += " Stages choose by Brier score, so F1 can fall."
    if board.plan.select.seeds > 1:
        note += " Each row is one seed's model, where the table of models gives means."
    if any(entry.candidate.scout_rows for entry in board.entries.values()):
        note += " A scout is a small model on a subsample, and its gain is over the same scout."
    if board.corpus.task.metric != "binary":
        macro, micro = (100 * system.held_out[f"{kind}_f1"] for kind in ("macro", "micro"))
        note += f" The shipped model's macro F1 is {macro:.1f} and its micro F1 {micro:.1f}."
    return Table("stages", "What each stage added", ["Stage", "Choice", *COLUMNS, "Gain", "Clear of noise"], rows, note)


def _test_scores(board: Leaderboard, entry: Entry, test: Posts | None) -> dict[str, float]:
    found = [each for folder in entry.folders if (each := board.extra_probabilities(folder)) is not None]
    if not (found and entry.decision and test):
        return {}
    return Answers.of(test, entry.decision.probabilities(np.mean(found, axis=0)[None]), entry.decision).scores()


def _options(board: Leaderboard, comparison: Comparison, test: Posts | None) -> Table:
    """One row for each option of a stage. Every seed that has scores counts, a collapsed one too."""
    stage, rows = comparison.stage, []
    notes = [REMARKS[stage]] if stage in REMARKS else []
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
        notes.append(NOT_RUN[stage])
    columns = ["Model"] if stage == "select" else ["Option", *["Rows"] * (stage == "augment")]
    columns += COLUMNS + [
        f"Test {column if column == 'F1' else column.lower()}" for column in COLUMNS if board.also_score
    ]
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
    note = f"Of the trials, {len(finished)} finished, {stopped} stopped early, {failed} failed."
    columns = ["Trial", "Model", "Batch", "Optimizer", "Learning rate", "Epsilon", "Weight decay", "Seed", *COLUMNS]
    return Table("search", "The best training settings that the search tried", columns, rows, note)


def _ensembles(system: System, rivals: list[System]) -> Table:
    def row(name: str, each: System) -> list[Cell]:
        name += ", calibrated" * each.rule.calibrate + " (best found, not proven)" * (not each.decision.proven)
        return [name, len(each.members), *_cells(each.held_out), each.estimate.f1]

    rows = [*(row(PAPER_METHODS[x.rule.method], x) for x in rivals), row(f"Shipped: {system.rule.method}", system)]
    note = "Expected F1 repeats each method on a part of these posts, and scores it on the rest."
    return Table("ensemble", "Ways to combine the models", ["Method", "Models", *COLUMNS, "Expected F1"], rows, note)


def _later(later: dict[str, Any]) -> Table:
    rows: list[list[Cell]] = [[f"{later['training_posts']:,} earlier posts", later["f1"]]]
    rows += [["The other folds, of any time", later["f1_in_folds"]]] * (later["f1_in_folds"] is not None)
    note = f"{later['model']} alone, scored on the {later['posts']:,} labelled posts from {later['from']} on."
    return Table("later", "On posts later than the training posts", ["Trained on", "F1"], rows, note)


def paper_tables(board: Leaderboard, system: System, rivals: list[System], test: Posts | None) -> list[Table]:
    """Return the stage table, then one for each stage that ran."""
    tables = [_search(board, x) if x.stage == "search" else _options(board, x, test) for x in board.comparisons]
    tables += [_ensembles(system, rivals)] if rivals else []
    return [_stages(board, system), *tables, *([_later(board.later)] if board.later else [])]
