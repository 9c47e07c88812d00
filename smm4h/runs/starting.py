"""Setting a run up: its posts, its folder, its workers and its experiment."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from smm4h.base.cluster import ray_workers
from smm4h.base.console import say
from smm4h.data.assembly import Splits
from smm4h.data.unlabelled import choose_unlabelled
from smm4h.recipe.schema import Recipe
from smm4h.runs.folder import run_folder
from smm4h.runs.preflight import announce, find_paraphrases, preflight, read_times
from smm4h.runs.request import Request
from smm4h.runs.shipping import Run
from smm4h.runs.summary import SAMPLE_NOTICE
from smm4h.training.corpus import Corpus
from smm4h.training.experiment import Experiment
from smm4h.training.freezing import forget_frozen_output
from smm4h.training.later_posts import score_later_posts


def _most_candidates(request: Request, recipe: Recipe) -> Counter[bool]:
    """Count the neural candidates that the run may train, by whether they are scouts."""
    scouts = bool(recipe.scout.model)
    neural = sum(model.family.uses_trainer for model in recipe.models()["select"])
    counts = Counter({False: neural * recipe.select.seeds})
    counts[False] += recipe.search.trials * request.reaches("search", recipe)
    counts[scouts] += (1 + scouts) * request.reaches("clean", recipe)
    counts[scouts] += (len(recipe.augment.options) + 1) * request.reaches("augment", recipe)
    return counts


@contextmanager
def start_run(request: Request, out: Path | None, ray: str | None) -> Iterator[tuple[Run, Experiment]]:
    """Check everything, then hold the run's folder and workers for the length of the block."""
    if not request.data:
        say(SAMPLE_NOTICE)
    request, splits = preflight(request)
    recipe = request.load()
    key = Corpus.of(splits, recipe.metric).key()[:6]
    data = f"{Path(request.data).resolve().stem}-{key}" if request.data else "sample"
    folder = out or Path("runs") / f"{Path(recipe.name).name}-{request.preset}-{data}"
    say(f"Running {recipe.name} with the {request.preset} preset in {folder}")
    announce(splits)
    with run_folder(folder), ray_workers(ray) if ray else nullcontext() as workers:
        run = Run.of(folder, request, recipe, splits)
        yield run, Experiment(run.board, workers, _most_candidates(request, recipe))
    forget_frozen_output()


def add_paraphrases(run: Run) -> None:
    """Give the run's corpus its paraphrases, and note how many were kept and rejected."""
    found = find_paraphrases(run.request, run.recipe, run.splits)
    run.board.corpus = replace(run.board.corpus, paraphrases=found.by_row)
    if found.by_row or found.rejected:
        counts = {"paraphrases kept": sum(map(len, found.by_row.values()))}
        counts |= {f"paraphrases rejected ({reason})": count for reason, count in found.rejected.items()}
        run.splits.audit.update(counts)
        say("; ".join(f"{count:,} {name}" for name, count in counts.items()))


def add_unlabelled(run: Run) -> None:
    """Give the run's corpus the unlabelled posts that it may learn from."""
    texts = run.splits.unlabelled.texts if run.splits.unlabelled else []
    chosen = choose_unlabelled(texts, run.splits, run.recipe.adapt.posts)
    run.board.corpus = replace(run.board.corpus, unlabelled=tuple(chosen))


def check_later_posts(experiment: Experiment, splits: Splits, recipe: Recipe) -> None:
    """Note how the best model does on later posts, if the recipe names a column of times."""
    if times := read_times(splits, recipe):
        experiment.board.later = score_later_posts(experiment, times)
