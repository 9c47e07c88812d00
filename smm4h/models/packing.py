"""The fast path for BERT and RoBERTa classifiers: the stock layers, run on the tokens that matter.

A batch is packed into one row, so that only attention ever sees padding, and the last layer is computed for each
post's first token alone, since the head reads no other. Logits and gradients are the stock model's.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPoolingAndCrossAttentions
from transformers.models.bert.modeling_bert import BertLayer, BertSelfAttention

from smm4h.base.devices import best_device, has_onednn, send
from smm4h.models import kernels

MODEL_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")
# oneDNN compiles a kernel for each shape it meets, so a pack's length is rounded up.
PACK_MULTIPLE = 16
# On a CPU, attention pads a post only to the longest in a group, whose shortest is at least this share of it.
GROUP_SPREAD = 0.7
# A GPU spends longer on launching small operations than on doing them, so it attends over a row this short at once.
JOINT_TOKENS = 2048
ANY_SHAPE = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def _groups(lengths: list[int], spread: float) -> list[list[int]]:
    groups: list[list[int]] = []
    for post in sorted(range(len(lengths)), key=lambda post: -lengths[post]):
        if not groups or lengths[post] < spread * lengths[groups[-1][0]]:
            groups.append([])
        groups[-1].append(post)
    return groups


@dataclass(frozen=True)
class Known:
    """What the host knows of a batch, which a packed model takes as `known`."""

    lengths: np.ndarray
    # The (tokens, hidden) output of that many frozen layers, if it has been kept.
    states: Tensor | None = None
    layers: int = 0


@dataclass(frozen=True)
class Pack:
    """The ways between a batch padded on the right, its tokens in one row, and the groups that attention sees."""

    tokens: Tensor  # each packed token's place in the flattened batch
    firsts: Tensor  # each post's first packed token
    posts: list[Tensor]  # each group's posts
    masks: list[Tensor]  # each group's (posts, length): true at real tokens
    spread_out: Tensor  # the packed token at each place of the flattened groups
    gathered: Tensor  # each packed token's place in the flattened groups
    # What attention adds to its scores if it sees the whole row at once: (tokens, tokens), zero within each post.
    joint: Tensor | None

    @classmethod
    def of(cls, lengths: np.ndarray, device: torch.device) -> "Pack":
        """Plan the packing of a batch. That is done on the host, so that it never waits for the device."""
        mask, on_cpu = np.arange(lengths.max()) < lengths[:, None], device.type == "cpu"
        # Padding stands for the token before it, and is masked.
        places = mask.cumsum().reshape(mask.shape) - 1
        groups = _groups(lengths.tolist(), GROUP_SPREAD if on_cpu else 0)
        masks = [mask[group, : lengths[group[0]]] for group in groups]
        spread_out = np.concatenate([places[group, : lengths[group[0]]].ravel() for group in groups])
        real = np.flatnonzero(np.concatenate([part.ravel() for part in masks]))
        filler = (0, -len(real) % PACK_MULTIPLE)

        def sent(values: Any) -> Tensor:
            return send(torch.tensor(values), device)

        tokens, gathered = sent(np.pad(np.flatnonzero(mask), filler)), np.pad(real[spread_out[real].argsort()], filler)
        joint = None
        if not on_cpu and len(real) <= JOINT_TOKENS:
            owners = sent(np.pad(np.nonzero(mask)[0], filler, constant_values=-1))
            dtype = torch.get_autocast_dtype("cuda") if torch.is_autocast_enabled("cuda") else torch.float32
            joint = torch.where(owners[:, None] == owners, 0.0, -torch.inf).to(dtype)
        grouped = list(map(sent, groups)), list(map(sent, masks))
        return cls(tokens, sent(places[:, 0]), *grouped, sent(spread_out), sent(gathered), joint)

    def unpack(self, states: Tensor) -> list[Tensor]:
        """Turn (tokens, heads, width) into each group's (posts, heads, length, width)."""
        parts = states.index_select(0, self.spread_out).split([mask.numel() for mask in self.masks])
        return [part.unflatten(0, mask.shape).transpose(1, 2) for part, mask in zip(parts, self.masks, strict=True)]


def _attend_group(module: BertSelfAttention, query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if module.training and not query.is_cuda:
        # Only CUDA has fused attention with dropout, and the CPU's fallback is slower than these lines.
        with torch.autocast("cpu", enabled=False):
            query, key, floats = (
                x.to(torch.float32, memory_format=torch.contiguous_format) for x in (query, key, value)
            )
            added = torch.where(mask, 0.0, -1e4) if mask.dtype == torch.bool else mask
            scores = torch.add(added, query @ key.mT, alpha=module.scaling)
            return (module.dropout(scores.softmax(-1)) @ floats).to(value.dtype)
    rate = module.dropout.p if module.training else 0.0
    return functional.scaled_dot_product_attention(query, key, value, mask, rate, scale=module.scaling)


def _attend(module: BertSelfAttention, queries: list[Tensor], key: Tensor, value: Tensor, pack: Pack) -> Tensor:
    """Attend within each post, giving (queries, heads, width) in the order of the groups."""
    groups = zip(queries, pack.unpack(key), pack.unpack(value), [x[:, None, None] for x in pack.masks], strict=True)
    return torch.cat([_attend_group(module, *group).transpose(1, 2).flatten(0, 1) for group in groups])


def _packed_attention(
    module: BertSelfAttention, query: Tensor, key: Tensor, value: Tensor, pack: Pack, **_: Any
) -> tuple[Tensor, None]:
    if pack.joint is not None:
        return _attend_group(module, query, key, value, pack.joint).transpose(1, 2), None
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


def run_layers(encoder: PreTrainedModel, input_ids: Tensor, pack: Pack, count: int) -> Tensor:
    """Return the packed tokens' states after the embeddings and `count` layers, as (1, tokens, hidden)."""
    embeddings = encoder.embeddings
    if hasattr(embeddings, "create_position_ids_from_input_ids"):
        positions = embeddings.create_position_ids_from_input_ids(input_ids, embeddings.padding_idx)
    else:
        positions = torch.arange(input_ids.shape[1], device=input_ids.device).expand_as(input_ids)
    ids, positions = (values.flatten()[pack.tokens][None] for values in (input_ids, positions))
    states = embeddings(input_ids=ids, position_ids=positions, token_type_ids=torch.zeros_like(ids))
    for layer in encoder.encoder.layer[:count]:
        states = layer(states, pack)
    return states


def _encode(encoder: PreTrainedModel, input_ids: Tensor, known: Known, **_: Any) -> Any:
    pack, (*layers, last) = Pack.of(known.lengths, input_ids.device), encoder.encoder.layer
    if known.states is None:
        states = run_layers(encoder, input_ids, pack, 0)
    else:
        states = send(known.states, input_ids.device).float()
        states = functional.pad(states, (0, 0, 0, len(pack.tokens) - len(states)))[None]
    for layer in layers[known.layers :]:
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
        if best_device() == "cuda":
            # cuDNN builds a plan for each new shape, and nearly every batch of posts has one.
            undo.enter_context(sdpa_kernel(ANY_SHAPE))
        if can_pack(model):
            AttentionInterface.register("smm4h_packed", _packed_attention)
            undo.callback(setattr, model.config, "_attn_implementation", model.config._attn_implementation)
            model.config._attn_implementation = "smm4h_packed"
            replace(model.base_model, _encode)
        for module in model.modules() if best_device() == "cpu" else []:
            if type(module) is nn.Dropout:
                replace(module, kernels.dropout)
            elif type(module) is nn.Linear and has_onednn():
                replace(module, kernels.linear)
        yield
