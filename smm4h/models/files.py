"""The names of the files that smm4h writes in a model's folder. Anything else there is the user's."""

import re
from pathlib import Path

from smm4h.models.families import FAMILIES

MANIFEST = "smm4h.json"
# A compressed model's screens: a linear model, a small encoder, and the student if a large encoder follows it.
SCREENS = LINEAR_SCREEN, SMALL_SCREEN, STUDENT_SCREEN = "screen", "small", "student"
# Which posts a model learnt from. It goes with local copies, and is never uploaded.
SEEN = "seen.npy"
SETTINGS = ("config.json", "tokenizer_config.json", "special_tokens_map.json")
TOKENIZER = (
    *("tokenizer.json", "added_tokens.json", "vocab.json", "vocab.txt", "merges.txt", "bpe.codes"),
    *("sentencepiece.bpe.model", "sentencepiece.model", "spiece.model", "spm.model", "tokenizer.model"),
)
WEIGHTS = tuple(sorted({family.weights for family in FAMILIES}))
# All that loading may read. None is code or a pickle.
LOADED = (MANIFEST, *SETTINGS, *TOKENIZER, *WEIGHTS)
# Our architectures' modules, which are copied into a folder for plain Transformers.
CODE = {source.name: source for source in Path(__file__).parent.glob("*/[a-z]*.py")}
# The folders that hold a model inside another.
PART = re.compile("|".join([r"members/\d+", *SCREENS]))


def is_model_file(path: str) -> bool:
    """Whether smm4h could have written a file with this path inside a model's folder."""
    folder, _, name = path.rpartition("/")
    return (name in (*LOADED, SEEN) or name in CODE) and bool(not folder or PART.fullmatch(folder))
