"""Running one trial. The same function serves one process, launched processes and Ray workers."""

import gc
import time
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from transformers import set_seed

from smm4h.base.checksums import fingerprint, seal
from smm4h.base.errors import is_out_of_memory
from smm4h.base.pretrained import quiet_transformers
from smm4h.base.processes import world
from smm4h.base.randomness import own_randomness
from smm4h.base.storage import atomic, remove
from smm4h.base.task import Task
from smm4h.models.checkpoint import Checkpoint, tokenize
from smm4h.models.families import Network
from smm4h.models.windows import Windows
from smm4h.training.batches import Examples
from smm4h.training.callbacks import best_epoch, curve
from smm4h.training.corpus import Corpus, cleaned
from smm4h.training.pruning import Bars, falls_short
from smm4h.training.scores import score_logits
from smm4h.training.trainer import TrainingFailed, fit
from smm4h.training.trial import OUT_OF_MEMORY, Candidate, Result, Trial
from smm4h.training.trial_folder import HELD_OUT, TrialFolder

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


def build(candidate: Candidate, task: Task) -> Checkpoint:
    """Return a candidate's model for the Trainer, seeded and untrained."""
    model, training = candidate.model, candidate.training
    set_seed(training.seed)
    network = model.family.code.build(model, task, candidate.cleaning, training.max_length, training.dropout)
    return replace(network, windows=Windows(training.post_length, task) if training.post_length else None)


def _train(job: Job) -> tuple[Network, Result]:
    candidate, task = job.trial.candidate, job.corpus.task
    texts, targets, original = job.corpus.training_rows(job.trial)
    if not candidate.model.family.uses_trainer:
        return candidate.model.family.code.fit(texts, targets), Result("finished", rows=len(texts))
    if candidate.same_steps and (epochs := candidate.training.num_train_epochs):
        candidate = candidate.with_training(num_train_epochs=epochs * original / len(texts))
    network = build(candidate, task)
    held_texts, held_classes = job.corpus.held_out(job.trial.fold, candidate.cleaning)
    (posts, truncated), (held_posts, _) = (
        _tokenized(network.tokenizer, each, network.max_length, network.windows) for each in (texts, held_texts)
    )
    train, valid = Examples(posts, targets), Examples(held_posts, task.targets(held_classes))
    state = fit(network, candidate, task, train, job.folder.path, valid, job.bars)
    result = Result("finished", {}, curve(state) if job.bars else [], len(posts), state.global_step)
    result = replace(result, windowed=sum(len(post) > 1 for post in posts), truncated=truncated)
    if falls_short(result.curve, job.bars or []):
        return network, replace(result, status="stopped", reason="stopped early, behind the earlier trials")
    return network, replace(result, epochs=best_epoch(state)["epoch"] if candidate.training.patience else state.epoch)


def _train_and_score(job: Job) -> tuple[Result, dict[str, np.ndarray]]:
    """Train, then score the model as it will predict, in full precision, and save it."""
    network, result = _train(job)
    if not result.finished or world().rank:
        return result, {}
    candidate, task = job.trial.candidate, job.corpus.task
    texts, classes = job.corpus.held_out(job.trial.fold, candidate.cleaning)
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


def run_job(job: Job) -> Result:
    """Train a trial and fill its folder. A trial that fails is a result, not an error."""
    start = time.monotonic()
    try:
        with own_randomness(), quiet_transformers():
            result, probabilities = _train_and_score(job)
    except TrainingFailed as failure:
        result, probabilities = Result("failed", reason=str(failure)), {}
    except (RuntimeError, MemoryError) as error:
        # Launched processes cannot agree on a failure inside the backward pass, where the others are waiting.
        if not is_out_of_memory(error) or world().size > 1:
            raise
        result, probabilities = Result("failed", reason=OUT_OF_MEMORY), {}
    result = replace(result, seconds=time.monotonic() - start)
    if world().rank == 0:
        job.folder.finish(job.trial, result, probabilities)
    # The Trainer, its model and its optimizer refer to one another, and would outlive many trials.
    gc.collect()
    torch.cuda.empty_cache()
    return result
