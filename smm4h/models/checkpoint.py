"""A neural model and its tokenizer: from cleaned texts to logits, and to and from an ordinary checkpoint."""

import re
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
from smm4h.models.windows import HEAD_START, Windows

Row = dict[str, Any]
# A post's windows. Most have one.
Post = list[Row]
# No token is this long, and ordinary text has about four characters a token.
LONGEST_TOKEN, ORDINARY_TOKEN = 64, 8
# Slow tokenizers take quadratic time on one endless word.
ENDLESS_WORD = re.compile(r"(?<!\S)\S{1000,}")
# A CPU is fastest while a batch's activations fit in its cache.
BATCH_TOKENS = {"cpu": 1536, "cuda": 32768}


def tokenize(
    tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], max_length: int, windows: Windows | None = None
) -> tuple[list[Post], int]:
    """Return each text's windows of token ids, and the number of texts that were cut short."""

    def encode(batch: list[str], length: int) -> list[Row]:
        columns = tokenizer(batch, truncation=True, max_length=length) if batch else {}
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]

    def split(row: Row, windows: Windows) -> Post:
        first, *_, last = row["input_ids"]
        head = int(first in (tokenizer.cls_token_id, tokenizer.bos_token_id))
        tail = int(last in (tokenizer.sep_token_id, tokenizer.eos_token_id))
        columns = (windows.split(values, max_length, head, tail) for values in row.values())
        return [dict(zip(row, values, strict=True)) for values in zip(*columns, strict=True)]

    limit = max(max_length, windows.post_length if windows else 0)
    read = [text[: max(LONGEST_TOKEN * max_length, ORDINARY_TOKEN * limit)] for text in texts]
    cut = {index for index, text in enumerate(texts) if len(read[index]) < len(text)}
    if windows and not tokenizer.is_fast:
        read = [ENDLESS_WORD.sub(lambda word: " ".join(re.findall(".{1,1000}", word[0])), text) for text in read]
    rows = encode(read, limit + 1)
    long = [index for index, row in enumerate(rows) if len(row["input_ids"]) > limit]
    for index, row in zip(long, encode([read[index] for index in long], limit), strict=True):
        rows[index] = row
    posts = [split(row, windows) if windows and len(row["input_ids"]) > max_length else [row] for row in rows]
    return posts, len(cut.union(long))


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
    windows: Windows | None = None
    # The fast path and the tokenizer both change state as they work. One call already uses every core.
    _busy: threading.Lock = field(default_factory=threading.Lock)

    def logits(self, texts: Sequence[str]) -> tuple[np.ndarray, int]:
        """Return full-precision logits in the texts' order, and the number of texts that were cut short."""
        device = best_device()
        with self._busy, packed(self.model.to(device)):
            posts, truncated = tokenize(self.tokenizer, texts, self.max_length, self.windows)
            logits = self._window_logits(posts)
        return self.windows.pool(logits, posts) if self.windows else logits, truncated

    def training_windows(self, posts: Sequence[Post]) -> list[Row]:
        """Draw one window of each post by its weight in the post's answer, so that a step's memory is bounded."""
        long = [post for post in posts if len(post) > 1]
        found = self.windows.weights(self._window_logits(long), long, HEAD_START) if long and self.windows else []
        weights = iter(found)
        return [post[int(torch.tensor(next(weights) * 1.0).multinomial(1))] if post[1:] else post[0] for post in posts]

    @torch.no_grad()
    def _window_logits(self, posts: Sequence[Post]) -> np.ndarray:
        rows, device, training = [row for post in posts for row in post], self.model.device, self.model.training
        logits = np.empty((len(rows), self.model.config.num_labels), dtype=np.float32)
        self.model.eval()
        for batch in batches_by_tokens([len(row["input_ids"]) for row in rows], BATCH_TOKENS[device.type]):
            inputs = collate(self.tokenizer, [rows[index] for index in batch])
            answer = self.model(**{key: value.to(device) for key, value in inputs.items()})
            logits[batch] = answer.logits.float().cpu().numpy()
        self.model.train(training)
        return logits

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


def load(folder: Path, max_length: int | None = None, windows: Windows | None = None) -> Checkpoint:
    """Read a saved model, running neither code nor pickles from its folder."""
    register_models()
    model = load_weights(AutoModelForSequenceClassification, str(folder), use_safetensors=True)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Transformers makes an empty vocabulary for one that it does not find.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder):
        raise damaged(f"The vocabulary in {folder}")
    return Checkpoint(model.eval(), tokenizer, max_length or tokenizer.model_max_length, windows)
