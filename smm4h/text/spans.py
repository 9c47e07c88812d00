"""Changing a post around the parts that must stay as they are."""

import re
from collections.abc import Callable


def change_outside(kept: re.Pattern[str], text: str, change: Callable[[str], str], gap: str = "") -> str:
    """Apply `change` to each stretch of text between the matches of `kept`, and join all the parts with `gap`."""
    parts, start = [], 0
    for match in kept.finditer(text):
        parts += [change(text[start : match.start()]), match[0]]
        start = match.end()
    return gap.join([*parts, change(text[start:])])
