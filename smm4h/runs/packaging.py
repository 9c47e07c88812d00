"""Writing a system as one model folder."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from smm4h.base.checksums import SEAL, fingerprint, is_sealed, seal
from smm4h.base.console import say
from smm4h.base.storage import atomic, link
from smm4h.base.task import Task
from smm4h.data.assembly import Splits
from smm4h.models.manifest import Manifest, Member
from smm4h.models.seen import save_seen
from smm4h.recipe.schema import Recipe
from smm4h.scoring.loading import Classifier
from smm4h.selection.operating_points import held_out_curves
from smm4h.selection.turns import ask_in_turn
from smm4h.training.corpus import Corpus
from smm4h.training.systems import Refit, System
from smm4h.training.trial import Candidate
from smm4h.training.trial_folder import TrialFolder

SCORED = "probabilities.npy"


class Part(NamedTuple):
    """A trial's model, and its share of a system's answer."""

    candidate: Candidate
    trial: TrialFolder
    weight: float

    def described(self, shared: Manifest) -> Manifest:
        """Return its manifest, given what those of a run's models share."""
        model, style = self.candidate.model, self.candidate.cleaning
        lengths = self.candidate.training.model_dump(include={"max_length", "post_length"})
        base_models = [model.public_name] if model.family.pretrained else []
        own = {"cleaning": style, "base_models": base_models, "mixed_precision": self.candidate.mixed_precision}
        return shared.but(kind=model.family.kind, **own, **lengths)

    def probabilities(self, texts: list[str], rows: np.ndarray, shared: Manifest) -> np.ndarray:
        """Score some of the posts, each once however often the ensemble is chosen again."""
        if (known := self.trial.probabilities(fingerprint(texts))) is not None:
            return known[rows]
        saved = self.trial.path / f"scored-{fingerprint([texts, (self.trial.weights / SEAL).read_text()])}"
        known = np.load(saved / SCORED) if is_sealed(saved) else np.full((len(texts), len(shared.labels)), np.nan)
        if new := rows[np.isnan(known[rows, 0])].tolist():
            say(f"Scoring {len(new):,} posts with {self.trial.path.name[:6]} {self.candidate.model}")
            model = Classifier(self.trial.weights, self.described(shared))
            known[new] = model.score_with_progress([texts[row] for row in new], "Scoring").probabilities
            with atomic(saved) as draft:
                draft.mkdir()
                np.save(draft / SCORED, known)
                seal(draft)
        return known[rows]


def answer_posts(system: System, parts: list[Part], texts: list[str], shared: Manifest) -> np.ndarray:
    """Return the probabilities that the model of these parts gives to posts."""
    decision = replace(system.decision, weights=tuple(part.weight for part in parts))
    return ask_in_turn(decision, lambda part, rows: parts[part].probabilities(texts, rows, shared), len(texts))


def parts_of(system: System, refit: Refit | None) -> list[Part]:
    """Return the models that ship: each member's own trials, or their refits."""
    folders = refit(system.members) if refit else [entry.folders for entry in system.members]
    members = zip(system.members, folders, system.decision.weights, strict=True)
    return [Part(entry.candidate, trial, weight / len(own)) for entry, own, weight in members for trial in own]


def shared_manifest(recipe: Recipe, task: Task, sample: bool) -> Manifest:
    """Return what the manifests of all a run's models share. Each then takes its own kind."""
    positive = task.labels[task.positive] if task.metric == "binary" else None
    about = {"layout": recipe.data.model_dump(exclude_defaults=True), "task": recipe.name, "sample": sample}
    about |= {"metric": task.metric, "positive": positive, "multi_label": task.multi_label}
    return Manifest.model_construct(None, labels=[*task.labels], **about)


def write_model(system: System, parts: list[Part], shared: Manifest, folder: Path) -> Manifest:
    """Write the weights, and return the manifest that is still to be saved beside them."""
    decision, first = system.decision, parts[0]
    calibration = {"scale": decision.scale, "bias": list(decision.bias)}
    folder.mkdir()
    if len(parts) == 1:
        # The last layer takes the thresholds too, so that plain Transformers gives our labels. The bias takes them out.
        network = first.candidate.model.family.code.load(first.trial.weights)
        if network.calibrate(decision.scale, np.add(decision.bias, decision.offsets).tolist()):
            calibration = {"bias": [-offset for offset in decision.offsets]}
        network.save(folder)
        manifest = first.described(shared)
    else:
        members = [Member(folder=f"members/{number}", weight=part.weight) for number, part in enumerate(parts, 1)]
        for member, part in zip(members, parts, strict=True):
            (folder / member.folder).mkdir(parents=True)
            for file in part.trial.weights.glob("[!.]*"):
                # Weights are large, and never edited in place.
                (link if file.suffix == ".safetensors" else shutil.copyfile)(file, folder / member.folder / file.name)
            part.described(shared).save(folder / member.folder)
        base_models = sorted({name for part in parts for name in part.described(shared).base_models})
        manifest = shared.but(kind="ensemble", members=members, base_models=base_models, doubt=decision.doubt)
    return manifest.but(offsets=list(decision.offsets), **calibration)


def with_held_out(
    manifest: Manifest, system: System, corpus: Corpus, splits: Splits, refit: bool, folder: Path
) -> Manifest:
    """Add what the held-out posts showed, and record beside the weights which posts those have learnt from."""
    rows, probabilities = corpus.held_rows(), np.full((len(corpus.texts), corpus.task.size), np.nan)
    probabilities[rows] = system.probabilities
    learnt = len(corpus.texts) if refit else len(splits.learnt)
    save_seen(folder, corpus.texts[:learnt], probabilities[:learnt])
    curves = held_out_curves(system.probabilities, corpus.classes[rows], corpus.groups[rows], corpus.task)
    scores = system.scores(corpus, len(splits.valid))
    return manifest.but(curves=curves, scores=scores, from_sheet="picked" in splits.train.context)
