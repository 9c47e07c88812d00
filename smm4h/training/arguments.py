"""From our settings to the Trainer's arguments."""

import math
from dataclasses import fields
from pathlib import Path

import torch
from transformers import PreTrainedModel, TrainingArguments

from smm4h.base.devices import best_device, fastest_precision
from smm4h.base.processes import world
from smm4h.training.settings import Training

# Settings that the Trainer has too, but that we apply.
TAKEN_OVER = {"optim", "bf16", "fp16", "label_smoothing_factor"}


class Arguments(TrainingArguments):
    """Several GPUs are used by several processes, never by `DataParallel` within one."""

    @property
    def n_gpu(self) -> int:
        return min(1, super().n_gpu)


def _precision(model: PreTrainedModel, training: Training) -> dict[str, bool]:
    if training.bf16 is not None or training.fp16:
        return {"bf16": bool(training.bf16), "fp16": bool(training.fp16 and not training.bf16)}
    fastest = fastest_precision(best_device(), model.config.get_text_config().hidden_size)
    return {"bf16": fastest == torch.bfloat16, "fp16": fastest == torch.float16 and training.fp16 is None}


def arguments_for(
    model: PreTrainedModel, training: Training, batch_size: int, rows: int, folder: Path, parts: int = 1
) -> Arguments:
    """Return the arguments for `rows` rows an epoch, in batches that each process passes in `parts`."""
    steps = training.max_steps
    if steps <= 0:
        per_epoch = math.ceil(math.ceil(rows / batch_size) / training.gradient_accumulation_steps)
        steps = min(math.ceil(per_epoch * (training.num_train_epochs or 1)), training.step_limit or math.inf)  # type: ignore[assignment]
    stock = training.model_dump(include={field.name for field in fields(TrainingArguments)} - TAKEN_OVER)
    stock["gradient_accumulation_steps"] *= parts
    return Arguments(
        **stock | {"max_steps": steps, "per_device_train_batch_size": math.ceil(batch_size / world().size)},
        **_precision(model, training),
        output_dir=str(folder),
        run_name=folder.name,
        use_cpu=best_device() == "cpu",
        save_strategy="no",
        disable_tqdm=True,
        remove_unused_columns=False,
        label_names=["labels"],
        dataloader_pin_memory=False,
        ddp_find_unused_parameters=False,
        # It would wait for the device at every step.
        logging_nan_inf_filter=False,
    )
