"""From cleaned texts to token rows, batches and logits."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from smm4h.models.kernels import best_device
from smm4h.models.packing import packed

Row = dict[str, Any]
# No token is this long, and slow tokenizers take quadratic time on one endless word.
CHARACTERS_PER_TOKEN = 64
# A CPU is fastest while a batch's activations fit in its cache.
BATCH_TOKENS = {"cpu": 1536, "cuda": 32768}


def tokenize(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], max_length: int) -> tuple[list[Row], int]:
    """Return a row of token ids for each text, and the number of texts that were cut short."""

    def encode(batch: list[str], length: int) -> list[Row]:
        columns = tokenizer(batch, truncation=True, max_length=length) if batch else {}
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]

    texts = [text[: CHARACTERS_PER_TOKEN * max_length] for text in texts]
    rows = encode(texts, max_length + 1)
    long = [index for index, row in enumerate(rows) if len(row["input_ids"]) > max_length]
    for index, row in zip(long, encode([texts[index] for index in long], max_length), strict=True):
        rows[index] = row
    return rows, len(long)


def collate(tokenizer: PreTrainedTokenizerBase, rows: Sequence[Row]) -> dict[str, torch.Tensor]:
    """Pad rows to the longest of them."""
    padded = tokenizer.pad(list(rows), padding_side="right")
    # Going through NumPy is several times faster than the tokenizer's own conversion.
    return {key: torch.from_numpy(np.array(values, dtype=np.int64)) for key, values in padded.items()}


def _batches(lengths: Sequence[int], tokens: int) -> Iterator[np.ndarray]:
    order = np.argsort(lengths, kind="stable")[::-1]
    while len(order):
        size = max(1, tokens // max(1, lengths[order[0]]))
        yield order[:size]
        order = order[size:]


def predict_logits(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], max_length: int
) -> tuple[np.ndarray, int]:
    """Return full-precision logits in the texts' order, and the number of texts that were cut short."""
    device = best_device()
    model.to(device).eval()
    rows, truncated = tokenize(tokenizer, texts, max_length)
    logits = np.empty((len(rows), model.config.num_labels), dtype=np.float32)
    with packed(model), torch.no_grad():
        for batch in _batches([len(row["input_ids"]) for row in rows], BATCH_TOKENS[device]):
            inputs = collate(tokenizer, [rows[index] for index in batch])
            logits[batch] = (
                model(**{key: value.to(device) for key, value in inputs.items()}).logits.float().cpu().numpy()
            )
    return logits, truncated
