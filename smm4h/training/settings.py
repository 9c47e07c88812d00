"""The settings of one training. Those that the Trainer knows have its names and meanings."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _optimizer(name: object) -> object:
    """Accept the Trainer's names for AdamW, and Adam, which it is without weight decay."""
    name = str(name).lower()
    return "adamw" if name in ("adam", "adamw_torch", "adamw_torch_fused") else name


def listed(value: object) -> object:
    """Let one name, or several with commas between them, stand for a list."""
    return [] if value in (None, "none") else value.split(",") if isinstance(value, str) else value


Optimizer = Annotated[Literal["adamw", "adabelief"], BeforeValidator(_optimizer)]
Names = Annotated[list[str], BeforeValidator(listed)]
Schedule = Literal["linear", "cosine", "polynomial", "constant", "constant_with_warmup", "inverse_sqrt"]


class Section(BaseModel):
    """A part of a recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Training(Section):
    """What is left as None gets a default that suits the model and the data."""

    num_train_epochs: float | None = Field(default=None, gt=0)
    max_steps: int = -1
    per_device_train_batch_size: int | None = Field(default=None, gt=0)
    per_device_eval_batch_size: int = Field(default=32, gt=0)
    gradient_accumulation_steps: int = Field(default=1, gt=0)
    learning_rate: float | None = Field(default=None, gt=0)
    lr_scheduler_type: Schedule | None = None
    warmup_steps: float | None = Field(default=None, ge=0)
    optim: Optimizer = "adamw"
    weight_decay: float = Field(default=0.0, ge=0)
    adam_beta1: float = Field(default=0.9, ge=0, lt=1)
    adam_beta2: float = Field(default=0.999, ge=0, lt=1)
    adam_epsilon: float | None = Field(default=None, gt=0)
    max_grad_norm: float = Field(default=1.0, ge=0)
    label_smoothing_factor: float = Field(default=0.0, ge=0, lt=1)
    seed: int = Field(default=1, ge=0, lt=2**31)
    bf16: bool | None = None
    report_to: Names = []
    logging_steps: int = Field(default=50, gt=0)

    max_length: int | None = Field(default=None, ge=4, le=8192)
    fewest_epochs: int = Field(default=3, gt=0)
    step_limit: int | None = Field(default=None, gt=0)
    dropout: float | None = Field(default=None, ge=0, lt=1)
    layer_decay: float | None = Field(default=None, gt=0, le=1)
    r_drop: float | None = Field(default=None, ge=0)
    patience: int | None = Field(default=None, ge=0)
