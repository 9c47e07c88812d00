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
from transformers.models.bert.modeling_bert import BertLayer, BertSelfAttention

from smm4h.base.devices import has_onednn
from smm4h.models import kernels

MODEL_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")
# oneDNN compiles a kernel for each shape it meets, so a pack's length is rounded up.
PACK_MULTIPLE = 16
# On a CPU, attention pads a post only to the longest in a group, whose shortest is at least this share of it.
GROUP_SPREAD = 0.7


def _groups(lengths: list[int], spread: float) -> list[list[int]]:
    groups: list[list[int]] = []
    for post in sorted(range(len(lengths)), key=lambda post: -lengths[post]):
        if not groups or lengths[post] < spread * lengths[groups[-1][0]]:
            groups.append([])
        groups[-1].append(post)
    return groups


@dataclass(frozen=True)
class Pack:
    """The ways between a batch padded on the right, its tokens in one row, and the groups that attention sees."""

    tokens: Tensor  # each packed token's place in the flattened batch
    firsts: Tensor  # each post's first packed token
    posts: list[Tensor]  # each group's posts
    masks: list[Tensor]  # each group's (posts, length): true at real tokens
    spread_out: Tensor  # the packed token at each place of the flattened groups
    gathered: Tensor  # each packed token's place in the flattened groups

    @classmethod
    def of(cls, attention_mask: Tensor) -> "Pack":
        """Plan the packing of a batch."""
        mask = attention_mask.bool()
        lengths = mask.sum(1).tolist()
        # Padding stands for the token before it, and is masked.
        places = mask.flatten().cumsum(0).view_as(mask) - 1
        groups = _groups(lengths, GROUP_SPREAD if mask.is_cpu else 0)
        masks = [mask[group, : lengths[group[0]]] for group in groups]
        spread_out = torch.cat([places[group, : lengths[group[0]]].flatten() for group in groups])
        real = torch.cat([part.flatten() for part in masks]).nonzero()[:, 0]
        filler = (0, -len(real) % PACK_MULTIPLE)
        tokens = functional.pad(mask.flatten().nonzero()[:, 0], filler)
        gathered = functional.pad(real[spread_out[real].argsort()], filler)
        posts = [torch.tensor(group, device=mask.device) for group in groups]
        return cls(tokens, places[:, 0], posts, masks, spread_out, gathered)

    def unpack(self, states: Tensor) -> list[Tensor]:
        """Turn (tokens, heads, width) into each group's (posts, heads, length, width)."""
        parts = states.index_select(0, self.spread_out).split([mask.numel() for mask in self.masks])
        return [part.unflatten(0, mask.shape).transpose(1, 2) for part, mask in zip(parts, self.masks, strict=True)]


def _attend_group(module: BertSelfAttention, query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    mask = mask[:, None, None]
    if query.is_cpu and module.training:
        # The CPU has no fused attention with dropout, and its fallback is slower than these lines.
        with torch.autocast("cpu", enabled=False):
            query, key, floats = (
                x.to(torch.float32, memory_format=torch.contiguous_format) for x in (query, key, value)
            )
            scores = torch.add(torch.where(mask, 0.0, -1e4), query @ key.mT, alpha=module.scaling)
            return (module.dropout(scores.softmax(-1)) @ floats).to(value.dtype)
    rate = module.dropout.p if module.training else 0.0
    return functional.scaled_dot_product_attention(query, key, value, mask, rate, scale=module.scaling)


def _attend(module: BertSelfAttention, queries: list[Tensor], key: Tensor, value: Tensor, pack: Pack) -> Tensor:
    """Attend within each post, giving (queries, heads, width) in the order of the groups."""
    groups = zip(queries, pack.unpack(key), pack.unpack(value), pack.masks, strict=True)
    return torch.cat([_attend_group(module, *group).transpose(1, 2).flatten(0, 1) for group in groups])


def _packed_attention(
    module: BertSelfAttention, query: Tensor, key: Tensor, value: Tensor, pack: Pack, **_: Any
) -> tuple[Tensor, None]:
    query, key, value = (states.squeeze(0).transpose(0, 1) for states in (query, key, value))
    return _attend(module, pack.unpack(query), key, value, pack).index_select(0, pack.gathered)[None], None


def _first_tokens(layer: BertLayer, states: Tensor, pack: Pack) -> Tensor:
    """Compute a layer's output for each post's first token, as (posts, 1, hidden)."""
    attention, first = layer.attention.self, states[pack.firsts]
    projected = attention.query(first), attention.key(states), attention.value(states)
    query, key, value = (values.unflatten(-1, (attention.num_attention_heads, -1)) for values in projected)
    context = _attend(attention, [query[posts][:, :, None] for posts in pack.posts], key, value, pack)
    context = context[torch.cat(pack.posts).argsort()].flatten(1)
    return layer.feed_forward_chunk(layer.attention.output(context, first))[:, None]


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
    return model.config.model_type in MODEL_TYPES and not model.config.is_decoder


@contextmanager
def packed(model: PreTrainedModel) -> Iterator[None]:
    """Run the model on the fast path within this block, if it has one. It is the stock model again afterwards."""
    with ExitStack() as undo:

        def replace(module: nn.Module, forward: Callable[..., Any]) -> None:
            module.forward = partial(forward, module)
            undo.callback(delattr, module, "forward")

        undo.enter_context(kernels.reusing_memory())
        if can_pack(model):
            AttentionInterface.register("smm4h_packed", _packed_attention)
            undo.callback(setattr, model.config, "_attn_implementation", model.config._attn_implementation)
            model.config._attn_implementation = "smm4h_packed"
            replace(model.base_model, _encode)
        for module in model.modules():
            if type(module) is nn.Dropout:
                replace(module, kernels.dropout)
            elif type(module) is nn.Linear and module.bias is not None and has_onednn():
                replace(module, kernels.linear)
        yield
