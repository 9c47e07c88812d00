"""Stage 5 and what follows it: the model, the test predictions, the summary and the report."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from smm4h.base.checksums import digest
from smm4h.base.console import say
from smm4h.base.formats import write_stored
from smm4h.data.assembly import Splits
from smm4h.data.splits import SAVED, save_splits
from smm4h.data.writing import write_submission
from smm4h.recipe.schema import Recipe
from smm4h.report.diagnostics import Answers
from smm4h.report.doubtful import write_doubtful
from smm4h.report.page import write_report
from smm4h.report.paper_tables import PAPER_METHODS, paper_tables
from smm4h.report.tables import print_tables
from smm4h.runs.folder import DOUBTFUL, RECORD, REPORT, SUBMISSION, SUMMARY, new_results
from smm4h.runs.packaging import answer_posts, parts_of, shared_manifest, with_held_out, write_model
from smm4h.runs.request import Request
from smm4h.runs.summary import conclude, identity, summarise, without_paths
from smm4h.training.corpus import Corpus
from smm4h.training.leaderboard import Leaderboard
from smm4h.training.systems import Refit, SystemBuilder


@dataclass(frozen=True)
class Run:
    """A run: what was asked for, its posts, and what has been trained."""

    folder: Path
    request: Request
    recipe: Recipe
    splits: Splits
    board: Leaderboard

    @classmethod
    def of(cls, folder: Path, request: Request, recipe: Recipe, splits: Splits) -> "Run":
        """Return a run with no entries yet. Its trials score the test posts if the recipe's tables ask for that."""
        test = splits.test.texts if recipe.select.report_test and splits.test and any(splits.test.labels) else []
        board = Leaderboard(recipe, Corpus.of(splits, recipe.metric), (folder / "trials").resolve(), tuple(test))
        return cls(folder, request, recipe, splits, board)

    def reaches(self, stage: str) -> bool:
        """Whether the run goes through a stage."""
        return self.request.reaches(stage, self.recipe)

    def save(self, folder: Path) -> None:
        """Write what `finished.reopen` reads."""
        save_splits(self.splits, folder / "posts")
        record = {"request": asdict(self.request), "recipe": self.recipe.model_dump(mode="json"), **self.board.dump()}
        write_stored(folder / RECORD, record | {"posts": digest(folder / "posts" / SAVED)})


def _progress(run: Run, builder: SystemBuilder) -> dict[str, Any]:
    """Return how the search and the ensemble's size went, for the summary and its charts."""
    sizes = builder.folds.size_curve(run.recipe.ensemble.pool_size)
    searched = [run.board.entries[key] for key in run.board.searched]
    search = [{"trial": entry.key, "f1": entry.scores.get("f1"), "status": entry.result.status} for entry in searched]
    return {"search": search, "size_curve": sizes if len(sizes) > 1 else []}


def ship(run: Run, refit: Refit | None = None) -> None:
    """Choose the model and write every result. The test posts are scored only after all has been chosen."""
    board, request, test, task = run.board, run.request, run.splits.test, run.board.corpus.task
    say("Ensemble" if run.reaches("ensemble") else "Keeping the best model")
    builder = SystemBuilder(board, bool(refit))
    system = builder.build(method := run.recipe.ensemble.method if run.reaches("ensemble") else "best")
    rivals = [system if x == method else builder.build(x) for x in PAPER_METHODS if run.reaches("ensemble")]
    parts, shared = parts_of(system, refit), shared_manifest(run.recipe, task, not request.data)
    trials = [part.trial.path.name for part in parts]
    name = identity(run.recipe, board, [trials, request.until, test and [test.texts, test.labels]])
    tables = paper_tables(board, system, rivals, test)
    for table in tables:
        table.title += ", on the model-written sample" * shared.sample
    labelled = (run.splits.train + run.splits.valid).take(board.corpus.held_rows())
    answers = held_out = Answers.of(labelled, system.probabilities, system.decision)
    with new_results(run.folder, name) as folder:
        run.save(folder)
        manifest = write_model(system, parts, shared, folder / "model")
        manifest = with_held_out(manifest, system, board.corpus, run.splits, bool(refit), folder / "model")
        if test:
            decision, probabilities = system.decision, answer_posts(system, parts, test.texts, shared)
            write_submission(folder / SUBMISSION, test.ids, task.names(decision.classes(probabilities)))
            if any(test.labels):
                answers = Answers.of(test, probabilities, decision)
                low, high = answers.intervals()["f1"]
                manifest.scores |= {"test": answers.scores() | {"low": low, "high": high}}
        manifest.save(folder / "model")
        summary = summarise(run.recipe, run.splits, board, system, name) | manifest.scores | _progress(run, builder)
        summary |= {"preset": request.preset, "sample": shared.sample, "tables": list(map(asdict, tables))}
        # The page is private, and so may hold the command's paths. The summary gets passed around.
        write_report(folder, summary | {"command": request.command}, answers)
        write_doubtful(folder / DOUBTFUL, held_out)
        write_stored(folder / SUMMARY, summary | {"command": Request(**without_paths(asdict(request))).command})
    print_tables(tables)
    conclude(summary, run.folder / "model", run.recipe.push, run.folder / REPORT)
