"""Going on with an encoder's pretraining, on masked words of the user's unlabelled posts."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import cross_entropy
from transformers import (
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoModelForMaskedLM,
    DataCollatorForLanguageModeling,
    PrinterCallback,
    Trainer,
    set_seed,
)

from smm4h.base.checksums import fingerprint, seal
from smm4h.base.console import say
from smm4h.base.pretrained import load_weights, quiet_transformers
from smm4h.base.processes import world
from smm4h.base.randomness import own_randomness
from smm4h.base.storage import atomic
from smm4h.models.checkpoint import Checkpoint, tokenize
from smm4h.models.encoders import read_config, read_tokenizer
from smm4h.models.families import ModelSpec
from smm4h.models.kernels import reusing_memory
from smm4h.training.arguments import arguments_for
from smm4h.training.callbacks import Progress
from smm4h.training.corpus import cleaned
from smm4h.training.settings import Training
from smm4h.training.trial import BEHAVIOUR, Candidate

WEIGHTS = "encoder.safetensors"
BATCH_SIZE = 32
SETTINGS = Training(learning_rate=1e-4, warmup_steps=0.1, lr_scheduler_type="linear", adam_epsilon=1e-6)


class MaskedTrainer(Trainer):
    """Scores the vocabulary at the masked tokens alone. For a small encoder the rest would double the work."""

    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, **_: Any) -> torch.Tensor:
        labels = inputs.pop("labels")
        masked, vocabulary = labels >= 0, self.model.get_output_embeddings()
        with vocabulary.register_forward_pre_hook(lambda _, given: given[0][masked]):
            logits = model(**inputs).logits
        # Some heads multiply by the embeddings without calling them.
        logits = logits if logits.ndim == 2 else logits[masked]
        return cross_entropy(logits.float(), labels[masked], reduction="sum") / max(1, len(logits))


def has_masked_words(model: ModelSpec) -> bool:
    """Whether a model is an encoder that can be trained on masked words."""
    return model.family.pretrained and type(read_config(model.name)) in MODEL_FOR_MASKED_LM_MAPPING


def pretraining_key(candidate: Candidate) -> str:
    """Return the name of the folder for a candidate's encoder. It has seen no label, so every fold shares it."""
    described = candidate.describe()
    own = [described[key] for key in ("revision", "cleaning", "adaptation")] + [candidate.training.max_length]
    return f"pretrained-{fingerprint([*own, candidate.model.name, BEHAVIOUR])}"


@own_randomness()
@quiet_transformers()
def pretrain(candidate: Candidate, texts: tuple[str, ...], folder: Path) -> None:
    """Train on the posts, and save the encoder's weights."""
    assert candidate.adaptation and candidate.training.max_length
    say(f"  Pretraining {candidate.model} on {len(texts):,} posts")
    set_seed(SETTINGS.seed)
    name, tokenizer = candidate.model.name, read_tokenizer(candidate.model.name)
    model = load_weights(AutoModelForMaskedLM, name, new_head=True, config=read_config(name))
    posts, _ = tokenize(tokenizer, cleaned(texts, candidate.cleaning), candidate.training.max_length)
    training = SETTINGS.but(num_train_epochs=candidate.adaptation.epochs, bf16=candidate.training.bf16)
    progress = Progress(f"{candidate.model}, masked words")
    arguments = arguments_for(model, training, BATCH_SIZE, len(posts), folder.parent)
    arguments.train_sampling_strategy = "group_by_length"
    trainer = MaskedTrainer(
        model,
        arguments,
        DataCollatorForLanguageModeling(tokenizer),
        [row for (row,) in posts],
        callbacks=[progress],
    )
    # The loss is a mean, which the Trainer must not scale by the number of processes.
    trainer.model_accepts_loss_kwargs = False
    trainer.remove_callback(PrinterCallback)
    with progress.bar, reusing_memory():
        trainer.train()

    def save() -> None:
        with atomic(folder) as draft:
            draft.mkdir()
            save_file(
                {key: value.cpu().contiguous() for key, value in model.base_model.state_dict().items()}, draft / WEIGHTS
            )
            seal(draft)

    world().first(save)


@torch.no_grad()
def start_from(folder: Path, network: Checkpoint) -> None:
    """Give a new classifier the encoder that `pretrain` saved. Its pooler and any added tokens stay as they are."""
    own = network.model.base_model.state_dict()
    for name, value in load_file(folder / WEIGHTS).items():
        own[name][: len(value)] = value
