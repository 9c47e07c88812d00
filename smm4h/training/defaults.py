"""The settings that a model trains with when nobody names any."""

import math
from typing import Any

from smm4h.models.backbones import CNN_BIGRU, LINEAR, Candidate, backbone
from smm4h.training.settings import Training

BATCH_SIZE = 16
# A small data set needs more passes than the usual three before a new head has learnt anything.
FEWEST_POSTS_SEEN = 6000
# By the encoder's greatest hidden size: narrow ones bear, and need, larger steps.
LEARNING_RATES = {512: 1.5e-4, 768: 4e-5, math.inf: 2e-5}


def _encoder_defaults(name: str, rows: int, wanted: Training) -> dict[str, Any]:
    from smm4h.models.encoders import length_limit, read_config

    width = read_config(name).hidden_size
    return {
        "num_train_epochs": min(10, max(3, math.ceil(FEWEST_POSTS_SEEN / rows))),
        "learning_rate": next(rate for widest, rate in LEARNING_RATES.items() if width <= widest),
        "max_length": length_limit(name, wanted.max_length),
        "layer_decay": 1.0,
        "patience": 0,
    }


def _cnn_bigru_defaults(rows: int, wanted: Training) -> dict[str, Any]:
    return {
        "num_train_epochs": 8,
        "learning_rate": 2e-3,
        "max_length": wanted.max_length or backbone(CNN_BIGRU).max_length,
        "layer_decay": 1.0,
        "patience": 2,
    }


def complete(wanted: Training, candidate: Candidate, rows: int) -> Training:
    """Fill in what the user left open, for a model and a number of training rows."""
    if candidate.name == LINEAR:
        return Training()
    own = _encoder_defaults(candidate.name, rows, wanted) if candidate.is_encoder else _cnn_bigru_defaults(rows, wanted)
    defaults = {"lr_scheduler_type": "linear", "warmup_steps": 0.1} | own
    return Training(**defaults | wanted.model_dump(exclude_none=True) | {"max_length": own["max_length"]})
