"""A neural model and its tokenizer: from cleaned texts to logits, and to and from an ordinary checkpoint."""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from smm4h.base.batching import batches_by_tokens
from smm4h.base.devices import best_device, fastest_precision, has_bf16, send
from smm4h.base.errors import damaged
from smm4h.base.pretrained import load_weights, quiet_transformers
from smm4h.base.task import Scale
from smm4h.models.kernels import lay_out
from smm4h.models.packing import Known, can_pack, packed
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
BATCH_TOKENS = {"cpu": 1536, "mps": 8192, "cuda": 32768}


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


def _precision(model: PreTrainedModel) -> torch.dtype:
    return fastest_precision(best_device(), model.config.get_text_config().hidden_size)


@dataclass(frozen=True)
class FrozenOutput:
    """What an encoder's lowest `layers` give for rows of token ids, kept so that they are run only once."""

    layers: int
    states: Mapping[tuple[int, ...], torch.Tensor]

    # The states are float16, which bfloat16's autocast refuses to join.
    @torch.autocast("cpu", enabled=False)
    def of(self, rows: Sequence[Row]) -> tuple[torch.Tensor | None, int]:
        """Return a batch's states and the layers that they stand for, which are none unless all are known."""
        keys = [tuple(row["input_ids"]) for row in rows]
        known = all(key in self.states for key in keys)
        return (torch.cat([self.states[key] for key in keys]), self.layers) if known else (None, 0)


@dataclass
class Checkpoint:
    """The `Network` of every family that goes through the Trainer."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    max_length: int
    windows: Windows | None = None
    # Whether it scores in the device's fastest precision.
    mixed_precision: bool = False
    frozen: FrozenOutput | None = None
    # The fast path and the tokenizer both change state as they work. One call already uses every core.
    _busy: threading.Lock = field(default_factory=threading.Lock)

    def logits(self, texts: Sequence[str]) -> tuple[np.ndarray, int]:
        """Return logits in the texts' order, and the number of texts that were cut short."""
        with self.scoring():
            posts, truncated = tokenize(self.tokenizer, texts, self.max_length, self.windows)
            logits = self._window_logits(posts)
        return self.windows.pool(logits, posts) if self.windows else logits, truncated

    @contextmanager
    def scoring(self) -> Iterator[None]:
        """Within this block the model is this thread's, on the best device and the fast path."""
        device, precision = best_device(), _precision(self.model) if self.mixed_precision else torch.float32
        mixed = nullcontext() if precision == torch.float32 else torch.autocast(device, precision)
        with self._busy, packed(self.model.to(device)), mixed:
            yield
            # An ensemble's members take turns on a GPU that cannot hold them all.
            if device == "cuda" and 2 * torch.cuda.memory_allocated() > torch.cuda.mem_get_info()[1]:
                self.model.cpu()

    def inputs(self, rows: Sequence[Row]) -> dict[str, Any]:
        """Return what the model takes on the fast path. It is sent to the device without waiting for that."""
        inputs: dict[str, Any] = collate(self.tokenizer, rows)
        if not can_pack(self.model):
            return {key: send(value, self.model.device) for key, value in inputs.items()}
        known = Known(np.array([len(row["input_ids"]) for row in rows]), *self.frozen.of(rows) if self.frozen else ())
        return {"input_ids": send(inputs["input_ids"], self.model.device), "known": known}

    def training_windows(self, posts: Sequence[Post]) -> list[Row]:
        """Draw one window of each post by its weight in the post's answer, so that a step's memory is bounded."""
        long = [post for post in posts if len(post) > 1]
        found = self.windows.weights(self._window_logits(long), long, HEAD_START) if long and self.windows else []
        weights = (torch.tensor(each.mean(1)) for each in found)
        return [post[int(next(weights).multinomial(1))] if post[1:] else post[0] for post in posts]

    def batches(self, rows: Sequence[Row]) -> Iterator[list[int]]:
        """Yield the positions of rows that are scored together."""
        return batches_by_tokens([len(row["input_ids"]) for row in rows], BATCH_TOKENS[self.model.device.type])

    @torch.no_grad()
    def _window_logits(self, posts: Sequence[Post]) -> np.ndarray:
        rows, training = [row for post in posts for row in post], self.model.training
        logits, batches = np.empty((len(rows), self.model.config.num_labels), dtype=np.float32), [*self.batches(rows)]
        self.model.eval()
        answers = [self.model(**self.inputs([rows[index] for index in batch])).logits for batch in batches]
        self.model.train(training)
        for batch, answer in zip(batches, answers, strict=True):
            logits[batch] = answer.float().cpu().numpy()
        return logits

    @torch.no_grad()
    def calibrate(self, scale: Scale, bias: Sequence[float]) -> bool:
        """Make the model's own logits `scale * logits + bias`. A decoder's last layer has no bias, and cannot."""
        last = head_layers(self.model)[-1]
        if last.bias is None:
            return False
        last.weight.mul_(scales := last.bias.new_tensor(scale).view(-1, 1))
        last.bias.mul_(scales[:, 0]).add_(last.bias.new_tensor(bias))
        return True

    @quiet_transformers()
    def save(self, folder: Path) -> None:
        """Write the model and its tokenizer, so that both reload as they are."""
        self.tokenizer.model_max_length = self.max_length
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        # BERTweet's loader strips a count from each merge, and its saver writes none.
        if (codes := folder / "bpe.codes").exists():
            codes.write_text("".join(f"{' '.join(merge)} 1\n" for merge in self.tokenizer.bpe_ranks), encoding="utf-8")


def load(
    folder: Path, max_length: int | None = None, windows: Windows | None = None, mixed: bool = False
) -> Checkpoint:
    """Read a saved model, running neither code nor pickles from its folder. A `mixed` one is for scoring alone."""
    register_models()
    model = load_weights(AutoModelForSequenceClassification, str(folder), use_safetensors=True)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Transformers makes an empty vocabulary for one that it does not find.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder):
        raise damaged(f"The vocabulary in {folder}")
    if mixed and best_device() == "cpu" and has_bf16("cpu") and _precision(model) == torch.bfloat16:
        lay_out(model)
    return Checkpoint(model.eval(), tokenizer, max_length or tokenizer.model_max_length, windows, mixed)
