"""The settings of the CNN-BiGRU that a recipe can give."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, PositiveInt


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


class CnnBigruOptions(BaseModel, extra="forbid", frozen=True):
    """Sizes, word vectors and the ablation. The defaults suit a CPU."""

    ablation: Literal["M1", "M2", "M3", "M4", "M5", "M6", "M7", "M8", "M9"] = "M1"
    # "glove", a .txt or .zip file in GloVe's layout, an encoder's Hub id or folder, or "random".
    vectors: str = "sentence-transformers/all-MiniLM-L6-v2"
    vocabulary_size: PositiveInt = 30_000
    # Even, because each direction of the character BiGRU gives half of it.
    word_size: int = Field(default=128, gt=0, multiple_of=2)
    char_size: PositiveInt = 16
    filters: PositiveInt = 48
    hidden_size: PositiveInt = 48
    dropout: float = Field(default=0.3, ge=0, lt=1)
