"""The settings of `smm4h compress`."""

from smm4h.base.settings import setting
from smm4h.training.settings import Training


class Compression(Training):
    """`smm4h compress` takes these, the training settings for its student, and `data`'s for `--unlabelled`."""

    student: str | None = setting(None, "Any encoder with a fast tokenizer. Unset: a member, or else MiniLM-L6")
    small_student: str | None = setting(
        None, "An encoder to screen posts, or `none`. Unset: [by size](scoring.md#compress)"
    )
    hardest_share: float = setting(0.02, "The share of posts that a large member answers, or 0", ge=0, le=0.5)
    unlabelled_posts: int = setting(20_000, "The most that are drawn. Each costs a pass through the teacher", ge=0)
