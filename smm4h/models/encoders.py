"""Loading a pretrained encoder as a classifier, with the tokenizer that suits it."""

import json
from functools import lru_cache
from pickle import UnpicklingError

import torch
from safetensors import SafetensorError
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

from smm4h.errors import UserError
from smm4h.models.backbones import Candidate, backbone
from smm4h.models.heads.build import add_head
from smm4h.models.sources import locate
from smm4h.text.emojis import emoji_tokens

DROPOUTS = (
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "dropout",
    "attention_dropout",
    "seq_classif_dropout",
)


def read_config(name: str) -> PreTrainedConfig:
    """Return an encoder's configuration. One that names no type, as some BioBERTs do, is a BERT's."""
    folder = locate(name)
    try:
        typed = "model_type" in json.loads((folder / "config.json").read_bytes())
        return (
            AutoConfig.from_pretrained(folder, trust_remote_code=False) if typed else BertConfig.from_pretrained(folder)
        )
    except (OSError, ValueError) as error:
        raise UserError(f"Transformers cannot read config.json of the model {name!r}. Name a text encoder.") from error


def check_encoder(name: str) -> None:
    """Refuse a model that Transformers cannot make a text classifier of."""
    config = read_config(name)
    if type(config) not in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING or config.is_encoder_decoder:
        raise UserError(
            f"The model {name!r} is a {config.model_type}, which is no text encoder. Name a BERT or its kin."
        )


def first_position(config: PreTrainedConfig) -> int:
    """Return the position of a post's first token: RoBERTa and its kin count from after the padding id."""
    offset = config.model_type in ("roberta", "xlm-roberta", "camembert", "mpnet")
    return config.pad_token_id + 1 if offset else 0


def length_limit(name: str, wanted: int | None) -> int:
    """Return how many tokens of a post the encoder will read."""
    config = read_config(name)
    length = wanted or backbone(name).max_length
    return min(length, getattr(config, "max_position_embeddings", length) - first_position(config))


@lru_cache(maxsize=4)
def _tokenizer(name: str, revision: str, style: str) -> tuple[PreTrainedTokenizerBase, dict[int, list[int]]]:
    """Return a tokenizer in which each emoji name is one token, and the pieces that spell each new token."""
    lower_case = backbone(name).lower_case
    case = {} if lower_case is None else {"do_lower_case": lower_case}
    tokenizer = AutoTokenizer.from_pretrained(locate(name), config=read_config(name), trust_remote_code=False, **case)
    if getattr(tokenizer, "normalization", False):
        tokenizer.normalization = tokenizer.init_kwargs["normalization"] = False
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


def build_encoder(
    candidate: Candidate, revision: str, labels: list[str], style: str, dropout: float | None = None
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Return an encoder under a new head, in float32 whatever its checkpoint holds, and its tokenizer."""
    config = read_config(candidate.name)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}
    config.problem_type = "single_label_classification"
    if dropout is not None:
        config.update({key: dropout for key in DROPOUTS if hasattr(config, key)})
    stock = candidate.variant in (None, "default")
    folder = locate(candidate.name)
    try:
        model = (AutoModelForSequenceClassification if stock else AutoModel).from_pretrained(
            folder, config=config, dtype=torch.float32, ignore_mismatched_sizes=True, trust_remote_code=False
        )
        tokenizer, spellings = _tokenizer(candidate.name, revision, style)
    except (OSError, ValueError, SafetensorError, UnpicklingError) as error:
        raise UserError(
            f"The model {candidate.name!r} is damaged ({type(error).__name__}). Replace {folder}."
        ) from error
    _embed_new_tokens(model, spellings)
    return (model if stock else add_head(model, candidate.variant, labels)), tokenizer  # type: ignore[arg-type]
