"""Translating sentences with a seq2seq model, through a cache that survives a kill."""

from collections.abc import Iterable, Iterator

from smm4h.base.batching import batches_by_tokens
from smm4h.base.checksums import fingerprint
from smm4h.base.console import progress_bar
from smm4h.base.errors import UserError
from smm4h.base.journal import Journal
from smm4h.base.pretrained import load_weights, locate, quiet_transformers, revision
from smm4h.base.storage import cache_folder

# Part of the cache's key. Nothing is sampled, so that a rerun agrees.
_DECODING = {"num_beams": 4, "do_sample": False}
_MOST_TOKENS = 200
_BATCH_TOKENS = {"cpu": 512, "cuda": 4096}


def translate(sentences: Iterable[str], model: str, prefix: str = "") -> dict[str, str]:
    """Map each sentence to its translation. One that is blank, or too long to translate whole, maps to ""."""
    keys = {sentence: fingerprint(sentence) for sentence in sentences}
    journal = Journal(cache_folder("translations") / f"{fingerprint([revision(model), prefix, _DECODING])}.journal")
    known = {key: translation for batch in journal for key, translation in batch.items()}
    # Marian invents text for blank input.
    if missing := [sentence for sentence, key in keys.items() if key not in known and sentence.strip()]:
        with progress_bar() as bar, quiet_transformers():
            task = bar.add_task(f"Translating with {model}", total=len(missing))
            for batch in _translate_batches(missing, model, prefix):
                entries = {keys[sentence]: translation for sentence, translation in batch.items()}
                journal.append(entries)
                known |= entries
                bar.advance(task, len(batch))
    return {sentence: known.get(key, "") for sentence, key in keys.items()}


def _translate_batches(sentences: list[str], name: str, prefix: str) -> Iterator[dict[str, str]]:
    from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

    from smm4h.base.devices import best_device

    if not AutoConfig.from_pretrained(locate(name), trust_remote_code=False).is_encoder_decoder:
        raise UserError(f"{name!r} is not a sequence-to-sequence model. Name one such as Helsinki-NLP/opus-mt-en-de.")
    model = load_weights(AutoModelForSeq2SeqLM, name).to(best_device()).eval()
    tokenizer = AutoTokenizer.from_pretrained(locate(name), trust_remote_code=False)
    positions = getattr(model.config, "max_position_embeddings", 512)
    rows = dict(zip(sentences, tokenizer([prefix + sentence for sentence in sentences])["input_ids"], strict=True))
    if too_long := [sentence for sentence, row in rows.items() if len(row) > min(_MOST_TOKENS, positions)]:
        yield dict.fromkeys(too_long, "")
    # Sorted, so that a resumed run makes the same batches.
    kept = sorted(rows.keys() - set(too_long))
    for indices in batches_by_tokens([len(rows[sentence]) for sentence in kept], _BATCH_TOKENS[model.device.type]):
        batch = [kept[index] for index in indices]
        inputs = tokenizer.pad({"input_ids": [rows[sentence] for sentence in batch]}, return_tensors="pt")
        # A loop ends at twice the input's length, where the filter will still see it.
        limit = min(2 * len(rows[batch[0]]) + 10, positions)
        output = model.generate(**inputs.to(model.device), max_length=limit, **_DECODING)
        yield dict(zip(batch, map(str.strip, tokenizer.batch_decode(output, skip_special_tokens=True)), strict=True))
