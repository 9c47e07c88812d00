"""From a model's name to a candidate: filling in what the user left open."""

import math
from typing import Any

from smm4h.base.processes import world
from smm4h.models.families import ModelSpec
from smm4h.training.settings import Training
from smm4h.training.trial import Candidate

# A small data set needs more passes than a large one before a new head has learnt anything.
FEWEST_EPOCHS, FEWEST_POSTS_SEEN = 3, 6000
POSTS_MEASURED = 2000
# Reddit's longest posts have about this many tokens.
POST_LENGTH = 10_000
# AdaBelief adds its epsilon under the square root, where Adam's value would drown small gradients.
EPSILONS = {"adamw": 1e-8, "adabelief": 1e-16}


def shared_evenly(batch_size: float) -> int:
    """Round a batch over all processes to a multiple of their number."""
    return max(1, round(batch_size / world().size)) * world().size


def make_candidate(
    model: ModelSpec, wanted: Training, texts: tuple[str, ...], extras: bool = False, **fields: Any
) -> Candidate:
    """Return a candidate for these training posts. `extras` gives it the defaults of a single training."""
    if not model.family.uses_trainer:
        return Candidate(model, "", Training(), 0, **fields)
    own = model.family.code.defaults(model, texts[:: 1 + len(texts) // POSTS_MEASURED], wanted.max_length)
    (fewest, most), alone = own.epochs, own.alone if extras else {}
    fewest = fewest or wanted.fewest_epochs or int(alone.get("fewest_epochs", FEWEST_EPOCHS))
    freeze = 0 if wanted.learning_rate else alone.get("freeze", 0)
    frozen = freeze if wanted.freeze is None else wanted.freeze
    defaults = {
        "num_train_epochs": max(fewest, min(most, math.ceil(FEWEST_POSTS_SEEN / len(texts)))),
        "learning_rate": own.frozen_rate if frozen and own.frozen_rate else own.learning_rate,
        "lr_scheduler_type": "linear",
        "warmup_steps": 0.1,
        "adam_epsilon": EPSILONS[wanted.optim],
        "post_length": POST_LENGTH,
        "patience": own.patience,
        "lora_rank": own.lora_rank,
        "r_drop": alone.get("r_drop"),
        # A rate that the user names is every layer's, and an epoch is every post's, as for the stock Trainer.
        "layer_decay": 1 if wanted.learning_rate else own.layer_decay,
        "freeze": freeze,
        "skip_easy": 0 if wanted.num_train_epochs or wanted.max_steps > 0 else alone.get("skip_easy", 0),
    }
    unset = {key: value for key, value in defaults.items() if getattr(wanted, key) is None}
    batch_size = (wanted.per_device_train_batch_size or 0) * world().size or shared_evenly(own.batch_size)
    training = wanted.but(**unset, max_length=own.max_length)
    return Candidate(model, model.family.code.revision(model), training, batch_size, **fields)
