"""Running one trial. The same function serves one process, launched processes and Ray workers."""

import gc
import time
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from transformers import set_seed

from smm4h.base.checksums import fingerprint, seal
from smm4h.base.console import say
from smm4h.base.errors import is_out_of_memory
from smm4h.base.pretrained import quiet_transformers
from smm4h.base.processes import world
from smm4h.base.randomness import own_randomness
from smm4h.base.storage import atomic, remove
from smm4h.base.task import Task
from smm4h.models.checkpoint import Checkpoint, Post, tokenize
from smm4h.models.families import Network
from smm4h.training.batches import Examples
from smm4h.training.callbacks import best_epoch, curve
from smm4h.training.corpus import Corpus, cleaned
from smm4h.training.easy_posts import chances_of_reading
from smm4h.training.freezing import frozen_output
from smm4h.training.pretraining import start_from
from smm4h.training.pruning import Bars, falls_short
from smm4h.training.pseudo_labels import Teacher, with_pseudo_labels
from smm4h.training.scores import score_logits
from smm4h.training.trainer import TrainingFailed, fit, parts_for
from smm4h.training.trial import OUT_OF_MEMORY, Candidate, Result, Trial
from smm4h.training.trial_folder import HELD_OUT, TrialFolder

FOLD_SEEDS = 1000
_tokenized = lru_cache(maxsize=8)(tokenize)


@dataclass(frozen=True)
class Job:
    """A trial, with all that a process needs to run it."""

    trial: Trial
    corpus: Corpus
    folder: TrialFolder
    bars: Bars | None = None
    # Further posts to score once training is over. Their probabilities are saved under their fingerprint.
    also_score: tuple[str, ...] = ()
    # What the candidate's adaptation needs: its teachers, or the folder of its pretrained encoder.
    teachers: tuple[Teacher, ...] = ()
    pretrained: Path | None = None

    def held_out(self) -> tuple[tuple[str, ...], np.ndarray]:
        """Return the cleaned posts that it scores. With no fold, a few show whether its model is sound."""
        texts, classes = self.corpus.held_out(self.trial.fold, self.trial.candidate.cleaning)
        return (texts[:32], classes[:32]) if self.trial.fold is None else (texts, classes)


def build(candidate: Candidate, task: Task) -> Checkpoint:
    """Return a candidate's model for the Trainer, seeded and untrained."""
    model, training = candidate.model, candidate.training
    set_seed(training.seed)
    network = model.family.code.build(model, task, candidate.cleaning, training.max_length, training.dropout)
    return replace(network, windows=candidate.windows(task), mixed_precision=candidate.mixed_precision)


def _posts(network: Checkpoint, texts: tuple[str, ...]) -> tuple[list[Post], int]:
    return _tokenized(network.tokenizer, texts, network.max_length, network.windows)


def _start(job: Job, candidate: Candidate, texts: tuple[str, ...], outcomes: np.ndarray) -> Checkpoint:
    """Return the model that a training starts from, with what its frozen layers give for the corpus and `texts`."""
    network = build(candidate, job.corpus.task)
    network.calibrate(1.0, job.corpus.task.starting_bias(outcomes))
    if job.pretrained:
        start_from(job.pretrained, network)
    if candidate.training.freeze:
        own = cleaned(job.corpus.texts, candidate.cleaning)
        sets = own, tuple(sorted(set(texts).difference(own))), cleaned(job.also_score, candidate.cleaning)
        rows = [[row for post in _posts(network, each)[0] for row in post] for each in sets]
        name = candidate.model.name, candidate.revision, candidate.cleaning, candidate.mixed_precision, job.pretrained
        network.frozen = frozen_output(network, candidate.training, name, rows)
    return network


def _fit(job: Job, candidate: Candidate, texts: tuple[str, ...], outcomes: np.ndarray) -> tuple[Checkpoint, Result]:
    """Train. If memory runs out, go on from the last checkpoint with each batch in more parts."""
    task, network = job.corpus.task, _start(job, candidate, texts, outcomes)
    (posts, truncated), (held_texts, held_classes) = _posts(network, texts), job.held_out()
    train = Examples(posts, outcomes, chances_of_reading(texts, outcomes, task, candidate.training))
    valid = Examples(_posts(network, held_texts)[0], task.outcomes(task.targets(held_classes)))
    for parts in (choices := parts_for(candidate, train)):
        try:
            state = fit(network, candidate, task, train, job.folder.path, valid, job.bars, parts)
            break
        except (TrainingFailed, RuntimeError, MemoryError) as error:
            if parts == choices[-1] or _reason(error) != OUT_OF_MEMORY:
                raise
        say(f"  {candidate.model} {OUT_OF_MEMORY}, so each batch is now passed in smaller parts.")
        del network
        _free_memory()
        network = _start(job, candidate, texts, outcomes)
    result = Result("finished", {}, curve(state) if job.bars else [], len(posts), state.global_step)
    result = replace(result, windowed=sum(len(post) > 1 for post in posts), truncated=truncated)
    if falls_short(result.curve, job.bars or []):
        return network, replace(result, status="stopped", reason="stopped early, behind the earlier trials")
    return network, replace(result, epochs=best_epoch(state)["epoch"] if candidate.training.patience else state.epoch)


def _train(job: Job) -> tuple[Network, Result]:
    candidate, task = job.trial.candidate, job.corpus.task
    texts, outcomes, original = job.corpus.training_rows(job.trial)
    if not candidate.model.family.uses_trainer:
        return candidate.model.family.code.fit(texts, outcomes, task), Result("finished", rows=len(texts))
    epochs = candidate.training.num_train_epochs
    if candidate.adaptation and job.teachers:
        unlabelled, epochs = job.corpus.unlabelled, candidate.adaptation.epochs
        texts, outcomes = with_pseudo_labels(texts, outcomes, unlabelled, candidate.cleaning, job.teachers, task)
    elif candidate.same_steps and epochs:
        epochs *= original / len(texts)
    # The folds' models are an ensemble, which gains from their differing.
    seed = (candidate.training.seed + FOLD_SEEDS * (job.trial.fold or 0)) % 2**31
    return _fit(job, candidate.with_training(num_train_epochs=epochs, seed=seed), texts, outcomes)


def _train_and_score(job: Job) -> tuple[Result, dict[str, np.ndarray]]:
    """Train, then score the model as it will predict, and save it."""
    network, result = _train(job)
    if not result.finished or world().rank:
        return result, {}
    candidate, task, (texts, classes) = job.trial.candidate, job.corpus.task, job.held_out()
    logits = {HELD_OUT: network.logits(texts)[0]}
    if not np.isfinite(logits[HELD_OUT]).all():
        raise TrainingFailed("diverged")
    if job.also_score:
        logits[fingerprint(job.also_score)] = network.logits(cleaned(job.also_score, candidate.cleaning))[0]
    if not candidate.scout_rows:
        remove(job.folder.weights)
        with atomic(job.folder.weights) as draft:
            network.save(draft)
            seal(draft)
    result = replace(result, scores=score_logits(logits[HELD_OUT], classes, task))
    return result, {name: task.probabilities(values) for name, values in logits.items()}


def _reason(error: Exception) -> str | None:
    """Return why a trial failed, if every process knows that it has."""
    if isinstance(error, TrainingFailed):
        return str(error)
    # Launched processes cannot agree on a failure inside the backward pass, where the others are waiting.
    return OUT_OF_MEMORY if is_out_of_memory(error) and world().size == 1 else None


def _free_memory() -> None:
    # The Trainer, its model and its optimizer refer to one another, and would outlive many trials.
    gc.collect()
    torch.cuda.empty_cache()


def run_job(job: Job) -> Result:
    """Train a trial and fill its folder. A trial that fails is a result, not an error."""
    start = time.monotonic()
    try:
        with own_randomness(), quiet_transformers():
            result, probabilities = _train_and_score(job)
    except (TrainingFailed, RuntimeError, MemoryError) as error:
        if not (reason := _reason(error)):
            raise
        result, probabilities = Result("failed", reason=reason), {}
    result = replace(result, seconds=time.monotonic() - start)
    if world().rank == 0:
        job.folder.finish(job.trial, result, probabilities)
    if job.trial.candidate.model.family.uses_trainer:
        _free_memory()
    return result
