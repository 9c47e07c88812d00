"""`summary.json`, and the last words of a run."""

import platform
import shlex
from importlib.metadata import version
from pathlib import Path
from typing import Any

from smm4h import __version__
from smm4h.console import say
from smm4h.data.splits import Splits
from smm4h.errors import UserError
from smm4h.hub.transfer import push
from smm4h.recipe_schema import Recipe
from smm4h.runs.packaging import Decision
from smm4h.storage import FORMAT_VERSION, fingerprint
from smm4h.training.ledger import Ledger

PACKAGES = ("torch", "transformers", "accelerate", "datasets", "evaluate", "hyperopt", "ekphrasis", "emoji", "numpy")
SAMPLE_NOTICE = "This run uses the bundled model-written sample. Its scores say nothing about real posts."


def identity(ledger: Ledger, more: Any) -> str:
    """Return a name that differs between results that must not replace one another."""
    return fingerprint([ledger.recipe.model_dump(mode="json", exclude={"push"}), ledger.corpus.key, more])


def summarise(ledger: Ledger, splits: Splits, decision: Decision, name: str) -> dict[str, Any]:
    """Return what the summaries of a run and of a single training share."""
    sizes = {split: len(getattr(splits, split) or []) for split in ("train", "valid", "test", "unlabelled")}
    truncated = max(ledger.results[key].truncated for key in decision.weights)
    members = [
        {"trial": key, "model": ledger.trials[key].model, "weight": weight} for key, weight in decision.weights.items()
    ]
    return {
        "format_version": FORMAT_VERSION,
        "id": name,
        "recipe": ledger.recipe.name,
        "labels": splits.labels,
        "positive": splits.positive,
        "metric": ledger.corpus.metric.kind,
        **decision.scores,
        "data": sizes | {"audit": splits.audit | {"training rows truncated": truncated}, "notes": splits.notes},
        "ensemble": {"method": decision.rule.method, "members": members},
        "trials": {key: ledger.trials[key].describe() for key in decision.weights},
        "settings": ledger.recipe.model_dump(mode="json"),
        "versions": {"smm4h": __version__, "python": platform.python_version()} | {p: version(p) for p in PACKAGES},
        "seconds": sum(result.seconds for result in ledger.results.values()),
    }


def conclude(summary: dict[str, Any], model: Path, recipe: Recipe, report: Path | None = None) -> None:
    """Print the headline figures and where things are, then push the model if the recipe asks."""
    expected = {key: f"{100 * value:.1f}" for key, value in summary["estimate"].items()}
    lines = [
        f"Validation F1   {100 * summary['validation']['f1']:.1f}",
        f"Expected F1     {expected['f1']} on new posts (95% interval {expected['low']} to {expected['high']})",
        *([f"Test F1         {100 * summary['test']['f1']:.1f}"] if "test" in summary else []),
        f"Model           {model}",
        *([f"Report          {report}"] if report else []),
        *([SAMPLE_NOTICE] if summary.get("sample") else []),
    ]
    print("", *lines, sep="\n", flush=True)
    if recipe.push.repo_id:
        try:
            say(f"Pushed to {push(model, recipe.push.repo_id, private=recipe.push.private)}")
        except UserError as error:
            retry = shlex.join(["smm4h", "push", str(model), recipe.push.repo_id])
            raise UserError(f"{error}\nThe model is saved. To try again: {retry}") from error
