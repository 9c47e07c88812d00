"""Saving and loading a neural model as an ordinary Transformers checkpoint."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    logging,
)

from smm4h.errors import UserError
from smm4h.models.registry import register_models


def quiet_transformers() -> None:
    """Turn off the library's bars and its notices about new heads, which would bury our progress."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()


def save_checkpoint(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    """Write a model and its tokenizer, so that both reload as they are."""
    quiet_transformers()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    # BERTweet's loader strips a count from each merge, and its saver writes none.
    if (codes := folder / "bpe.codes").exists():
        codes.write_text("".join(f"{' '.join(merge)} 1\n" for merge in tokenizer.bpe_ranks), encoding="utf-8")


def load_checkpoint(folder: Path) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Read a saved model, running neither code nor pickles from its folder."""
    quiet_transformers()
    register_models()
    try:
        model, found = AutoModelForSequenceClassification.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UserError(f"The model in {folder} is damaged ({type(error).__name__}). Restore or retrain it.") from error
    # Transformers fills in random weights, or an empty vocabulary, for what it does not find.
    if found["missing_keys"] or len(tokenizer) <= len(tokenizer.added_tokens_decoder):
        raise UserError(f"The model in {folder} lacks weights or its vocabulary. Restore or retrain it.")
    return model.eval(), tokenizer


@torch.no_grad()
def fold_calibration(model: PreTrainedModel, scale: float, bias: Sequence[float]) -> None:
    """Make the model's own logits `scale * logits + bias`."""
    *_, last = (part for part in getattr(model, "classifier", model).modules() if isinstance(part, torch.nn.Linear))
    last.weight.mul_(scale)
    last.bias.mul_(scale).add_(torch.tensor(bias))
