"""Training only a part of a pretrained model: its upper layers, or LoRA adapters. Frozen layers run once."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from transformers import PreTrainedModel

from smm4h.models.checkpoint import Checkpoint, FrozenOutput, Row
from smm4h.models.packing import Pack, can_pack, run_layers
from smm4h.training.optimizers import depths
from smm4h.training.settings import Training

# With more output than this, the frozen layers run at every step instead.
MOST_BYTES = 4 * 2**30
States = dict[tuple[int, ...], torch.Tensor]
# The output for the sets of rows that the last trial asked for. The next fold or seed asks for the same.
_kept: dict[Hashable, States] = {}


def frozen_layers(model: PreTrainedModel, training: Training) -> int:
    """Return how many layers stay as they are, with the embeddings. The CNN-BiGRU has none."""
    layers = getattr(model.config.get_text_config(), "num_hidden_layers", 0)
    return int(layers * (training.freeze or 0))


@contextmanager
def trainable_part(model: PreTrainedModel, training: Training) -> Iterator[None]:
    """Within this block only that part learns. Afterwards the model is an ordinary one, with adapters merged in."""
    adapted = None
    if training.lora_rank and hasattr(model.config.get_text_config(), "num_hidden_layers"):
        from peft import LoraConfig, get_peft_model

        config = LoraConfig(r=training.lora_rank, lora_alpha=2 * training.lora_rank, target_modules="all-linear")
        adapted = get_peft_model(model.base_model, config)
    if count := frozen_layers(model, training):
        layers, by_name = model.config.get_text_config().num_hidden_layers, dict(model.named_parameters())
        for name, depth in depths(list(by_name)).items():
            by_name[name].requires_grad &= depth <= layers - count
    yield
    if adapted:
        adapted.merge_and_unload()
    if adapted or count:
        model.requires_grad_()


def frozen_output(
    network: Checkpoint, training: Training, name: Hashable, sets: Sequence[Sequence[Row]]
) -> FrozenOutput | None:
    """Run the frozen layers on sets of rows, or find what they gave before. `name` stands for those layers' weights.

    A set is always run whole, in the same batches, so that no result depends on which trials came first.
    """
    count, tokens = frozen_layers(network.model, training), sum(len(row["input_ids"]) for rows in sets for row in rows)
    if not (count and can_pack(network.model)) or 2 * tokens * network.model.config.hidden_size > MOST_BYTES:
        return None
    keys = [(name, count, tuple(tuple(row["input_ids"]) for row in rows)) for rows in sets]
    for key in _kept.keys() - set(keys):
        del _kept[key]
    for key, rows in zip(keys, sets, strict=True):
        if key not in _kept:
            _kept[key] = _run_frozen(network, rows, count)
    return FrozenOutput(count, {ids: states for key in keys[::-1] for ids, states in _kept[key].items()})


def forget_frozen_output() -> None:
    """Free the memory, once no more trials will run."""
    _kept.clear()


@torch.no_grad()
def _run_frozen(network: Checkpoint, rows: Sequence[Row], count: int) -> States:
    found: States = {}
    with network.scoring():
        for positions in network.batches(rows):
            ids = [tuple(rows[position]["input_ids"]) for position in positions]
            lengths, inputs = np.array(list(map(len, ids))), network.inputs([rows[position] for position in positions])
            pack = Pack.of(lengths, network.model.device)
            states = run_layers(network.model.eval().base_model, inputs["input_ids"], pack, count)
            found |= zip(ids, states[0, : lengths.sum()].to("cpu", torch.float16).split(lengths.tolist()), strict=True)
    return found
