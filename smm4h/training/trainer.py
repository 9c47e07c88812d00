"""The one Trainer, which every neural model goes through."""

import math
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from transformers import PreTrainedModel, PrinterCallback, Trainer, TrainerState, TrainingArguments
from transformers.utils import SAFE_WEIGHTS_NAME

from smm4h.base.devices import best_device, has_bf16
from smm4h.base.errors import is_out_of_memory
from smm4h.base.processes import world
from smm4h.base.task import Task
from smm4h.models.checkpoint import Checkpoint
from smm4h.models.packing import packed
from smm4h.training.batches import EpochLoader, Examples, ShardedBatches, make_batch
from smm4h.training.callbacks import Checkpoints, Progress, Pruning, best_epoch, curve, last_checkpoint
from smm4h.training.optimizers import build_optimizer, only_used_embeddings
from smm4h.training.pruning import Bars, falls_short
from smm4h.training.scores import score_logits
from smm4h.training.trial import OUT_OF_MEMORY, Candidate

# On a CPU, narrower products gain less from bfloat16 than converting to it costs.
NARROWEST_FOR_BF16 = 256
# About the most tokens in one forward and backward pass.
PASS_TOKENS = {"cpu": 4096, "cuda": 8192}
# Settings that the Trainer has too, but that are applied here.
TAKEN_OVER = {"optim", "bf16", "label_smoothing_factor"}


class TrainingFailed(Exception):
    """A training diverged or ran out of memory. Every process raises it at the same step."""


def summed_loss(task: Task, r_drop: float, outputs: Any, labels: torch.Tensor, num_items_in_batch: Any = None) -> Any:
    """Return the task's loss over the whole step's rows. A mean would be multiplied by accumulation and by processes.

    With R-Drop (Liang et al., 2021) a training batch holds each post twice, and pays for the two-way KL divergence
    between the answers that dropout gave it.
    """
    loss = task.loss(outputs.logits, labels.clamp(min=0))
    if r_drop and outputs.logits.requires_grad:
        first, second = (task.log_probabilities(outputs.logits) * (labels >= 0)).chunk(2)
        loss = loss + 2 * r_drop * ((first.exp() - second.exp()) * (first - second)).sum()
    return loss / (len(labels) if num_items_in_batch is None else num_items_in_batch / labels.shape[1])


class Arguments(TrainingArguments):
    """Several GPUs are used by several processes, never by `DataParallel` within one."""

    @property
    def n_gpu(self) -> int:
        return min(1, super().n_gpu)


class PostTrainer(Trainer):
    """The stock loop, with our batches and optimizers, and failures that all processes agree on."""

    def __init__(self, candidate: Candidate, parts: int, **stock: Any) -> None:
        super().__init__(**stock)
        self.training, self.batch_size, self.parts = candidate.training, candidate.batch_size, parts
        self.remove_callback(PrinterCallback)

    def get_train_dataloader(self) -> EpochLoader:
        examples, place = self.train_dataset, (world().rank, world().size, self.parts)
        batches = ShardedBatches(len(examples), self.batch_size, self.args.seed, *place)
        collate = partial(self.data_collator, copies=2 if self.training.r_drop else 1)
        return EpochLoader(examples, batch_sampler=batches, collate_fn=collate)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        self.optimizer = build_optimizer(self.model, self.get_decay_parameter_names(self.model), self.training)
        return self.optimizer

    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, **counts: Any) -> Any:
        failure = ""
        try:
            result = super().compute_loss(model, inputs, return_outputs, **counts)
            failure = "" if (result[0] if return_outputs else result).isfinite() else "diverged"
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
        """Write a checkpoint's weights alone: the stock method also pickles the arguments."""
        if self.args.should_save:
            Path(output_dir).mkdir(parents=True, exist_ok=True)
            weights = {name: value.to("cpu", copy=True).contiguous() for name, value in self.model.state_dict().items()}
            save_file(weights, Path(output_dir) / SAFE_WEIGHTS_NAME)

    def floating_point_ops(self, inputs: Any) -> int:
        """Skip a count that walks every parameter at every step."""
        return 0


def _parts(candidate: Candidate, train: Examples) -> int:
    """Return how many passes a batch is split into, so that long posts fit in memory. The gradient is the same."""
    posts = math.ceil(candidate.batch_size / world().size)
    tokens = posts * train.lengths().mean() * (2 if candidate.training.r_drop else 1)
    return min(posts, math.ceil(tokens / PASS_TOKENS[best_device()]))


def _arguments(model: PreTrainedModel, candidate: Candidate, rows: int, parts: int, folder: Path) -> Arguments:
    device, training, batch_size = best_device(), candidate.training, candidate.batch_size
    pays = device == "cuda" or model.config.get_text_config().hidden_size >= NARROWEST_FOR_BF16
    bf16 = pays and has_bf16(device) if training.bf16 is None else training.bf16
    steps = training.max_steps
    if steps <= 0:
        per_epoch = math.ceil(math.ceil(rows / batch_size) / training.gradient_accumulation_steps)
        steps = min(math.ceil(per_epoch * (training.num_train_epochs or 1)), training.step_limit or math.inf)  # type: ignore[assignment]
    stock = training.model_dump(include={field.name for field in fields(TrainingArguments)} - TAKEN_OVER)
    stock["gradient_accumulation_steps"] *= parts
    return Arguments(
        **stock | {"max_steps": steps, "per_device_train_batch_size": math.ceil(batch_size / world().size)},
        output_dir=str(folder),
        run_name=folder.name,
        bf16=bf16,
        use_cpu=device == "cpu",
        save_strategy="no",
        disable_tqdm=True,
        remove_unused_columns=False,
        label_names=["labels"],
        dataloader_pin_memory=False,
        ddp_find_unused_parameters=False,
    )


def fit(
    network: Checkpoint,
    candidate: Candidate,
    task: Task,
    train: Examples,
    folder: Path,
    valid: Examples | None = None,
    bars: Bars | None = None,
) -> TrainerState:
    """Train the model in place, resuming from a checkpoint in `folder` if there is one."""
    model, tokenizer, parts = network.model, network.tokenizer, _parts(candidate, train)

    def compute_metrics(prediction: Any) -> dict[str, float]:
        if not np.isfinite(prediction.predictions).all():
            raise TrainingFailed("diverged")
        return score_logits(prediction.predictions, task.decide(prediction.label_ids), task)

    patience = (candidate.training.patience or 0) if valid else 0
    progress = Progress(str(candidate.model))
    callbacks = [Checkpoints(folder, patience), progress, *([Pruning(bars)] if bars else [])]
    posts = train.posts + (valid.posts if valid else [])
    tokens = {token for post in posts for row in post for token in row["input_ids"]}
    with only_used_embeddings(model, tokens | {tokenizer.pad_token_id}), packed(model), progress.bar:
        resume = world().first(partial(last_checkpoint, folder))
        trainer = PostTrainer(
            candidate,
            parts,
            compute_loss_func=partial(summed_loss, task, candidate.training.r_drop or 0),
            model=model,
            args=_arguments(model, candidate, len(train), parts, folder),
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
            model.load_state_dict(load_file(folder / f"checkpoint-{best_epoch(state)['step']}" / SAFE_WEIGHTS_NAME))
        trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    return state
