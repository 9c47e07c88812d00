"""How much input is accepted. Each limit is far above real use, and bounds the time and memory of a refusal."""

from pathlib import Path

from smm4h.base.errors import UserError

POST_CHARACTERS = 1_000_000
# Leaves room for the longest post written in JSON's six-character escapes.
LINE_CHARACTERS = 8_000_000
COLUMNS = 16_384
CLASSES = 256
# Kinds of cell in a column of labels, where a post can have several.
COMBINATIONS = 20_000
# For files that are held in memory. `predict` streams, and takes any number of posts.
LOADED_ROWS = 2_000_000
LOADED_CHARACTERS = 500_000_000
# Of more unlabelled posts than this, a run keeps a random sample.
UNLABELLED_ROWS = 250_000
WORKBOOK_BYTES = 1_000_000_000
# Posts compress about 3 to 1.
EXPANSION = 200
FREE_EXPANSION_BYTES = 10_000_000


def check_expansion(path: Path, packed: int, unpacked: int) -> None:
    """Refuse a compression bomb."""
    if unpacked > max(FREE_EXPANSION_BYTES, EXPANSION * packed):
        raise UserError(
            f"{path} unpacks to over {EXPANSION} times its size, which is the limit. "
            "If it does hold posts, save them as an uncompressed CSV."
        )
