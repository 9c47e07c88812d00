"""The conventions that each pretrained encoder expects."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Backbone:
    """The style, case and greatest length of an encoder's pretraining. `lower_case=None` trusts its tokenizer."""

    style: str = "plain"
    lower_case: bool | None = None
    max_length: int = 8192


# The first pattern found in a Hub id or a folder's name wins.
BACKBONES = {
    r"bertweet-large": Backbone("bertweet"),
    r"bertweet.*uncased": Backbone("bertweet-uncased", max_length=128),
    r"bertweet": Backbone("bertweet", max_length=128),
    r"covid-twitter-bert|(?<![a-z])ct-bert": Backbone("ct-bert", lower_case=True, max_length=96),
    r"twitter-(xlm-)?roberta": Backbone("twitter-roberta"),
    r"biobert|bio_clinicalbert": Backbone(lower_case=False),
}


def backbone(name: str) -> Backbone:
    """Return the conventions for a Hub id or a folder."""
    if (Path(name) / "bpe.codes").exists():
        name += "-bertweet"
    return next((row for key, row in BACKBONES.items() if re.search(key, Path(name).name.lower())), Backbone())
