"""`summary.json`, and the last words of a run."""

import os
import platform
import shlex
from importlib.metadata import version
from pathlib import Path
from typing import Any

from smm4h import __version__
from smm4h.base.checksums import fingerprint
from smm4h.base.console import print_result, say
from smm4h.base.errors import UserError
from smm4h.data.assembly import Splits
from smm4h.hub.settings import Push
from smm4h.hub.transfer import push
from smm4h.recipe.schema import Recipe
from smm4h.training.leaderboard import Leaderboard
from smm4h.training.systems import System

PACKAGES = ("torch", "transformers", "accelerate", "datasets", "evaluate", "hyperopt", "ekphrasis", "emoji", "numpy")
SAMPLE_NOTICE = "This run uses the bundled model-written sample. Its scores say nothing about real posts."


def identity(recipe: Recipe, board: Leaderboard, more: Any) -> str:
    """Return a name that differs between results that must not replace one another."""
    return fingerprint([recipe.model_dump(mode="json", exclude={"push"}), board.corpus.key(), more])


def without_paths(value: Any) -> Any:
    """Return JSON values with each local path cut to its last part. A Hub id is no path."""
    if isinstance(value, dict):
        return {key: without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(without_paths, value))
    if not isinstance(value, str):
        return value
    if "," in value and not os.path.lexists(value):
        return ",".join(map(without_paths, value.split(",")))
    local = Path(value).is_absolute() or value.startswith(("~/", "./", "../")) or os.path.lexists(value.split(":")[0])
    return (Path(value).name or value) if local else value


def summarise(recipe: Recipe, splits: Splits, board: Leaderboard, system: System, name: str) -> dict[str, Any]:
    """Return what the summaries of a run and of a single training share."""
    sizes = {split: len(getattr(splits, split) or []) for split in ("train", "valid", "test", "unlabelled")}
    results = [entry.result for entry in system.members]
    long = {"training rows read in windows": max(result.windowed for result in results)}
    long["training rows truncated"] = max(result.truncated for result in results)
    weights = zip(system.members, system.decision.weights, strict=True)
    members = [{"trial": entry.key, "model": str(entry.candidate.model), "weight": weight} for entry, weight in weights]
    return {
        "id": name,
        "recipe": recipe.name,
        "labels": splits.labels,
        "positive": splits.positive,
        "metric": board.corpus.task.metric,
        "multi_label": board.corpus.task.multi_label,
        "folds": board.corpus.fold_count,
        **system.scores(board.corpus, len(splits.valid)),
        **({"later": board.later} if board.later else {}),
        "data": sizes | {"audit": splits.audit | long, "notes": splits.notes},
        "ensemble": {"method": system.rule.method, "members": members},
        "trials": {entry.key: without_paths(entry.candidate.describe()) for entry in system.members},
        "settings": without_paths(recipe.model_dump(mode="json")),
        "versions": {"smm4h": __version__, "python": platform.python_version()} | {p: version(p) for p in PACKAGES},
        "seconds": sum(entry.result.seconds for entry in board.entries.values()),
    }


def conclude(summary: dict[str, Any], model: Path, settings: Push, report: Path | None = None) -> None:
    """Print the headline figures and where things are, then push the model if the settings ask."""
    expected = {key: f"{100 * value:.1f}" for key, value in summary["estimate"].items()}
    later, in_folds = summary.get("later"), summary.get("folds", 1) > 1
    lines = [
        *([f"Held-out F1     {100 * summary['held_out']['f1']:.1f}"] if report and "held_out" in summary else []),
        f"Validation F1   {100 * summary['validation']['f1']:.1f}" + ", from models that never saw the post" * in_folds,
        f"Expected F1     {expected['f1']} on new posts (95% interval {expected['low']} to {expected['high']})",
        *(
            [f"Later F1        {100 * later['f1']:.1f} on {later['posts']:,} posts from {later['from']} on"]
            if later
            else []
        ),
        *([f"Test F1         {100 * summary['test']['f1']:.1f}"] if "test" in summary else []),
        f"Model           {model}",
        *([f"Report          {report}"] if report else []),
        *([SAMPLE_NOTICE] if summary.get("sample") else []),
    ]
    print_result("\n".join(["", *lines]))
    if settings.repo_id:
        try:
            say(f"Pushed to {push(model, settings.repo_id, private=settings.private)}")
        except UserError as error:
            retry = shlex.join(["smm4h", "push", str(model), settings.repo_id])
            raise UserError(f"{error}\nThe model is saved. To try again: {retry}") from error
