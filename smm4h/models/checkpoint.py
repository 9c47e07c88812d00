"""A neural model and its tokenizer: from cleaned texts to logits, and to and from an ordinary checkpoint."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from smm4h.base.batching import batches_by_tokens
from smm4h.base.devices import best_device
from smm4h.base.errors import damaged
from smm4h.base.pretrained import load_weights, quiet_transformers
from smm4h.models.packing import packed
from smm4h.models.registry import register_models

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


def head_layers(model: PreTrainedModel) -> list[torch.nn.Linear]:
    """Return the linear layers of the classifier, of which the last gives the logits."""
    if not hasattr(model, "classifier"):
        return [part for part in model.modules() if isinstance(part, torch.nn.Linear)][-1:]
    return [part for part in model.classifier.modules() if isinstance(part, torch.nn.Linear)]


@dataclass
class Checkpoint:
    """The `Network` of every family that goes through the Trainer."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    max_length: int
    # The fast path and the tokenizer both change state as they work. One call already uses every core.
    _busy: threading.Lock = field(default_factory=threading.Lock)

    def logits(self, texts: Sequence[str]) -> tuple[np.ndarray, int]:
        """Return full-precision logits in the texts' order, and the number of texts that were cut short."""
        device = best_device()
        with self._busy, packed(self.model), torch.no_grad():
            self.model.to(device).eval()
            rows, truncated = tokenize(self.tokenizer, texts, self.max_length)
            logits = np.empty((len(rows), self.model.config.num_labels), dtype=np.float32)
            for batch in batches_by_tokens([len(row["input_ids"]) for row in rows], BATCH_TOKENS[device]):
                inputs = collate(self.tokenizer, [rows[index] for index in batch])
                answer = self.model(**{key: value.to(device) for key, value in inputs.items()})
                logits[batch] = answer.logits.float().cpu().numpy()
        return logits, truncated

    @torch.no_grad()
    def calibrate(self, scale: float, bias: Sequence[float]) -> None:
        """Make the model's own logits `scale * logits + bias`."""
        last = head_layers(self.model)[-1]
        last.weight.mul_(scale)
        last.bias.mul_(scale).add_(last.bias.new_tensor(bias))

    @quiet_transformers()
    def save(self, folder: Path) -> None:
        """Write the model and its tokenizer, so that both reload as they are."""
        self.tokenizer.model_max_length = self.max_length
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        # BERTweet's loader strips a count from each merge, and its saver writes none.
        if (codes := folder / "bpe.codes").exists():
            codes.write_text("".join(f"{' '.join(merge)} 1\n" for merge in self.tokenizer.bpe_ranks), encoding="utf-8")


def load(folder: Path, max_length: int | None = None) -> Checkpoint:
    """Read a saved model, running neither code nor pickles from its folder."""
    register_models()
    model = load_weights(AutoModelForSequenceClassification, str(folder), use_safetensors=True)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Transformers makes an empty vocabulary for one that it does not find.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder):
        raise damaged(f"The vocabulary in {folder}")
    return Checkpoint(model.eval(), tokenizer, max_length or tokenizer.model_max_length)
