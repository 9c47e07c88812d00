"""Writing chosen trials as one model folder."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smm4h.console import say
from smm4h.models.backbones import LINEAR
from smm4h.models.linear import LinearModel
from smm4h.recipe_schema import Recipe
from smm4h.scoring.evaluate import score_with_progress
from smm4h.scoring.loading import Classifier
from smm4h.scoring.manifest import Manifest, Member
from smm4h.selection.calibration import Calibration
from smm4h.selection.ensemble import Rule, choose
from smm4h.selection.estimate import Estimate, estimate
from smm4h.storage import SEAL, atomic, fingerprint, is_sealed, seal
from smm4h.training.ledger import Ledger
from smm4h.training.trial import Trial


@dataclass(frozen=True)
class Decision:
    """The trials that a rule chose, and how well that choice does."""

    rule: Rule
    weights: dict[str, float]
    calibration: Calibration
    proven: bool
    probabilities: np.ndarray
    validation: dict[str, float]
    estimate: Estimate

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """The scores as summaries and model cards hold them."""
        expected = {name: getattr(self.estimate, name) for name in ("f1", "low", "high")}
        return {"validation": self.validation, "estimate": expected}


def rule_for(recipe: Recipe, method: str) -> Rule:
    """Return the recipe's rule with a method. The power set is the best as it stands, so by default it is left so."""
    settings = recipe.ensemble
    calibrate = recipe.extras and method != "power-set" if settings.calibrate is None else settings.calibrate
    return Rule(method, settings.pool_size, calibrate, calibrate and settings.threshold)


def decide(ledger: Ledger, pool: list[str], rule: Rule) -> Decision:
    """Choose from the pool. The estimate repeats the choice over all contenders, so as to count that of the pool."""
    classes, metric = ledger.corpus.valid_classes, ledger.corpus.metric
    each = ledger.probabilities(pool)
    choice = choose(each, classes, metric, rule)
    weights = {key: float(weight) for key, weight in zip(pool, choice.weights, strict=True) if weight}
    probabilities = choice.apply(each)
    expected = estimate(ledger.probabilities(ledger.contenders()), classes, metric, rule)
    validation = metric.scores(probabilities.argmax(1), classes)
    return Decision(rule, weights, choice.calibration, choice.proven, probabilities, validation, expected)


def _share(source: str, target: str) -> None:
    """Link weights, which are large and never edited in place, where the file system can. Copy the rest."""
    try:
        (os.link if source.endswith(".safetensors") else shutil.copy)(source, target)
    except OSError:
        shutil.copy(source, target)


def _task(ledger: Ledger, sample: bool = False) -> Manifest:
    """Return what the manifests of all a run's models share."""
    labels, metric = ledger.corpus.labels, ledger.corpus.metric
    return Manifest(
        kind="ensemble",
        labels=labels,
        metric=metric.kind,
        positive=labels[metric.positive] if metric.kind == "binary" else None,
        layout=ledger.recipe.data.model_dump(exclude_defaults=True),
        task=ledger.recipe.name,
        sample=sample,
    )


def _described(task: Manifest, trial: Trial) -> Manifest:
    own = {"cleaning": trial.cleaning, "max_length": trial.training.max_length}
    base_models = [trial.candidate.public_name] if trial.candidate.is_encoder else []
    kind = "linear" if trial.model == LINEAR else "transformers"
    return task.model_copy(update=own | {"kind": kind, "base_models": base_models})


def trial_probabilities(ledger: Ledger, key: str, texts: list[str]) -> np.ndarray:
    """Score posts with a trial's weights, once however often the ensemble is chosen again."""
    folder, trial = ledger.folder_of(key), ledger.trials[key]
    saved = folder.path / f"scored-{fingerprint([texts, (folder.weights / SEAL).read_text()])}"
    if not is_sealed(saved):
        say(f"Scoring {len(texts):,} posts with {key[:6]} {trial.model}")
        scored = score_with_progress(Classifier(folder.weights, _described(_task(ledger), trial)), texts, trial.model)
        with atomic(saved) as draft:
            draft.mkdir()
            np.save(draft / "probabilities.npy", scored.probabilities)
            seal(draft)
    return np.load(saved / "probabilities.npy")


def _write_calibrated(trial: Trial, source: Path, calibration: Calibration, folder: Path) -> None:
    folder.mkdir()
    if trial.model == LINEAR:
        linear = LinearModel.load(source)
        linear.calibrate(calibration.scale, calibration.bias)
        linear.save(folder)
        return
    from smm4h.models.checkpoints import fold_calibration, load_checkpoint, save_checkpoint

    model, tokenizer = load_checkpoint(source)
    fold_calibration(model, calibration.scale, calibration.bias)
    save_checkpoint(model, tokenizer, folder)


def write_model(ledger: Ledger, decision: Decision, members: list[str], sample: bool, folder: Path) -> Manifest:
    """Write the decision's model with the weights of `members`: its own trials, or their refits."""
    task = _task(ledger, sample)
    parts = {key: _described(task, ledger.trials[key]) for key in members}
    if len(members) == 1:
        _write_calibrated(ledger.trials[members[0]], ledger.folder_of(members[0]).weights, decision.calibration, folder)
        manifest = parts[members[0]]
    else:
        manifest = task.model_copy(deep=True)
        for number, (key, weight) in enumerate(zip(members, decision.weights.values(), strict=True), 1):
            manifest.members.append(Member(folder=f"members/{number}", weight=weight))
            target = folder / manifest.members[-1].folder
            shutil.copytree(ledger.folder_of(key).weights, target, ignore=lambda *_: [SEAL], copy_function=_share)
            parts[key].save(target)
        manifest.base_models = sorted({name for part in parts.values() for name in part.base_models})
        manifest.scale, manifest.bias = decision.calibration.scale, list(decision.calibration.bias)
    manifest.scores, manifest.confusion = decision.scores, decision.estimate.confusion.tolist()
    manifest.save(folder)
    return manifest
