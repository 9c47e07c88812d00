"""Stage 5 and what follows it: the model, the test predictions, the summary and the report."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from smm4h.console import say
from smm4h.data.splits import Splits, save_splits
from smm4h.data.writing import write_submission
from smm4h.errors import UserError
from smm4h.recipe_schema import Recipe
from smm4h.report.page import write_report
from smm4h.report.paper_tables import paper_tables
from smm4h.report.tables import Table, print_tables
from smm4h.runs.folder import RECORD, SUMMARY, make_way
from smm4h.runs.packaging import Decision, decide, rule_for, trial_probabilities, write_model
from smm4h.runs.request import Request
from smm4h.runs.summary import conclude, identity, summarise
from smm4h.selection.ensemble import Choice, Rule
from smm4h.selection.estimate import size_curve
from smm4h.storage import (
    FORMAT_VERSION,
    atomic,
    remove,
    write_json,
)
from smm4h.training.ledger import Ledger

PAPER_METHODS = ("best", "all", "top-5", "power-set")


@dataclass(frozen=True)
class Run:
    """A run whose training is over."""

    folder: Path
    request: Request
    splits: Splits
    ledger: Ledger


def scored_by_trials(recipe: Recipe, splits: Splits) -> tuple[str, ...]:
    """Return the test posts, if the recipe's tables give each trial's test score."""
    return tuple(splits.test.texts) if recipe.select.report_test and splits.test and any(splits.test.labels) else ()


def _decisions(run: Run) -> tuple[Decision, list[Decision]]:
    """Return the decision that ships, and those of the paper's Table 9."""
    ledger, settings = run.ledger, run.ledger.recipe.ensemble
    pool = ledger.best_of([key for key in ledger.contenders() if ledger.folder_of(key).weights.is_dir()])
    pool = [key for key in pool if ledger.folder_of(key).has_weights()]
    if not pool:
        raise UserError(f"No trial in {run.folder} has its weights. Repeat the command that made the run.")
    together = run.request.reaches("ensemble", ledger.recipe)
    shipped = decide(ledger, pool, rule_for(ledger.recipe, settings.method if together else "best"))
    rules = [Rule(method, settings.pool_size, calibrate=False) for method in PAPER_METHODS if together]
    return shipped, [shipped if rule == shipped.rule else decide(ledger, pool, rule) for rule in rules]


def _predict_test(ledger: Ledger, members: list[str], decision: Decision, texts: list[str]) -> np.ndarray:
    """Return the shipped model's classes for the test posts."""
    each = np.array([trial_probabilities(ledger, key, texts) for key in members])
    return Choice(np.array(list(decision.weights.values())), decision.calibration, True).apply(each).argmax(1)


def _report(run: Run, decision: Decision, tables: list[Table], scores: dict[str, Any], name: str) -> dict[str, Any]:
    ledger, corpus, request = run.ledger, run.ledger.corpus, run.request
    contenders = ledger.probabilities(ledger.contenders())
    sizes = size_curve(contenders, corpus.valid_classes, corpus.metric, decision.rule.pool_size)
    search = [
        {"trial": key, "f1": ledger.results[key].scores.get("f1") if status == "finished" else None, "status": status}
        for key in ledger.searched
        for status in [ledger.results[key].status.replace("collapsed", "failed")]
    ]
    summary = summarise(ledger, run.splits, decision, name) | scores
    summary |= {"preset": request.preset, "sample": not request.data, "command": request.command, "search": search}
    summary |= {"size_curve": sizes if len(sizes) > 1 else [], "tables": list(map(asdict, tables))}
    write_report(run.folder, summary, corpus.valid_texts, corpus.valid_classes, decision.probabilities)
    return summary


def ship(run: Run, refit: Callable[[list[str]], list[str]] = list) -> None:
    """Choose the model and write every result. The test posts are scored only after all has been chosen."""
    folder, splits, ledger, request = run.folder, run.splits, run.ledger, run.request
    say("Ensemble" if request.reaches("ensemble", ledger.recipe) else "Keeping the best model")
    decision, rivals = _decisions(run)
    members = refit(list(decision.weights))
    name = identity(ledger, [members, request.until, splits.test and [splits.test.texts, splits.test.labels]])
    make_way(folder, name)
    save_splits(splits, folder / "posts")
    record = {"request": asdict(request), "recipe": ledger.recipe.model_dump(mode="json"), **ledger.dump()}
    write_json(folder / RECORD, {"format_version": FORMAT_VERSION, **record})
    with atomic(folder / "model") as draft:
        manifest = write_model(ledger, decision, members, not request.data, draft)
    test_classes = [splits.labels.index(x) if x else None for x in splits.test.labels] if splits.test else []
    if splits.test:
        predicted = _predict_test(ledger, members, decision, splits.test.texts)
        write_submission(folder / "submission.zip", splits.test.ids, (splits.labels[index] for index in predicted))
        if scores := ledger.corpus.score_known(predicted, test_classes):
            manifest.scores["test"] = scores
            manifest.save(folder / "model")
    else:
        remove(folder / "submission.zip")
    tables = paper_tables(ledger, decision, rivals, test_classes, not request.data)
    summary = _report(run, decision, tables, manifest.scores, name)
    write_json(folder / SUMMARY, summary)
    print_tables(tables)
    conclude(summary, folder / "model", ledger.recipe, folder / "report.html")
