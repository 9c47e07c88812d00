"""Words and their spellings as ids. This file is copied into saved models, so it imports nothing of smm4h."""

import re
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import regex
from transformers import BatchEncoding, PreTrainedTokenizer

PAD, UNKNOWN = "[PAD]", "[UNK]"
# A decimal such as 2.5mg, a run of letters and digits, or any other single sign.
WORD = r"\d+\.\d\w*|\w+|\S"
# Fixed, because a pipeline pads the posts of a batch along their words only.
WORD_WIDTH = 24
# The widest convolution needs this many words to give one feature.
MIN_WORDS = 3


def spell(word: str) -> list[int]:
    """Return the ids of a word's UTF-8 bytes, padded with zeros. Bytes need no alphabet drawn from the posts."""
    return list(word.encode(errors="replace")[:WORD_WIDTH].ljust(WORD_WIDTH, b"\0"))


class CnnBigruTokenizer(PreTrainedTokenizer):
    """Gives `input_ids` and `attention_mask` for each word, and `char_ids` for each of its characters."""

    vocab_files_names: ClassVar = {"vocab_file": "vocab.txt"}
    model_input_names: ClassVar = ["input_ids", "char_ids", "attention_mask"]

    def __init__(self, vocab_file: str | None = None, words: Sequence[str] = (), **kwargs: Any) -> None:
        if vocab_file:
            words = Path(vocab_file).read_text(encoding="utf-8").split()
        self._words = list(words)
        self._ids = {word: index for index, word in enumerate(words)}
        super().__init__(**{"pad_token": PAD, "unk_token": UNKNOWN, **kwargs})

    def __call__(
        self,
        text: str | Sequence[str],
        truncation: bool | str | None = True,
        max_length: int | None = None,
        padding: bool | str = False,
        return_tensors: str | None = None,
        **_: Any,
    ) -> BatchEncoding:
        """Encode a post or a list of posts. Unless told not to, cut each at `model_max_length` words."""
        limit = max_length or self.model_max_length
        cut = truncation not in (False, "do_not_truncate")
        posts = [text] if isinstance(text, str) else text
        rows = [self._encode_post(post, min(limit, sys.maxsize) if cut else None) for post in posts]
        if isinstance(text, str) and return_tensors is None:
            columns: dict[str, Any] = rows[0]
        else:
            columns = {name: [row[name] for row in rows] for name in self.model_input_names}
        if not padding:
            return BatchEncoding(columns, tensor_type=return_tensors)
        width = limit if padding == "max_length" else None
        return self.pad(columns, padding=padding, max_length=width, return_tensors=return_tensors)

    def _encode_post(self, post: str, limit: int | None) -> dict[str, list]:
        words = self._tokenize(post, limit)
        blanks = max(MIN_WORDS - len(words), 0)
        unknown = self._ids[UNKNOWN]
        return {
            "input_ids": [self._ids.get(word, unknown) for word in words] + [self._ids[PAD]] * blanks,
            "char_ids": [spell(word) for word in words + [""] * blanks],
            "attention_mask": [1] * (len(words) + blanks),
        }

    def _tokenize(self, text: str, limit: int | None = None, **_: Any) -> list[str]:
        # To `regex`, which Transformers needs too, the vowel signs of Hindi or Thai are part of a word.
        module = regex if self.init_kwargs.get("marks_in_words") else re
        return [match[0] for match in islice(module.finditer(WORD, text.lower()), limit)]

    def _pad(self, encoded_inputs: dict[str, list], **kwargs: Any) -> dict[str, list]:
        row = super()._pad(encoded_inputs, **{**kwargs, "padding_side": "right"})
        row["char_ids"] = row["char_ids"] + [spell("")] * (len(row["input_ids"]) - len(row["char_ids"]))
        return row

    @property
    def vocab_size(self) -> int:
        return len(self._words)

    def get_vocab(self) -> dict[str, int]:
        return dict(self._ids)

    def _convert_token_to_id(self, token: str) -> int:
        return self._ids.get(token, self._ids[UNKNOWN])

    def _convert_id_to_token(self, index: int) -> str:
        return self._words[index]

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> tuple[str]:
        path = Path(save_directory, f"{filename_prefix}-vocab.txt" if filename_prefix else "vocab.txt")
        path.write_text("\n".join(self._words) + "\n", encoding="utf-8")
        return (str(path),)
