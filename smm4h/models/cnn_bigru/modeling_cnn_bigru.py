"""The attentive CNN-BiGRU. This file is copied into saved models, so it imports nothing of smm4h.

Sections, equations and figures are those of Selvarajah and Nawarathna (doi:10.3897/jucs.84130).
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from transformers import PreTrainedModel
from transformers.loss.loss_utils import ForSequenceClassificationLoss
from transformers.modeling_outputs import SequenceClassifierOutput

from .configuration_cnn_bigru import CnnBigruConfig
from .ragged import Ragged, prefix_mask
from .recurrence import States, run_bigrus

BYTE_VALUES = 256


def last_states(states: States, sequences: Ragged) -> States:
    """Return each sequence's last state in each direction."""
    forward, backward = states
    return forward[sequences.starts + sequences.lengths - 1], backward[sequences.starts]


class CharacterEncoder(nn.Module):
    """A word's embedding from its spelling: the last states of a BiGRU, concatenated (Figure 2)."""

    def __init__(self, config: CnnBigruConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(BYTE_VALUES, config.char_size)
        self.gru = nn.GRU(config.char_size, config.word_size // 2, batch_first=True, bidirectional=True)

    def forward(self, char_ids: Tensor) -> Tensor:
        distinct, places = char_ids.unique(dim=0, return_inverse=True)
        lengths = distinct.count_nonzero(dim=1).clamp(min=1)
        mask = prefix_mask(lengths)
        characters = Ragged(self.embedding(distinct[:, : mask.shape[1]][mask]), lengths)
        (states,) = run_bigrus([self.gru], [characters])
        return torch.cat(last_states(states, characters), dim=1).index_select(0, places)


class EmbeddingGate(nn.Module):
    """Embedding-level attention: how much of each feature to take from the word vector `x` or the spelling `q`."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.w, self.u, self.v = (nn.Linear(size, size, bias=False) for _ in range(3))

    def forward(self, x: Tensor, q: Tensor) -> Tensor:
        a = torch.sigmoid(self.v(torch.tanh(self.w(x) + self.u(q))))  # Eq. 1
        return a * x + (1 - a) * q  # Eq. 2


class ContextAttention(nn.Module):
    """The mean of a post's states, each weighted by its likeness to a learned context vector (section 2.3.6)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.key = nn.Linear(size, size)
        self.context = nn.Linear(size, 1, bias=False)

    def forward(self, states: Ragged) -> Tensor:
        scores = Ragged(self.context(torch.tanh(self.key(states.values))), states.lengths)
        weights = scores.padded(fill=-torch.inf).softmax(dim=1)
        return (weights.mT @ states.padded()).squeeze(1)


class SubModule(nn.Module):
    """A column of Figure 1: a convolution (none if `kernel_size` is 0), a BiGRU and attention."""

    def __init__(self, config: CnnBigruConfig, input_size: int, kernel_size: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(input_size, config.filters, kernel_size) if kernel_size else None
        features = config.filters if kernel_size else input_size
        self.gru = nn.GRU(features, config.hidden_size, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(config.dropout)
        self.attention = ContextAttention(config.hidden_size) if config.attention else None

    def convolve(self, words: Ragged) -> Ragged:
        """Return the l - w + 1 features of each post's n-grams, with no padding and no pooling (Eq. 3 to 5)."""
        if self.convolution is None:
            return words
        (width,) = self.convolution.kernel_size
        lengths = words.lengths - width + 1
        post, position = prefix_mask(lengths).nonzero(as_tuple=True)
        first = words.starts[post] + position
        windows = torch.stack([words.values.index_select(0, first + offset) for offset in range(width)], dim=2)
        return Ragged(
            linear(windows.flatten(1), self.convolution.weight.flatten(1), self.convolution.bias).relu(), lengths
        )

    def pool(self, states: States, ngrams: Ragged) -> Tensor:
        """Return one vector for each post, from the sum of the BiGRU's two directions."""
        if self.attention is None:
            return self.dropout(torch.add(*last_states(states, ngrams)))
        return self.attention(Ragged(self.dropout(torch.add(*states)), ngrams.lengths))


class CnnBigruForSequenceClassification(PreTrainedModel):
    """The model of Figure 1, or any of its ablations in Table 7."""

    config_class = CnnBigruConfig
    # Every process builds the same vectors, and DistributedDataParallel would send them again at every step.
    _ddp_params_and_buffers_to_ignore = ("word_vectors",)

    def __init__(self, config: CnnBigruConfig) -> None:
        super().__init__(config)
        # A buffer, because `from_pretrained` unfreezes parameters.
        self.register_buffer("word_vectors", torch.zeros(config.vocab_size, config.word_size))
        self.dropout = nn.Dropout(config.dropout)
        self.characters = CharacterEncoder(config) if config.fusion != "words" else None
        self.gate = EmbeddingGate(config.word_size) if config.fusion == "gate" else None
        size = config.word_size * (2 if config.fusion == "concatenate" else 1)
        self.sub_modules: Any = nn.ModuleList(SubModule(config, size, width) for width in config.kernel_sizes)
        self.classifier = nn.Linear(config.hidden_size, config.num_labels)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        # Transformers' default is made for deep attention stacks, and skips GRUs.
        if isinstance(module, nn.Linear | nn.Conv1d | nn.Embedding | nn.GRU):
            module.reset_parameters()

    def forward(
        self, input_ids: Tensor, char_ids: Tensor, attention_mask: Tensor, labels: Tensor | None = None
    ) -> SequenceClassifierOutput:
        """Classify a batch from `CnnBigruTokenizer`, as in Figure 1."""
        real = attention_mask.bool()
        # Rounding builds up over a recurrence, and at these sizes half precision has little to save.
        with torch.autocast(input_ids.device.type, enabled=False):
            words = Ragged(self.dropout(self.embed(input_ids[real], char_ids[real])), real.sum(dim=1))
            ngrams = [module.convolve(words) for module in self.sub_modules]
            states = run_bigrus([module.gru for module in self.sub_modules], ngrams)
            pooled = [module.pool(*own) for module, *own in zip(self.sub_modules, states, ngrams, strict=True)]
            logits = self.classifier(sum(pooled))
        loss = None if labels is None else ForSequenceClassificationLoss(labels, logits, self.config)
        return SequenceClassifierOutput(loss=loss, logits=logits)

    def embed(self, input_ids: Tensor, char_ids: Tensor) -> Tensor:
        """Join each word's frozen vector with the embedding of its spelling (sections 2.3.1 to 2.3.3)."""
        vectors = self.word_vectors[input_ids]
        if self.characters is None:
            return vectors
        spellings = self.characters(char_ids)
        if self.gate is not None:
            return self.gate(vectors, spellings)
        return vectors + spellings if self.config.fusion == "sum" else torch.cat([vectors, spellings], dim=1)
