"""An encoder's and a head's settings. This file is copied into saved models, so it imports nothing of smm4h."""

from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig


class HeadConfig(PreTrainedConfig):
    """The encoder's own configuration, and which head follows it."""

    model_type = "encoder-with-head"
    sub_configs: ClassVar = {"text_config": AutoConfig}

    # Under this name, Transformers finds the encoder's settings when it resizes the vocabulary.
    text_config: Any = None
    # "nonlinear" (B2), "bilstm" (B3) or "bilstm-attention" (B4).
    head: str = "nonlinear"
    head_size: int = 256
    head_dropout: float = 0.3

    def __post_init__(self, **kwargs: Any) -> None:
        if isinstance(self.text_config, dict):
            self.text_config = AutoConfig.for_model(**self.text_config)
        super().__post_init__(**kwargs)
