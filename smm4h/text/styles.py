"""The cleaning styles: what each family of encoders saw in place of handles, links and emoji."""

from dataclasses import dataclass, replace
from typing import Literal

from smm4h.base.errors import UserError, hint


@dataclass(frozen=True)
class Style:
    """A procedure and its fillers.

    `masks` is Aji et al.'s section 3.2, `words` is the intake paper's section 2.2, and `fillers` replaces only handles
    and links.
    """

    procedure: Literal["none", "fillers", "masks", "words"]
    user: str = ""
    link: str = ""
    lower: bool = False
    # The encoders of 2020 learned emoji under the names of that time.
    emoji_names: Literal["2020", "current"] | None = None
    splits_punctuation: bool = False
    # Version 1 leaves mojibake, knows fewer handles, lets a link run on into any script, and drops combining marks.
    version: int = 2


STYLES: dict[str, Style] = {
    "none": Style("none"),
    "bertweet": Style("masks", "@USER", "HTTPURL", emoji_names="2020", splits_punctuation=True),
    "bertweet-uncased": Style("masks", "@USER", "HTTPURL", lower=True, emoji_names="2020", splits_punctuation=True),
    "ct-bert": Style("masks", "twitteruser", "twitterurl", lower=True, emoji_names="2020"),
    "plain": Style("masks", "@user", "http", emoji_names="current"),
    "pmi": Style("words", "user_mention", "url", lower=True),
    "twitter-roberta": Style("fillers", "@user", "http"),
    # The same, for any encoder: links and handles are over a quarter of a tweet's tokens.
    "fillers": Style("fillers", "@user", "http"),
}
# Models saved in format 1 were trained on these, so their output must never change.
STYLES |= {
    f"{name}-v1": replace(STYLES[name], splits_punctuation=False, version=1)
    for name in ("bertweet", "bertweet-uncased", "ct-bert", "plain", "pmi")
}


def find_style(name: str) -> Style:
    """Return the style called `name`."""
    if name not in STYLES:
        raise UserError(f"There is no cleaning style {name!r}. {hint(str(name), STYLES)}")
    return STYLES[name]
