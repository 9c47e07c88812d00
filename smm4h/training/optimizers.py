"""AdamW and AdaBelief, and the parameters that they are given."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout

import torch
from torch import nn
from transformers import PreTrainedModel

from smm4h.training.settings import Training

# DeBERTa keeps its `rel_embeddings` outside its layers, and a decoder has `embed_tokens` or `wte`.
EMBEDDINGS = r"embed|\.w[tp]e\."


def depths(names: list[str]) -> dict[str, int]:
    """Count how many layers lie between each parameter and the head."""
    layers = {name: int(match[1]) for name in names if (match := re.search(r"\.(?:layers?|h)\.(\d+)\.", name))}
    count = max(layers.values(), default=-1) + 1
    return {name: count - layers.get(name, -1 if re.search(EMBEDDINGS, name) else count) for name in names}


def build_optimizer(model: nn.Module, decayed: Collection[str], training: Training) -> torch.optim.Optimizer:
    """Return the optimizer, with the learning rate scaled by `layer_decay` for each layer down from the head."""
    assert training.learning_rate and training.layer_decay and training.adam_epsilon
    parameters = {name: value for name, value in model.named_parameters() if value.requires_grad}
    grouped = defaultdict(list)
    for name, depth in depths(list(parameters)).items():
        rate = training.learning_rate * training.layer_decay**depth
        grouped[rate, training.weight_decay * (name in decayed)].append(parameters[name])
    groups = [{"params": values, "lr": rate, "weight_decay": decay} for (rate, decay), values in grouped.items()]
    # The head comes first, since trackers log the first group's rate.
    groups.sort(key=lambda group: group["lr"], reverse=True)  # type: ignore[arg-type, return-value]
    betas = training.adam_beta1, training.adam_beta2
    if training.optim == "adamw":
        return torch.optim.AdamW(groups, betas=betas, eps=training.adam_epsilon, fused=True)
    from adabelief_pytorch import AdaBelief

    # Its rectifier is a warm-up of thousands of steps, so it gives way to the schedule's own.
    with redirect_stdout(io.StringIO()):
        return AdaBelief(groups, betas=betas, eps=training.adam_epsilon, rectify=not training.warmup_steps)


@contextmanager
def only_used_embeddings(model: PreTrainedModel, token_ids: Iterable[int]) -> Iterator[None]:
    """Within this block, shrink the word embeddings to the given tokens.

    The other rows never get a gradient, yet would be most of what the optimizer reads and writes at each step.
    """
    embedding = getattr(getattr(model.base_model, "embeddings", None), "word_embeddings", None)
    if type(embedding) is not nn.Embedding or not embedding.weight.requires_grad:
        yield
        return
    whole, padding = embedding.weight, embedding.padding_idx
    used = torch.tensor(sorted({*token_ids, padding or 0}))
    rows = torch.zeros(len(whole), dtype=torch.long)
    rows[used] = torch.arange(len(used))
    embedding.weight = nn.Parameter(whole.detach()[used])
    embedding.padding_idx = padding and int(rows[padding])
    embedding.register_buffer("rows", rows, persistent=False)
    with embedding.register_forward_pre_hook(lambda module, ids: module.rows[ids[0]]):
        yield
    whole.data = whole.data.to(embedding.weight.device)
    whole.data[used] = embedding.weight.data
    embedding.weight, embedding.padding_idx = whole, padding
    del embedding.rows
