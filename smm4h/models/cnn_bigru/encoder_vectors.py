"""Static word vectors drawn from a Transformers encoder."""

import re

import numpy as np
from transformers import AutoModel, PreTrainedTokenizerBase

from smm4h.base.pretrained import load_weights
from smm4h.models.cnn_bigru.tokenization_cnn_bigru import WORD
from smm4h.models.encoders import read_config, read_tokenizer

_CONTRACTIONS = """i'm i've don't doesn't didn't can't couldn't won't wouldn't isn't wasn't aren't
haven't hasn't he's she's that's you're they're"""
# What the `pmi` cleaning style writes, and how an encoder knows it. That style drops apostrophes.
STAND_INS = {"url": "link", "user_mention": "user", "emo_pos": "happy", "emo_neg": "sad"} | {
    word.replace("'", ""): word for word in _CONTRACTIONS.split()
}


def draw_vectors(encoder: str, count: int, extra: list[str]) -> dict[str, np.ndarray]:
    """Return vectors for the encoder's first `count` whole words, the stand-ins and `extra`."""
    tokenizer = read_tokenizer(encoder)
    model = load_weights(AutoModel, encoder, new_head=True, config=read_config(encoder))
    table = model.get_input_embeddings().weight.detach().numpy()
    words = list(dict.fromkeys([*_whole_words(tokenizer)[:count], *STAND_INS, *extra]))
    pieces = _pieces(tokenizer, [STAND_INS.get(word, word) for word in words])
    return {word: table[ids].mean(axis=0) for word, ids in zip(words, pieces, strict=True) if ids}


def _whole_words(tokenizer: PreTrainedTokenizerBase) -> list[str]:
    """Return the words that are one piece, in the vocabulary's order, which is roughly commonest first."""
    tokens = tokenizer.convert_ids_to_tokens(list(range(tokenizer.vocab_size)))
    spellings = dict.fromkeys(tokenizer.convert_tokens_to_string([token]).strip().lower() for token in tokens)
    # BERT lists a thousand single characters of every script before its first word.
    words = [word for word in spellings if re.fullmatch(WORD, word) and (len(word) > 1 or word.isascii())]
    return [word for word, ids in zip(words, _pieces(tokenizer, words), strict=True) if len(ids) == 1]


def _pieces(tokenizer: PreTrainedTokenizerBase, words: list[str]) -> list[list[int]]:
    # The space makes byte-level vocabularies give a word's own piece, not the one that continues another word.
    rows = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    unknown = tokenizer.unk_token_id
    return [[] if unknown in ids else ids for ids in rows]
