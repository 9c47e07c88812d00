"""Tiny model folders in the real models' layouts, with random weights."""

import json
import string

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModel

WORDS = """i my have a the and to of in is it not no fever cough test covid sick today feel took pill news cases vaccine
people positive day home mg twitteruser twitterurl user url""".split()  # noqa: SIM905
LETTERS = string.ascii_letters + string.digits + string.punctuation
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
ROBERTA = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "type_vocab_size": 1}


def _weights(folder, model_type, pickled=False, **config):
    torch.manual_seed(0)
    model = AutoModel.from_config(AutoConfig.for_model(model_type, **config))
    model.save_pretrained(folder)
    if pickled:
        (folder / "model.safetensors").unlink()
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return folder


def _word_pieces(folder):
    folder.mkdir(parents=True, exist_ok=True)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *LETTERS, *(f"##{letter}" for letter in LETTERS)]
    pieces = list(dict.fromkeys(pieces))
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n")
    return len(pieces)


def bert(folder, **config):
    """An uncased BERT, as BERT-base and CT-BERT are laid out."""
    return _weights(folder, "bert", vocab_size=_word_pieces(folder), **SIZES | config)


def distilbert(folder):
    """An encoder outside the families that have a fast path."""
    return _weights(folder, "distilbert", vocab_size=_word_pieces(folder), dim=32, n_layers=2, n_heads=2, hidden_dim=64)


def biobert(folder):
    """A cased BERT with pickled weights, no tokenizer settings and no `model_type`."""
    _weights(folder, "bert", pickled=True, vocab_size=_word_pieces(folder), **SIZES)
    config = json.loads((folder / "config.json").read_text())
    del config["model_type"], config["architectures"]
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def roberta(folder, **config):
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokenizer.train_from_iterator([" ".join(WORDS)] * 2, vocab_size=400, special_tokens=specials, show_progress=False)
    tokenizer.save_model(str(folder))
    size = tokenizer.get_vocab_size()
    return _weights(folder, "roberta", max_position_embeddings=514, **SIZES | ROBERTA | {"vocab_size": size} | config)


def bertweet(folder):
    """A RoBERTa with 130 positions, fastBPE files with counts, and no stated length limit."""
    folder.mkdir(parents=True, exist_ok=True)
    words = [word for word in [*WORDS, "@USER", "HTTPURL", ":pill:"] if len(word) > 1]
    merges = [
        f"{word[:end]} {word[end]}{'</w>' if end == len(word) - 1 else ''}"
        for word in words
        for end in range(1, len(word))
    ]
    starts = [f"{word[:end]}@@" for word in words for end in range(2, len(word))]
    pieces = dict.fromkeys([*words, *starts, *LETTERS, *(f"{letter}@@" for letter in LETTERS)])
    (folder / "vocab.txt").write_text("".join(f"{piece} 9\n" for piece in pieces))
    (folder / "bpe.codes").write_text("".join(f"{merge} 9\n" for merge in dict.fromkeys(merges)))
    config = {"vocab_size": len(pieces) + 5, "max_position_embeddings": 130, "tokenizer_class": "BertweetTokenizer"}
    return _weights(folder, "roberta", **SIZES | ROBERTA | config)


def decoder(folder, model_type="llama"):
    """A language model whose tokenizer, as GPT-2's, adds no token of its own and has none for padding."""
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([" ".join(WORDS)] * 2, 400, special_tokens=["<|endoftext|>"], show_progress=False)
    tokenizer.save_model(str(folder))
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "GPT2Tokenizer"}))
    ids = {"vocab_size": tokenizer.get_vocab_size(), "bos_token_id": 0, "eos_token_id": 0}
    return _weights(folder, model_type, **SIZES, **ids)
