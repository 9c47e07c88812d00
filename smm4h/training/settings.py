"""The settings of one training. Those that the Trainer knows have its names and meanings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from smm4h.base.settings import Names, Section, setting

# Marks a setting that stays out of a trial's hash: it cannot change a result, or others already reflect it.
UNHASHED = {"json_schema_extra": {"unhashed": True}}


def _optimizer(name: object) -> object:
    """Accept the Trainer's names for AdamW, and Adam, which it is without weight decay."""
    name = str(name).lower()
    return "adamw" if name in ("adam", "adamw_torch", "adamw_torch_fused") else name


Optimizer = Annotated[Literal["adamw", "adabelief"], BeforeValidator(_optimizer)]
Schedule = Literal["linear", "cosine", "polynomial", "constant", "constant_with_warmup", "inverse_sqrt"]


class Training(Section):
    """One training. What is unset gets a [default that suits the model and the data](recipes.md#training-defaults)."""

    num_train_epochs: float | None = setting(None, "Passes over the training posts", gt=0)
    max_steps: int = setting(-1, "If above zero, the number of steps, whatever the epochs")
    per_device_train_batch_size: int | None = setting(None, "Posts in each process's batch", gt=0, **UNHASHED)
    per_device_eval_batch_size: int = setting(32, "The same, for validation during training", gt=0, **UNHASHED)
    gradient_accumulation_steps: int = setting(1, "Batches in a step", gt=0)
    learning_rate: float | None = setting(None, "The head's peak rate, and every layer's if you set it", gt=0)
    lr_scheduler_type: Schedule | None = setting(None, "The schedule, by the Trainer's name. Unset: `linear`")
    warmup_steps: float | None = setting(None, "Steps, or below 1 their share. Unset: 0.1", ge=0)
    optim: Optimizer = setting("adamw", "`adamw` or `adabelief`")
    weight_decay: float = setting(0.0, "It skips the embeddings of tokens that are in no labelled post", ge=0)
    adam_beta1: float = setting(0.9, "The first moment's decay", ge=0, lt=1)
    adam_beta2: float = setting(0.999, "The second moment's decay", ge=0, lt=1)
    adam_epsilon: float | None = setting(None, "Unset: 1e-8 for AdamW, 1e-16 for AdaBelief", gt=0)
    max_grad_norm: float = setting(1.0, "Where gradients are clipped. 0 turns that off", ge=0)
    label_smoothing_factor: float = setting(0.0, "The share of a target that is spread over all classes", ge=0, lt=1)
    seed: int = setting(1, "Seeds the head, dropout and the order of batches", ge=0, lt=2**31)
    bf16: bool | None = setting(None, "bfloat16 autocast, in scoring too. Unset: where the hardware has it")
    fp16: bool | None = setting(None, "float16 autocast. Unset, with `bf16`: on a GPU that has no bfloat16")
    report_to: Names = setting([], "Trackers. TensorBoard's logs go to `runs/` in each trial's folder", **UNHASHED)
    logging_steps: int = setting(50, "Steps between a tracker's entries", gt=0, **UNHASHED)

    max_length: int | None = setting(
        None, "Tokens read at once, within the model's limit. Unset: by posts", ge=4, le=8192
    )
    post_length: int | None = setting(None, "Tokens read in all, in windows. Unset: 10,000. 0: one window", ge=0)
    fewest_epochs: int | None = setting(
        None, "The least that an encoder's default number of epochs may be", gt=0, **UNHASHED
    )
    step_limit: int | None = setting(None, "The most steps. Unlike `max_steps`, it never lengthens a training", gt=0)
    dropout: float | None = setting(None, "Replaces the model's own rate", ge=0, lt=1)
    layer_decay: float | None = setting(None, "Each layer's learning rate, as a share of the one above", gt=0, le=1)
    r_drop: float | None = setting(None, "The weight of R-Drop, which passes each post twice", ge=0)
    freeze: float | None = setting(
        None, "The share of an encoder's layers, from below, [that stay](recipes.md#doing-less)", ge=0, lt=1
    )
    lora_rank: int | None = setting(None, "Train LoRA adapters of this rank. 0: off. Unset: 16 for a decoder", ge=0)
    skip_easy: float | None = setting(
        None, "[Mostly skip](recipes.md#doing-less) posts on which a linear model errs by less", ge=0, lt=1
    )
    patience: int | None = setting(None, "Epochs with no lower loss before stopping at the best. 0: off", ge=0)

    def but(self, **changes: Any) -> "Training":
        """Return a copy with other values, checked."""
        return Training(**self.model_dump(include=set(Training.model_fields)) | changes)

    def hashed(self) -> dict[str, object]:
        """Return the settings that can change a result."""
        return {key: getattr(self, key) for key, field in Training.model_fields.items() if not field.json_schema_extra}
