"""The fast path for BERT and RoBERTa classifiers: the stock layers, run on the tokens that matter.

A batch is packed into one row, so that only attention ever sees padding, and the last layer is computed for each
post's first token alone, since the head reads no other. Logits and gradients are the stock model's.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPoolingAndCrossAttentions

from smm4h.models import kernels

FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")
# oneDNN compiles a kernel for each shape it meets, so a pack's length is rounded up.
PACK_MULTIPLE = 16


@dataclass(frozen=True)
class Pack:
    """The way between a batch padded on the right and its tokens in one row."""

    mask: Tensor  # (posts, length): true at real tokens
    tokens: Tensor  # each packed token's place in the flattened batch
    places: Tensor  # (posts, length): each place's packed token; padding repeats the token before it

    @classmethod
    def of(cls, attention_mask: Tensor) -> "Pack":
        """Plan the packing of a batch."""
        mask = attention_mask.bool()
        tokens = mask.flatten().nonzero()[:, 0]
        places = mask.flatten().cumsum(0).view_as(mask) - 1
        return cls(mask, functional.pad(tokens, (0, -len(tokens) % PACK_MULTIPLE)), places)

    def unpack(self, states: Tensor) -> Tensor:
        """Turn (tokens, heads, width) into (posts, heads, length, width)."""
        return states.index_select(0, self.places.flatten()).unflatten(0, self.mask.shape).transpose(1, 2)


def _attend(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, pack: Pack) -> Tensor:
    """Attend within each post, giving (posts, queries, heads, width)."""
    mask = pack.mask[:, None, None]
    if query.is_cpu and module.training:
        # The CPU has no fused attention with dropout, and its fallback is slower than these lines.
        with torch.autocast("cpu", enabled=False):
            scores = (query.float() * module.scaling) @ key.float().mT + torch.where(mask, 0.0, -torch.inf)
            context = (module.dropout(scores.softmax(-1)) @ value.float()).to(value.dtype)
    else:
        rate = module.dropout.p if module.training else 0.0
        context = functional.scaled_dot_product_attention(query, key, value, mask, rate, scale=module.scaling)
    return context.transpose(1, 2)


def _packed_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, pack: Pack, **_: Any
) -> tuple[Tensor, None]:
    query, key, value = (pack.unpack(states.squeeze(0).transpose(0, 1)) for states in (query, key, value))
    return _attend(module, query, key, value, pack).flatten(0, 1).index_select(0, pack.tokens)[None], None


def _first_tokens(layer: nn.Module, states: Tensor, pack: Pack) -> Tensor:
    """Compute a layer's output for each post's first token, as (posts, 1, hidden)."""
    attention = layer.attention.self
    heads = (attention.num_attention_heads, -1)
    first = states[pack.places[:, :1]]
    query = attention.query(first).unflatten(-1, heads).transpose(1, 2)
    key, value = (pack.unpack(project(states).unflatten(-1, heads)) for project in (attention.key, attention.value))
    context = _attend(attention, query, key, value, pack).flatten(2)
    return layer.feed_forward_chunk(layer.attention.output(context, first))


def _encode(encoder: PreTrainedModel, input_ids: Tensor, attention_mask: Tensor, **_: Any) -> Any:
    pack, embeddings = Pack.of(attention_mask), encoder.embeddings
    if hasattr(embeddings, "create_position_ids_from_input_ids"):
        positions = embeddings.create_position_ids_from_input_ids(input_ids, embeddings.padding_idx)
    else:
        positions = torch.arange(input_ids.shape[1], device=input_ids.device).expand_as(input_ids)
    ids, positions = (values.flatten()[pack.tokens][None] for values in (input_ids, positions))
    states = embeddings(input_ids=ids, position_ids=positions, token_type_ids=torch.zeros_like(ids))
    *layers, last = encoder.encoder.layer
    for layer in layers:
        states = layer(states, pack)
    first = _first_tokens(last, states.squeeze(0), pack)
    pooled = encoder.pooler(first) if encoder.pooler is not None else None
    return BaseModelOutputWithPoolingAndCrossAttentions(last_hidden_state=first, pooler_output=pooled)


def can_pack(model: PreTrainedModel) -> bool:
    """Whether the model is a BERT or a RoBERTa under its stock head."""
    return model.config.model_type in FAMILIES and not model.config.is_decoder


@contextmanager
def packed(model: PreTrainedModel) -> Iterator[None]:
    """Run the model on the fast path within this block, if it has one. It is the stock model again afterwards."""
    with ExitStack() as undo:

        def replace(module: nn.Module, forward: Callable[..., Any]) -> None:
            module.forward = partial(forward, module)
            undo.callback(delattr, module, "forward")

        if can_pack(model):
            AttentionInterface.register("smm4h_packed", _packed_attention)
            undo.callback(setattr, model.config, "_attn_implementation", model.config._attn_implementation)
            model.config._attn_implementation = "smm4h_packed"
            replace(model.base_model, _encode)
        for module in model.modules():
            if type(module) is nn.Dropout:
                replace(module, kernels.dropout)
            elif type(module) is nn.Linear and module.bias is not None and kernels.has_onednn():
                replace(module, kernels.linear)
        yield
