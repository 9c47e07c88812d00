"""Translating sentences with a seq2seq model, through a cache that survives a kill."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from smm4h.console import progress_bar
from smm4h.errors import UserError
from smm4h.models.sources import locate, revision
from smm4h.storage import cache_folder, fingerprint

# Part of the cache's key. Nothing is sampled, so that a rerun agrees.
_DECODING = {"num_beams": 4, "do_sample": False}
_MOST_TOKENS = 200
_BATCH_TOKENS = {"cpu": 512, "cuda": 4096}


def translate(sentences: Iterable[str], model: str, prefix: str = "") -> dict[str, str]:
    """Map each sentence to its translation. One that is blank, or too long to translate whole, maps to ""."""
    keys = {sentence: fingerprint(sentence) for sentence in sentences}
    path = cache_folder("translations") / f"{fingerprint([revision(model), prefix, _DECODING])}.jsonl"
    known = _read_cache(path)
    # Marian invents text for blank input.
    if missing := [sentence for sentence, key in keys.items() if key not in known and sentence.strip()]:
        with progress_bar() as bar:
            task = bar.add_task(f"Translating with {model}", total=len(missing))
            for batch in _translate_batches(missing, model, prefix):
                entries = {keys[sentence]: translation for sentence, translation in batch.items()}
                _append_to_cache(path, entries)
                known |= entries
                bar.advance(task, len(batch))
    return {sentence: known.get(key, "") for sentence, key in keys.items()}


def _read_cache(path: Path) -> dict[str, str]:
    """Read one line per batch. A line that is torn, or fails its check, is translated again."""
    known: dict[str, str] = {}
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError, TypeError):
            check, entries = json.loads(line)
            if check == fingerprint(entries):
                known |= entries
    return known


def _append_to_cache(path: Path, entries: dict[str, str]) -> None:
    # The line break comes first, to close a line that a kill left open.
    with path.open("a", encoding="ascii") as file:
        file.write("\n" + json.dumps([fingerprint(entries), entries]))


def _translate_batches(sentences: list[str], name: str, prefix: str) -> Iterator[dict[str, str]]:
    model, tokenizer = _load(name)
    positions = getattr(model.config, "max_position_embeddings", 512)
    rows = dict(zip(sentences, tokenizer([prefix + sentence for sentence in sentences])["input_ids"], strict=True))
    if too_long := [sentence for sentence, row in rows.items() if len(row) > min(_MOST_TOKENS, positions)]:
        yield dict.fromkeys(too_long, "")
    lengths = {sentence: len(rows[sentence]) for sentence in rows.keys() - set(too_long)}
    for batch in _batches(lengths, _BATCH_TOKENS[model.device.type]):
        inputs = tokenizer.pad({"input_ids": [rows[sentence] for sentence in batch]}, return_tensors="pt")
        # A loop ends at twice the input's length, where the filter will still see it.
        limit = min(2 * lengths[batch[0]] + 10, positions)
        output = model.generate(**inputs.to(model.device), max_length=limit, **_DECODING)
        yield dict(zip(batch, map(str.strip, tokenizer.batch_decode(output, skip_special_tokens=True)), strict=True))


def _batches(lengths: dict[str, int], tokens: int) -> Iterator[list[str]]:
    """Group sentences of like length, longest first: a lack of memory shows at once, and a resumed run agrees."""
    ordered = sorted(lengths, key=lambda sentence: (-lengths[sentence], sentence))
    start = 0
    while start < len(ordered):
        size = max(1, tokens // lengths[ordered[start]])
        yield ordered[start : start + size]
        start += size


def _load(name: str) -> tuple[Any, Any]:
    import torch
    from safetensors import SafetensorError
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    from smm4h.models.checkpoints import quiet_transformers
    from smm4h.models.kernels import best_device

    quiet_transformers()
    folder = locate(name)
    try:
        model = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, TypeError, RuntimeError, SafetensorError) as error:
        raise UserError(
            f"The translator {name!r} is damaged or is not a sequence-to-sequence model ({type(error).__name__}). "
            "Name one such as Helsinki-NLP/opus-mt-en-de."
        ) from error
    return model.to(best_device()).eval(), tokenizer
