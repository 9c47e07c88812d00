"""Running one trial. The same function serves one process, launched processes and Ray workers."""

import gc
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax
from transformers import PreTrainedModel, PreTrainedTokenizerBase, set_seed

from smm4h.models.backbones import LINEAR
from smm4h.models.checkpoints import quiet_transformers, save_checkpoint
from smm4h.models.cnn_bigru.build import build_cnn_bigru
from smm4h.models.cnn_bigru.options import CnnBigruOptions
from smm4h.models.encoders import build_encoder
from smm4h.models.inference import Row, predict_logits, tokenize
from smm4h.models.linear import LinearModel
from smm4h.ranks import world
from smm4h.storage import atomic, seal
from smm4h.training.batches import Examples
from smm4h.training.callbacks import best_epoch, curve
from smm4h.training.corpus import Corpus, cleaned
from smm4h.training.rungs import Bars, falls_short
from smm4h.training.scores import score_logits
from smm4h.training.store import TrialFolder
from smm4h.training.trainer import TrainingFailed, fit, is_out_of_memory
from smm4h.training.trial import OUT_OF_MEMORY, Result, Trial


@dataclass(frozen=True)
class Job:
    """A trial, with all that a process needs to run it."""

    trial: Trial
    corpus: Corpus
    folder: TrialFolder
    bars: Bars | None = None
    # Further posts to score once training is over, by the name to save their probabilities under.
    also_score: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Trained:
    """A model fresh from training."""

    logits: Callable[[Sequence[str]], np.ndarray]
    save: Callable[[Path], None]
    result: Result


@lru_cache(maxsize=8)
def _tokenized(tokenizer: PreTrainedTokenizerBase, texts: tuple[str, ...], max_length: int) -> tuple[list[Row], int]:
    return tokenize(tokenizer, texts, max_length)


def build_model(trial: Trial, labels: list[str]) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Return a trial's model, seeded and untrained, and its tokenizer."""
    quiet_transformers()
    training = trial.training
    assert training.max_length
    set_seed(training.seed)
    if trial.candidate.is_encoder:
        model, tokenizer = build_encoder(trial.candidate, trial.revision, labels, trial.cleaning, training.dropout)
    else:
        model, tokenizer = build_cnn_bigru(labels, CnnBigruOptions(**trial.options), training.max_length)
    tokenizer.model_max_length = training.max_length
    return model, tokenizer


def _train_linear(job: Job) -> Trained:
    texts, classes, weights, _ = job.corpus.training_rows(job.trial)
    model = LinearModel.fit(texts, np.eye(len(weights))[classes], weights)
    return Trained(model.logits, model.save, Result("finished", rows=len(texts)))


def _train_neural(job: Job) -> Trained:
    trial, corpus, training = job.trial, job.corpus, job.trial.training
    assert training.max_length and training.num_train_epochs
    model, tokenizer = build_model(trial, corpus.labels)
    texts, classes, weights, original = corpus.training_rows(trial)
    if trial.same_steps:
        training = training.model_copy(update={"num_train_epochs": training.num_train_epochs * original / len(texts)})
    smoothing = training.label_smoothing_factor
    targets = (np.eye(len(weights)) * (1 - smoothing) + smoothing / len(weights)) * weights[:, None]
    rows, truncated = _tokenized(tokenizer, tuple(texts), training.max_length)
    valid_rows, _ = _tokenized(tokenizer, cleaned(corpus.valid_texts, trial.cleaning), training.max_length)
    train, valid = Examples(rows, targets[classes]), Examples(valid_rows, targets[corpus.valid_classes])
    watch = {"valid": valid, "metric": corpus.metric, "bars": job.bars, "title": trial.model}
    state = fit(model, tokenizer, train, training, trial.batch_size, job.folder.path, **watch)  # type: ignore[arg-type]
    result = Result("finished", {}, curve(state) if job.bars else [], len(rows), state.global_step, truncated=truncated)
    if falls_short(result.curve, job.bars or []):
        result = replace(result, status="stopped", reason="stopped early, behind the earlier trials")
    else:
        result = replace(result, epochs=best_epoch(state)["epoch"] if training.patience else state.epoch)
    length = tokenizer.model_max_length
    return Trained(
        lambda texts: predict_logits(model, tokenizer, texts, length)[0],
        partial(save_checkpoint, model, tokenizer),
        result,
    )


def _judge(job: Job, trained: Trained) -> tuple[Result, dict[str, np.ndarray]]:
    """Score the model as it will predict, in full precision, and save it."""
    posts = {"valid": job.corpus.valid_texts} | job.also_score
    logits = {name: trained.logits(cleaned(texts, job.trial.cleaning)).astype(float) for name, texts in posts.items()}
    if not np.isfinite(logits["valid"]).all():
        raise TrainingFailed("diverged")
    result = replace(trained.result, scores=score_logits(logits["valid"], job.corpus.valid_classes, job.corpus.metric))
    if len(set(logits["valid"].argmax(1))) == 1 < len(set(job.corpus.valid_classes)):
        result = replace(result, status="collapsed", reason="collapsed to one class")
    if not job.trial.scout_rows:
        with atomic(job.folder.weights) as draft:
            draft.mkdir()
            trained.save(draft)
            seal(draft)
    return result, {name: softmax(values, axis=1) for name, values in logits.items()}


def _attempt(job: Job) -> tuple[Result, dict[str, np.ndarray]]:
    try:
        trained = _train_linear(job) if job.trial.candidate.name == LINEAR else _train_neural(job)
        return _judge(job, trained) if trained.result.finished and world().rank == 0 else (trained.result, {})
    except TrainingFailed as failure:
        return Result("failed", reason=str(failure)), {}
    except (RuntimeError, MemoryError) as error:
        # Launched processes cannot agree on a failure inside the backward pass, where the others are waiting.
        if not is_out_of_memory(error) or world().size > 1:
            raise
        return Result("failed", reason=OUT_OF_MEMORY), {}


def run_job(job: Job) -> Result:
    """Train a trial and fill its folder. A trial that fails is a result, not an error."""
    start = time.monotonic()
    result, probabilities = _attempt(job)
    result = replace(result, seconds=time.monotonic() - start)
    if world().rank == 0:
        job.folder.finish(job.trial, result, probabilities)
    # The Trainer, its model and its optimizer refer to one another, and would outlive many trials.
    gc.collect()
    torch.cuda.empty_cache()
    return result
