"""A new CNN-BiGRU and its tokenizer."""

import torch

from smm4h.models.cnn_bigru.configuration_cnn_bigru import CnnBigruConfig
from smm4h.models.cnn_bigru.modeling_cnn_bigru import CnnBigruForSequenceClassification
from smm4h.models.cnn_bigru.options import ABLATIONS, CnnBigruOptions
from smm4h.models.cnn_bigru.tokenization_cnn_bigru import PAD, UNKNOWN, CnnBigruTokenizer
from smm4h.models.cnn_bigru.vectors import check_vectors, load_vectors
from smm4h.models.registry import register_models

__all__ = ["build_cnn_bigru", "check_vectors"]


def build_cnn_bigru(
    labels: list[str], options: CnnBigruOptions, max_length: int
) -> tuple[CnnBigruForSequenceClassification, CnnBigruTokenizer]:
    """Return an untrained model with its word vectors, and a tokenizer that cuts posts at `max_length` words."""
    register_models()
    # Reading an encoder can draw random numbers, and a seed must give the same weights with or without the cache.
    with torch.random.fork_rng(devices=[]):
        words, vectors = load_vectors(options)
    tokenizer = CnnBigruTokenizer(words=[PAD, UNKNOWN, *words], model_max_length=max_length)
    config = CnnBigruConfig(
        vocab_size=tokenizer.vocab_size,
        id2label=dict(enumerate(labels)),
        label2id={label: index for index, label in enumerate(labels)},
        **options.model_dump(exclude={"ablation", "vectors", "vocabulary_size"}),
        **ABLATIONS[options.ablation]._asdict(),
    )
    model = CnnBigruForSequenceClassification(config)
    # Padding and unknown words keep the zero vector.
    model.word_vectors[-len(words) :] = torch.from_numpy(vectors)
    return model, tokenizer
