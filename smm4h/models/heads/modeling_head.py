"""An encoder with a head of section 3.3. This file is copied into saved models, so it imports nothing of smm4h."""

import inspect

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from transformers import AutoModel, PreTrainedModel
from transformers.loss.loss_utils import ForSequenceClassificationLoss
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import ModelOutput

from .configuration_head import HeadConfig


class NonlinearHead(nn.Module):
    """B2: two fully connected layers over the pooled output, or over the first token if the encoder pools none."""

    def __init__(self, config: HeadConfig) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(config.text_config.hidden_size, config.head_size),
            nn.ReLU(),
            nn.Linear(config.head_size, config.head_size),
            nn.ReLU(),
        )

    def forward(self, encoded: ModelOutput, real: Tensor) -> Tensor:
        return self.layers(encoded.get("pooler_output", encoded.last_hidden_state[:, 0]))


class BilstmHead(nn.Module):
    """B3: the last states of a BiLSTM over the tokens. B4: context attention over all its states (section 2.3.6)."""

    def __init__(self, config: HeadConfig) -> None:
        super().__init__()
        size = config.head_size
        self.lstm = nn.LSTM(config.text_config.hidden_size, size, batch_first=True, bidirectional=True)
        attends = config.head == "bilstm-attention"
        self.score = (
            nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1, bias=False)) if attends else None
        )

    def forward(self, encoded: ModelOutput, real: Tensor) -> Tensor:
        # Packing expects the padding on the right, and some tokenizers put it on the left.
        real, order = real.sort(dim=1, descending=True, stable=True)
        tokens = encoded.last_hidden_state.take_along_dim(order[..., None], dim=1).to(self.lstm.weight_ih_l0.dtype)
        packed = pack_padded_sequence(tokens, real.sum(dim=1).cpu(), batch_first=True, enforce_sorted=False)
        # Autocast would run cuDNN's LSTM in float16 even when bfloat16 is asked for, with no loss scaling.
        with torch.autocast(tokens.device.type, enabled=False):
            outputs, (last, _) = self.lstm(packed)
        if self.score is None:
            return last.sum(dim=0)
        padded, _ = pad_packed_sequence(outputs, batch_first=True, total_length=real.shape[1])
        states = torch.add(*padded.chunk(2, dim=2))
        weights = self.score(states).masked_fill(~real[..., None], -torch.inf).softmax(dim=1)
        return (weights * states).sum(dim=1)


class HeadForSequenceClassification(PreTrainedModel):
    """Any encoder, then one of the heads B2 to B4 of Table 8, then the classifier."""

    config_class = HeadConfig
    base_model_prefix = "backbone"
    supports_gradient_checkpointing = True
    _supports_sdpa = True

    def __init__(self, config: HeadConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.backbone = AutoModel.from_config(config.text_config) if backbone is None else backbone
        if config.head != "nonlinear" and "add_pooling_layer" in inspect.signature(type(self.backbone)).parameters:
            # It would get no gradient, which DistributedDataParallel refuses.
            self.backbone.pooler = None
        self.head = NonlinearHead(config) if config.head == "nonlinear" else BilstmHead(config)
        self.dropout = nn.Dropout(config.head_dropout)
        self.classifier = nn.Linear(config.head_size, config.num_labels)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        # With Transformers' small default weights, little of the signal would pass through three new layers.
        if isinstance(module, nn.Linear | nn.LSTM):
            module.reset_parameters()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """Classify a batch from the encoder's own tokenizer."""
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        types = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        encoded = self.backbone(input_ids=input_ids, attention_mask=mask, **types)
        logits = self.classifier(self.dropout(self.head(encoded, mask.bool())))
        loss = None if labels is None else ForSequenceClassificationLoss(labels, logits, self.config)
        return SequenceClassifierOutput(loss=loss, logits=logits)
