"""The family of pretrained encoders and decoders: loading one as a classifier, with its tokenizer and settings."""

import json
import math
from functools import lru_cache

import torch
from transformers import (
    MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING,
    AddedToken,
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertConfig,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES as CAUSAL
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES as MASKED

from smm4h.base import pretrained
from smm4h.base.devices import best_device
from smm4h.base.errors import UserError, damaged
from smm4h.base.pretrained import load_weights, locate
from smm4h.base.task import Task
from smm4h.models.backbones import backbone
from smm4h.models.checkpoint import Checkpoint, head_layers, tokenize
from smm4h.models.checkpoint import load as load
from smm4h.models.families import Defaults, ModelSpec
from smm4h.models.heads.build import add_head
from smm4h.models.registry import register_models
from smm4h.models.windows import length_for
from smm4h.text.emojis import emoji_tokens

DROPOUTS = "hidden_dropout_prob attention_probs_dropout_prob dropout attention_dropout seq_classif_dropout"
NARROW, BASE_WIDTH, SHALLOW = 512, 768, 6
# By the encoder's greatest hidden size: narrow ones bear, and need, larger steps. Shallow ones get twice these.
LEARNING_RATES = {NARROW: 1.5e-4, BASE_WIDTH: 5e-5, math.inf: 2.5e-5}
# Frozen lower layers steady a large encoder, which then bears this rate.
FROZEN_LARGE_RATE = 4e-5
# The embeddings' learning rate as a share of the head's, however many layers lie between.
LOWEST_SHARE = 0.21
FREEZE, SKIP_EASY = 0.34, 0.1
LORA_RANK, LORA_RATE = 16, 5e-4


def read_config(name: str) -> PreTrainedConfig:
    """Return an encoder's configuration. One that names no type, as some BioBERTs do, is a BERT's."""
    register_models()
    folder = locate(name, weights=False)
    try:
        typed = "model_type" in json.loads((folder / "config.json").read_bytes())
        return (
            AutoConfig.from_pretrained(folder, trust_remote_code=False) if typed else BertConfig.from_pretrained(folder)
        )
    except (OSError, ValueError) as error:
        raise UserError(f"Transformers cannot read config.json of the model {name!r}. Name a text encoder.") from error


def _is_decoder(config: PreTrainedConfig) -> bool:
    """Whether a model is a language model that reads from left to right, and so answers at a post's last token."""
    return config.model_type in CAUSAL and config.model_type not in MASKED


def read_tokenizer(name: str, **options: bool) -> PreTrainedTokenizerBase:
    """Return an encoder's own tokenizer, without downloading its weights."""
    folder, config = locate(name, weights=False), read_config(name)
    try:
        return AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise damaged(f"The tokenizer of {name!r}") from error


def check(spec: ModelSpec) -> None:
    """Refuse a model that Transformers cannot make a text classifier of, or whose weights do not fit it."""
    config = read_config(spec.name)
    if type(config) not in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING or config.is_encoder_decoder:
        raise UserError(f"{spec.name!r} is a {config.model_type}, which is no text encoder. Name a BERT or its kin.")
    if _is_decoder(config) and spec.variant not in (None, "default"):
        raise UserError(f"{spec.name!r} is a decoder, and the head {spec.variant!r} is for encoders. Leave it out.")
    load_weights(AutoModel, spec.name, new_head=True, config=config)


def revision(spec: ModelSpec) -> str:
    """Return a value that changes whenever the encoder's files do."""
    return pretrained.revision(spec.name)


@lru_cache(maxsize=16)
def _token_counts(name: str, revision: str, texts: tuple[str, ...]) -> list[int]:
    return [len(post[0]["input_ids"]) for post in tokenize(read_tokenizer(name), texts, backbone(name).max_length)[0]]


def defaults(spec: ModelSpec, texts: tuple[str, ...], max_length: int | None) -> Defaults:
    """Return the settings that suit the encoder's width and depth, and a length that suits the posts."""
    config = read_config(spec.name)
    length = max_length or length_for(_token_counts(spec.name, revision(spec), texts), backbone(spec.name).max_length)
    # RoBERTa and its kin count positions from after the padding id.
    unused = config.pad_token_id + 1 if config.model_type in ("roberta", "xlm-roberta", "camembert", "mpnet") else 0
    rate = next(rate for widest, rate in LEARNING_RATES.items() if config.hidden_size <= widest)
    length = min(length, getattr(config, "max_position_embeddings", length) - unused)
    if _is_decoder(config):
        return Defaults(LORA_RATE, length, 16, (None, 10), lora_rank=LORA_RANK)
    # Skipping costs a wide encoder F1. A GPU reads the easy posts in about the time that it takes to find them.
    narrow = {"r_drop": 1, "skip_easy": SKIP_EASY * (best_device() != "cuda")}
    return Defaults(
        learning_rate=rate * (2 if config.num_hidden_layers <= SHALLOW else 1),
        max_length=length,
        batch_size=16,
        epochs=(None, 10),
        layer_decay=round(LOWEST_SHARE ** (1 / (config.num_hidden_layers + 1)), 2),
        frozen_rate=FROZEN_LARGE_RATE if config.hidden_size > BASE_WIDTH else None,
        alone={"freeze": FREEZE} | (narrow if config.hidden_size <= NARROW else {"fewest_epochs": 2}),
    )


@lru_cache(maxsize=4)
def _tokenizer(name: str, revision: str, style: str) -> tuple[PreTrainedTokenizerBase, dict[int, list[int]]]:
    """Return a tokenizer in which each emoji name is one token, and the pieces that spell each new token."""
    lower_case = backbone(name).lower_case
    case = {} if lower_case is None else {"do_lower_case": lower_case}
    tokenizer = read_tokenizer(name, **case)
    if getattr(tokenizer, "normalization", False):
        tokenizer.normalization = tokenizer.init_kwargs["normalization"] = False
    if _is_decoder(read_config(name)):
        # The head reads the last token that is not padding. An end mark is one for every post, an empty one too.
        tokenizer.add_eos_token = True
        if tokenizer.pad_token in (None, tokenizer.eos_token):
            tokenizer.add_special_tokens({"pad_token": "<|padding|>"})
            return tokenizer, {tokenizer.pad_token_id: [tokenizer.eos_token_id]}
        return tokenizer, {}
    # Every name is added, not only those in the training posts, which the vocabulary would otherwise give away.
    names = [token for token in emoji_tokens(style) if tokenizer.tokenize(token) != [token]]
    words = [" " + token.strip(":").replace("_", " ") for token in names]
    pieces = tokenizer(words, add_special_tokens=False)["input_ids"] if names else []
    known = len(tokenizer)
    tokenizer.add_tokens([AddedToken(token, lstrip=True, normalized=False) for token in names])
    spelled = zip(tokenizer.convert_tokens_to_ids(names), pieces, strict=True)
    return tokenizer, {new: old for new, old in spelled if new >= known}


@torch.no_grad()
def _embed_new_tokens(model: PreTrainedModel, spellings: dict[int, list[int]]) -> None:
    """Start each new token at the mean of its words' vectors, so that `:pill:` means something before training."""
    if max(spellings, default=0) >= model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(max(spellings) + 1, mean_resizing=False)
    table = model.get_input_embeddings().weight
    for token, pieces in spellings.items():
        table[token] = table[pieces].mean(0)


def build(spec: ModelSpec, task: Task, style: str, max_length: int, dropout: float | None = None) -> Checkpoint:
    """Return the encoder under a new head. A checkpoint keeps its own head only if that has the same labels."""
    config, labels = read_config(spec.name), dict(enumerate(task.labels))
    other_head = config.id2label != labels and any("Classification" in name for name in config.architectures or [])
    config.id2label, config.label2id = labels, {label: index for index, label in labels.items()}
    config.problem_type = task.problem_type
    config.update({key: dropout for key in DROPOUTS.split() if dropout is not None and hasattr(config, key)})
    stock = spec.variant in (None, "default")
    model = load_weights(AutoModelForSequenceClassification if stock else AutoModel, spec.name, True, config=config)
    for layer in head_layers(model) if stock and other_head else []:
        layer.reset_parameters()
    tokenizer, spellings = _tokenizer(spec.name, revision(spec), style)
    _embed_new_tokens(model, spellings)
    if _is_decoder(config):
        model.config.update({"pad_token_id": tokenizer.pad_token_id, "use_cache": False})
        # A decoder's last states are large, so a random head would start far from any answer.
        torch.nn.init.zeros_(head_layers(model)[-1].weight)
    return Checkpoint(model if stock else add_head(model, spec.variant, task), tokenizer, max_length)
