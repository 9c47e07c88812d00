"""How candidates are named, and the conventions that each pretrained encoder expects."""

import re
from dataclasses import dataclass
from pathlib import Path

from smm4h.errors import UserError, suggest
from smm4h.models.cnn_bigru.options import ABLATIONS

LINEAR = "linear"
CNN_BIGRU = "attentive-cnn-bigru"
HEADS = {"B1": "default", "B2": "nonlinear", "B3": "bilstm", "B4": "bilstm-attention"}


@dataclass(frozen=True)
class Backbone:
    """The cleaning style, case and length of an encoder's pretraining. `lower_case=None` trusts its tokenizer."""

    style: str = "plain"
    lower_case: bool | None = None
    max_length: int = 256


# The first pattern found in a Hub id or a folder's name wins.
BACKBONES = {
    r"bertweet-large": Backbone("bertweet"),
    r"bertweet.*uncased": Backbone("bertweet-uncased", max_length=128),
    r"bertweet": Backbone("bertweet", max_length=128),
    r"covid-twitter-bert|(?<![a-z])ct-bert": Backbone("ct-bert", lower_case=True, max_length=96),
    r"biobert|bio_clinicalbert": Backbone(lower_case=False),
    rf"^{CNN_BIGRU}$": Backbone("pmi", max_length=128),
}


def backbone(name: str) -> Backbone:
    """Return the conventions for a Hub id or a folder."""
    if (Path(name) / "bpe.codes").exists():
        name += "-bertweet"
    return next((row for key, row in BACKBONES.items() if re.search(key, Path(name).name.lower())), Backbone())


@dataclass(frozen=True)
class Candidate:
    """A model to train: an encoder and its head, the CNN-BiGRU and its ablation, or the linear model."""

    name: str
    variant: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Candidate":
        """Read `name` or `name:variant`, as in `FacebookAI/roberta-base:B3` or `attentive-cnn-bigru:M2`."""
        match = re.fullmatch(r"(.+):([\w-]+)", text)
        if not match or Path(text).is_dir():
            return cls(text)
        name, variant = match.groups()
        known = [*ABLATIONS] if name == CNN_BIGRU else [*HEADS, *HEADS.values()]
        if variant not in known:
            raise UserError(f"{name} has no variant {variant!r}. {suggest(variant, known)}")
        return cls(name, HEADS.get(variant, variant))

    @property
    def is_encoder(self) -> bool:
        """Whether it is a pretrained Transformers encoder."""
        return self.name not in (LINEAR, CNN_BIGRU)

    @property
    def public_name(self) -> str:
        """Its name with no local path in it."""
        return Path(self.name).name if Path(self.name).is_dir() else self.name
