"""A run's own versions of the papers' tables."""

from statistics import mean, stdev

import numpy as np

from smm4h.report.tables import Cell, Table
from smm4h.runs.packaging import Decision
from smm4h.selection.gains import paired_gain
from smm4h.training.ledger import Ledger, Outcome

COLUMNS = ["P", "R", "F1"]
SCORES = ("precision", "recall", "f1")
SEARCH_ROWS = 10
METHOD_NAMES = {"best": "Best single", "all": "All", "top-5": "Top-5", "power-set": "Power set"}


def _cells(scores: dict[str, float]) -> list[Cell]:
    return [scores.get(name) for name in SCORES]


def _averaged(each: list[dict[str, float]]) -> list[Cell]:
    """Return the mean of each score over seeds, with the spread of F1 if there were several."""
    cells = _cells({name: mean(scores[name] for scores in each) for name in SCORES} if each else {})
    if len(each) > 1:
        cells[-1] = f"{100 * mean(f1 := [scores['f1'] for scores in each]):.1f} ± {100 * stdev(f1):.1f}"
    return cells


def _predicted(ledger: Ledger, key: str) -> np.ndarray | None:
    probabilities = ledger.folder_of(key).probabilities() if ledger.results[key].scores else None
    return None if probabilities is None else probabilities.argmax(1)


def _gain(ledger: Ledger, before: np.ndarray | None, after: np.ndarray | None) -> list[Cell]:
    if before is None or after is None:
        return [None, None]
    gain = paired_gain(before, after, ledger.corpus.valid_classes, ledger.corpus.metric)
    return [f"{100 * gain.mean:+.1f}", "yes" if gain.clear else "no"]


def _stages(ledger: Ledger, decision: Decision) -> Table:
    first = ledger.outcomes[0].before
    rows = [["Baseline", ledger.trials[first].model, *_cells(ledger.results[first].scores), None, None]]
    last = first
    for outcome in ledger.outcomes:
        trial = ledger.trials[outcome.after]
        choices = {"clean": trial.cleaning, "augment": trial.augmentation, "search": f"trial {outcome.after[:6]}"}
        choice = choices.get(outcome.stage, trial.model) + " (scout)" * bool(trial.scout_rows)
        gain = _gain(ledger, _predicted(ledger, outcome.before), _predicted(ledger, outcome.after))
        rows.append([f"+ {outcome.stage.title()}", choice, *_cells(ledger.results[outcome.after].scores), *gain])
        last = last if trial.scout_rows else outcome.after
    count = len(decision.weights)
    choice = f"{decision.rule.method}, {count} model{'s' * (count > 1)}"
    gain = _gain(ledger, _predicted(ledger, last), decision.probabilities.argmax(1))
    rows.append(
        ["Shipped" if decision.rule.method == "best" else "+ Ensemble", choice, *_cells(decision.validation), *gain]
    )
    note = "Validation scores. A gain is clear if a paired bootstrap's 95% interval leaves out zero."
    if ledger.recipe.judge == "brier":
        note += " Stages choose by Brier score, so F1 can fall."
    if any(trial.scout_rows for trial in ledger.trials.values()):
        note += " A scout is a small model on a subsample, and its gain is over the same scout."
    if ledger.corpus.metric.kind != "binary":
        macro, micro = (100 * decision.validation[f"{kind}_f1"] for kind in ("macro", "micro"))
        note += f" The shipped model's macro F1 is {macro:.1f} and its micro F1 {micro:.1f}."
    return Table("stages", "Stages (Table 3)", ["Stage", "Choice", *COLUMNS, "Gain", "Clear"], rows, note)


def _comparison(ledger: Ledger, outcome: Outcome, title: str, test: list[int | None]) -> Table:
    """One row for each option of a stage."""
    with_test = bool(ledger.also_score)
    rows, notes = [], []
    for option, keys in outcome.options.items():
        finished = [key for key in keys if ledger.results[key].finished]
        name = ledger.trials[keys[0]].model if outcome.stage == "select" else option
        row = [name, *_averaged([ledger.results[key].scores for key in finished])]
        if with_test:
            answers = [found for key in finished if (found := ledger.extra_probabilities(key)) is not None]
            row += _averaged([ledger.corpus.score_known(found.argmax(1), test) for found in answers])
        if outcome.stage == "augment":
            row.insert(1, ledger.results[keys[0]].rows if keys else "not run")
        rows.append(row)
        notes += [f"{name}: {ledger.results[key].reason}." for key in keys if key not in finished]
    if (seeds := max(map(len, outcome.options.values()))) > 1:
        notes.append(f"Mean and standard deviation over {seeds} seeds.")
    if not all(outcome.options.values()):
        notes.append("Not run: there were no paraphrases. Set augment.paraphrases, or augment.forward and backward.")
    columns = ["Model"] if outcome.stage == "select" else ["Option", *["Rows"] * (outcome.stage == "augment")]
    columns += COLUMNS + [f"Test {column}" for column in COLUMNS if with_test]
    return Table(outcome.stage, title, columns, rows, " ".join(notes))


def _search(ledger: Ledger, outcome: Outcome) -> Table:
    rows: list[list[Cell]] = []
    finished = [key for key in outcome.options if ledger.results[key].finished]
    for key in sorted(finished, key=ledger.merit, reverse=True)[:SEARCH_ROWS]:
        trial, training = ledger.trials[key], ledger.trials[key].training
        rates = (f"{value:.2e}" for value in (training.learning_rate, training.adam_epsilon, training.weight_decay))
        settings: list[Cell] = [
            trial.model.split("/")[-1],
            trial.batch_size,
            training.optim,
            *rates,
            str(training.seed),
        ]
        rows.append([key[:6], *settings, *_cells(ledger.results[key].scores)])
    stopped = sum(ledger.results[key].status == "stopped" for key in outcome.options)
    failed = len(outcome.options) - len(finished) - stopped
    note = f"{len(outcome.options)} trials: {len(finished)} finished, {stopped} stopped early, {failed} failed."
    columns = ["Trial", "Model", "BS", "OP", "LR", "EPS", "WD", "Seed", *COLUMNS]
    return Table("search", "Search (Table 8)", columns, rows, note)


def _ensembles(decision: Decision, rivals: list[Decision]) -> Table:
    def row(name: str, each: Decision) -> list[Cell]:
        name += " (best found, not proven)" * (not each.proven)
        return [name, len(each.weights), *_cells(each.validation), each.estimate.f1]

    rows = [row(METHOD_NAMES[rival.rule.method], rival) for rival in rivals]
    rows.append(row(f"Shipped: {decision.rule.method}{', calibrated' * decision.rule.calibrate}", decision))
    note = "Expected F1 repeats each method on folds of the validation posts, and scores the posts left out."
    return Table("ensemble", "Ensembles (Table 9)", ["Method", "Models", *COLUMNS, "Expected F1"], rows, note)


def paper_tables(
    ledger: Ledger, decision: Decision, rivals: list[Decision], test: list[int | None], sample: bool
) -> list[Table]:
    """Return the stage table, then one for each stage that ran. The numbers are those of Aji et al."""
    titles = {
        "select": ledger.recipe.select.title,
        "clean": "Cleaning",
        "augment": "Augmentation on raw text (Table 6)",
    }
    tables = [_stages(ledger, decision)]
    for outcome in ledger.outcomes:
        searched = outcome.stage == "search"
        tables.append(
            _search(ledger, outcome) if searched else _comparison(ledger, outcome, titles[outcome.stage], test)
        )
    if rivals:
        tables.append(_ensembles(decision, rivals))
    for table in tables:
        table.title += ", on the model-written sample" * sample
    return tables
