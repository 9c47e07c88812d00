"""A tiny translator in the layout of Helsinki-NLP's opus-mt models."""

import io
import json
import string
from pathlib import Path

import sentencepiece
import torch
from transformers import MarianConfig, MarianMTModel

TEXT = ["my head aches and i have a fever", "mein kopf tut weh und ich habe fieber", string.printable.strip()]


def marian(folder: Path, seed: int = 0) -> Path:
    """Write a translator with random weights. What it says is noise, which the paraphrase filter mostly rejects."""
    folder.mkdir(parents=True, exist_ok=True)
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT), model_writer=proto, vocab_size=120, hard_vocab_limit=False, minloglevel=2
    )
    for side in ("source", "target"):
        (folder / f"{side}.spm").write_bytes(proto.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
    tokens = ["</s>", "<unk>", *map(pieces.id_to_piece, range(3, len(pieces))), "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"source_lang": "en", "target_lang": "de"}))

    pad = len(tokens) - 1
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    config = MarianConfig(
        vocab_size=len(tokens),
        d_model=8,
        max_position_embeddings=64,
        init_std=1.0,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=0,
        forced_eos_token_id=0,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = MarianMTModel(config)
    model.generation_config.update(bad_words_ids=[[pad]], num_beams=4, max_length=64)
    model.config.save_pretrained(folder)
    model.generation_config.save_pretrained(folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return folder
