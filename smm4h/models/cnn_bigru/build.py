"""The CNN-BiGRU's family: a new model and its tokenizer, and the settings that suit it."""

import re

import torch

from smm4h.base.task import Task
from smm4h.models.checkpoint import Checkpoint
from smm4h.models.checkpoint import load as load
from smm4h.models.cnn_bigru.configuration_cnn_bigru import CnnBigruConfig
from smm4h.models.cnn_bigru.modeling_cnn_bigru import CnnBigruForSequenceClassification
from smm4h.models.cnn_bigru.options import ABLATIONS, CnnBigruOptions
from smm4h.models.cnn_bigru.tokenization_cnn_bigru import PAD, UNKNOWN, WORD, CnnBigruTokenizer
from smm4h.models.cnn_bigru.vectors import check_vectors, load_vectors, vectors_revision
from smm4h.models.families import Defaults, ModelSpec
from smm4h.models.registry import register_models
from smm4h.models.windows import length_for

MOST_WORDS = 512


def check(spec: ModelSpec) -> None:
    """Refuse word vectors that cannot be had."""
    check_vectors(CnnBigruOptions(**spec.options))


def revision(spec: ModelSpec) -> str:
    """Return a value that changes whenever the word vectors do."""
    return vectors_revision(CnnBigruOptions(**spec.options))


def defaults(spec: ModelSpec, texts: tuple[str, ...], max_length: int | None) -> Defaults:
    """Return the settings that suit the model's size, and a length that suits the posts."""
    length = max_length or length_for([len(re.findall(WORD, text)) for text in texts], MOST_WORDS)
    rate = min(1e-2, 0.4 / spec.options["hidden_size"])
    return Defaults(rate, length, 32, epochs=(6, 20), patience=3, alone={"r_drop": 1})


def build(spec: ModelSpec, task: Task, style: str, max_length: int, dropout: float | None = None) -> Checkpoint:
    """Return an untrained model."""
    chosen = {key: value for key, value in {"ablation": spec.variant, "dropout": dropout}.items() if value is not None}
    options = CnnBigruOptions.model_validate(spec.options | chosen)
    model, tokenizer = build_cnn_bigru(list(task.labels), options, max_length)
    model.config.problem_type = task.problem_type
    return Checkpoint(model, tokenizer, max_length)


def build_cnn_bigru(
    labels: list[str], options: CnnBigruOptions, max_length: int
) -> tuple[CnnBigruForSequenceClassification, CnnBigruTokenizer]:
    """Return an untrained model with its word vectors, and a tokenizer that cuts posts at `max_length` words."""
    register_models()
    # Reading an encoder can draw random numbers, and a seed must give the same weights with or without the cache.
    with torch.random.fork_rng(devices=[]):
        words, vectors = load_vectors(options)
    tokenizer = CnnBigruTokenizer(words=[PAD, UNKNOWN, *words], marks_in_words=True, model_max_length=max_length)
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
