"""The settings that a model trains with when nobody names any."""

import math
from typing import Any

from smm4h.models.backbones import CNN_BIGRU, LINEAR, Candidate, backbone
from smm4h.models.cnn_bigru.options import CnnBigruOptions
from smm4h.training.settings import Training

# A small data set needs more passes than a large one before a new head has learnt anything.
FEWEST_POSTS_SEEN = 6000
NARROW = 512
# By the encoder's greatest hidden size: narrow ones bear, and need, larger steps. Shallow ones get twice these.
LEARNING_RATES = {NARROW: 1.5e-4, 768: 5e-5, math.inf: 2.5e-5}
SHALLOW = 6
# The embeddings' learning rate as a share of the head's, however many layers lie between.
LOWEST_SHARE = 0.21
# AdaBelief adds its epsilon under the square root, where Adam's value would drown small gradients.
EPSILONS = {"adamw": 1e-8, "adabelief": 1e-16}


def default_batch_size(candidate: Candidate) -> int:
    """Return the posts in a batch, over all processes."""
    return 16 if candidate.is_encoder else 32


def default_cleaning(candidate: Candidate) -> str:
    """Return the style that a model was pretrained on. An encoder with no fillers of its own gets raw text."""
    style = backbone(candidate.name).style
    return "none" if style == "plain" and candidate.is_encoder else style


def extras(candidate: Candidate, training: Training) -> dict[str, Any]:
    """Return the settings that add work, which a single training can afford: R-Drop, for the small models."""
    from smm4h.models.encoders import read_config

    small = read_config(candidate.name).hidden_size <= NARROW if candidate.is_encoder else candidate.name == CNN_BIGRU
    return {"r_drop": 1} if small and training.r_drop is None else {}


def _epochs(rows: int, fewest: int, most: int) -> int:
    return max(fewest, min(most, math.ceil(FEWEST_POSTS_SEEN / rows)))


def _encoder_defaults(name: str, rows: int, wanted: Training) -> dict[str, Any]:
    from smm4h.models.encoders import length_limit, read_config

    config = read_config(name)
    rate = next(rate for widest, rate in LEARNING_RATES.items() if config.hidden_size <= widest)
    return {
        "num_train_epochs": _epochs(rows, wanted.fewest_epochs, 10),
        "learning_rate": rate * (2 if config.num_hidden_layers <= SHALLOW else 1),
        # A rate that the user names is every layer's, as it is for the stock Trainer.
        "layer_decay": 1 if wanted.learning_rate else round(LOWEST_SHARE ** (1 / (config.num_hidden_layers + 1)), 2),
        "max_length": length_limit(name, wanted.max_length),
        "patience": 0,
    }


def _cnn_bigru_defaults(options: CnnBigruOptions, rows: int, wanted: Training) -> dict[str, Any]:
    return {
        "num_train_epochs": _epochs(rows, 6, 20),
        "learning_rate": min(1e-2, 0.4 / options.hidden_size),
        "layer_decay": 1,
        "max_length": wanted.max_length or backbone(CNN_BIGRU).max_length,
        "patience": 3,
    }


def complete(wanted: Training, candidate: Candidate, rows: int, options: CnnBigruOptions | None = None) -> Training:
    """Fill in what the user left open, for a model and a number of training rows."""
    if candidate.name == LINEAR:
        return Training()
    own = _cnn_bigru_defaults(options, rows, wanted) if options else _encoder_defaults(candidate.name, rows, wanted)
    defaults = {"lr_scheduler_type": "linear", "warmup_steps": 0.1, "adam_epsilon": EPSILONS[wanted.optim]} | own
    return Training.model_validate(defaults | wanted.model_dump(exclude_none=True) | {"max_length": own["max_length"]})
