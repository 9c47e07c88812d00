"""The one Trainer, which every neural model goes through."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from transformers import PrinterCallback, Trainer, TrainerState
from transformers.utils import SAFE_WEIGHTS_NAME

from smm4h.base.devices import best_device
from smm4h.base.errors import is_out_of_memory
from smm4h.base.processes import world
from smm4h.base.task import Task
from smm4h.models.checkpoint import Checkpoint
from smm4h.models.packing import packed
from smm4h.training.arguments import arguments_for
from smm4h.training.batches import EpochLoader, Examples, ShardedBatches, make_batch
from smm4h.training.callbacks import Checkpoints, Progress, Pruning, best_epoch, curve, last_checkpoint
from smm4h.training.freezing import trainable_part
from smm4h.training.optimizers import build_optimizer, only_used_embeddings
from smm4h.training.pruning import Bars, falls_short
from smm4h.training.scores import score_logits
from smm4h.training.trial import OUT_OF_MEMORY, Candidate

# About the most tokens in one forward and backward pass.
PASS_TOKENS = {"cpu": 4096, "mps": 4096, "cuda": 8192}
# Reading the loss makes the host wait for a GPU. A model that has diverged stays so, and is caught a little later.
STEPS_BETWEEN_CHECKS = 100


class TrainingFailed(Exception):
    """A training diverged or ran out of memory. Every process raises it at the same step."""


def summed_loss(task: Task, r_drop: float, outputs: Any, labels: torch.Tensor, num_items_in_batch: Any = None) -> Any:
    """Return the task's loss over the whole step's rows. A mean would be multiplied by accumulation and by processes.

    With R-Drop (Liang et al., 2021) a training batch holds each post twice, and pays for the two-way KL divergence
    between the answers that dropout gave it.
    """
    loss = task.loss(outputs.logits, labels.clamp(min=0))
    if r_drop and outputs.logits.requires_grad:
        first, second = (task.log_outcomes(outputs.logits) * (labels >= 0)).chunk(2)
        loss = loss + 2 * r_drop * ((first.exp() - second.exp()) * (first - second)).sum()
    return loss / (len(labels) if num_items_in_batch is None else num_items_in_batch / labels.shape[1])


class PostTrainer(Trainer):
    """The stock loop, with our batches and optimizers, and failures that all processes agree on."""

    def __init__(self, candidate: Candidate, parts: int, **stock: Any) -> None:
        super().__init__(**stock)
        self.training, self.batch_size, self.parts = candidate.training, candidate.batch_size, parts
        self.remove_callback(PrinterCallback)

    def get_train_dataloader(self) -> EpochLoader:
        examples, place = self.train_dataset, (world().rank, world().size, self.parts)
        batches = ShardedBatches(len(examples), self.batch_size, self.args.seed, *place, chances=examples.chances)
        collate = partial(self.data_collator, copies=2 if self.training.r_drop else 1)
        return EpochLoader(examples, batch_sampler=batches, collate_fn=collate)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        self.optimizer = build_optimizer(self.model, self.get_decay_parameter_names(self.model), self.training)
        return self.optimizer

    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, **counts: Any) -> Any:
        failure = ""
        try:
            result = super().compute_loss(model, inputs, return_outputs, **counts)
            loss = result[0] if return_outputs else result
            due = loss.is_cpu or (self.state.global_step + 1) % STEPS_BETWEEN_CHECKS == 0
            failure = "diverged" if due and not loss.isfinite() else ""
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            failure = OUT_OF_MEMORY
        # Agreed before the backward pass, in which the processes wait for one another.
        if failure := max(world().gather(failure)):
            raise TrainingFailed(failure)
        return result

    def evaluate(self, *arguments: Any, **options: Any) -> dict[str, float]:
        """Validate without drawing on the generator, so that looking at a model never changes how it trains."""
        with torch.random.fork_rng(devices=[]):
            return super().evaluate(*arguments, **options)

    def save_model(self, output_dir: str, _internal_call: bool = False) -> None:
        """Write the weights that change, and no more: the stock method also pickles the arguments."""
        if self.args.should_save:
            Path(output_dir).mkdir(parents=True, exist_ok=True)
            trained = ((name, value.detach()) for name, value in self.model.named_parameters() if value.requires_grad)
            weights = {name: value.to("cpu", copy=True).contiguous() for name, value in trained}
            save_file(weights, Path(output_dir) / SAFE_WEIGHTS_NAME)

    def floating_point_ops(self, inputs: Any) -> int:
        """Skip a count that walks every parameter at every step."""
        return 0


def parts_for(candidate: Candidate, train: Examples) -> list[int]:
    """Return the passes to split a batch into: what should fit in memory, then ever more. The gradient is the same."""
    posts = math.ceil(candidate.batch_size / world().size)
    tokens = posts * train.lengths().mean() * (2 if candidate.training.r_drop else 1)
    fewest = math.ceil(tokens / PASS_TOKENS[best_device()])
    return sorted({min(posts, fewest * 2**doubled) for doubled in range(posts.bit_length() + 1)})


def fit(
    network: Checkpoint,
    candidate: Candidate,
    task: Task,
    train: Examples,
    folder: Path,
    valid: Examples | None = None,
    bars: Bars | None = None,
    parts: int | None = None,
    title: str | None = None,
) -> TrainerState:
    """Train the model in place, resuming from a checkpoint in `folder` if there is one."""
    model, tokenizer, training = network.model, network.tokenizer, candidate.training
    parts = parts or parts_for(candidate, train)[0]

    def compute_metrics(prediction: Any) -> dict[str, float]:
        if not np.isfinite(prediction.predictions).all():
            raise TrainingFailed("diverged")
        return score_logits(prediction.predictions, task.likeliest(prediction.label_ids[:, : task.size]), task)

    patience = (training.patience or 0) if valid else 0
    progress = Progress(title or str(candidate.model))
    callbacks = [Checkpoints(folder, patience), progress, *([Pruning(bars)] if bars else [])]
    posts = train.posts + (valid.posts if valid else [])
    tokens = {token for post in posts for row in post for token in row["input_ids"]} | {tokenizer.pad_token_id}
    with trainable_part(model, training), only_used_embeddings(model, tokens), packed(model), progress.bar:
        resume = world().first(partial(last_checkpoint, folder))
        trainer = PostTrainer(
            candidate,
            parts,
            compute_loss_func=partial(summed_loss, task, candidate.training.r_drop or 0),
            model=model,
            args=arguments_for(model, training, candidate.batch_size, train.rows_read, folder, parts),
            train_dataset=train,
            eval_dataset=valid and valid.by_length(),
            data_collator=partial(make_batch, network),
            compute_metrics=compute_metrics,
            callbacks=callbacks,
        )
        # On a machine that cannot see the checkpoint a process would start afresh, so then all do.
        trainer.train(str(resume) if all(world().gather(bool(resume and resume.exists()))) else None)
        state = trainer.state
        if patience and state.is_world_process_zero and not falls_short(curve(state), bars or []):
            best = load_file(folder / f"checkpoint-{best_epoch(state)['step']}" / SAFE_WEIGHTS_NAME)
            model.load_state_dict(best, strict=False)
        trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    return state
