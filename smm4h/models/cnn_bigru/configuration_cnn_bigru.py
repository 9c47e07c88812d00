"""The CNN-BiGRU's configuration. This file is copied into saved models, so it imports nothing of smm4h."""

from dataclasses import field

from transformers import PreTrainedConfig


class CnnBigruConfig(PreTrainedConfig):
    """The sizes and parts of the model. The defaults are M1 at the sizes of Table 5."""

    model_type = "attentive-cnn-bigru"

    vocab_size: int = 2
    word_size: int = 200
    char_size: int = 100
    filters: int = 200
    hidden_size: int = 256
    dropout: float = 0.3
    # How a word's vector and its spelling are joined: "gate", "concatenate", "sum", or "words" for no spelling.
    fusion: str = "gate"
    # One sub-module for each. Size 0 is the sub-module with no convolution.
    kernel_sizes: list[int] = field(default_factory=lambda: [0, 1, 2, 3])
    # Without attention, a sub-module answers with its last states.
    attention: bool = True
