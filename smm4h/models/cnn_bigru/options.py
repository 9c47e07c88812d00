"""The settings of the CNN-BiGRU that a recipe can give."""

from typing import Literal, NamedTuple

from smm4h.base.settings import Section, setting


class Parts(NamedTuple):
    """The parts that a variant of the model keeps. `CnnBigruConfig` describes each."""

    fusion: str
    kernel_sizes: list[int]
    attention: bool


# Table 7 of the paper.
ABLATIONS = {
    "M1": Parts("gate", [0, 1, 2, 3], attention=True),
    "M2": Parts("words", [0, 1, 2, 3], attention=True),
    "M3": Parts("concatenate", [0, 1, 2, 3], attention=True),
    "M4": Parts("sum", [0, 1, 2, 3], attention=True),
    "M5": Parts("gate", [0, 3], attention=True),
    "M6": Parts("gate", [0], attention=True),
    "M7": Parts("gate", [1, 2, 3], attention=True),
    "M8": Parts("gate", [0], attention=False),
    "M9": Parts("words", [0], attention=False),
}


class CnnBigruOptions(Section):
    """The CNN-BiGRU's sizes and word vectors. The defaults suit a CPU."""

    ablation: Literal[*ABLATIONS] = setting("M1", "[Which parts to keep](cnn-bigru.md#ablations)")  # type: ignore[valid-type]
    vectors: str = setting("sentence-transformers/all-MiniLM-L6-v2", "[Their source](cnn-bigru.md#word-vectors)")
    vocabulary_size: int = setting(30_000, "How many of the source's commonest words to keep", gt=0)
    word_size: int = setting(128, "Width of a word; each direction of its spelling gives half", gt=0, multiple_of=2)
    char_size: int = setting(16, "Width of a character's embedding", gt=0)
    filters: int = setting(48, "Filters in each convolution", gt=0)
    hidden_size: int = setting(48, "State of each direction of a sub-module's BiGRU", gt=0)
    dropout: float = setting(0.3, "On the embeddings and on the BiGRUs' states", ge=0, lt=1)
