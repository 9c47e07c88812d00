"""Posts that hold nothing to classify."""

import re

# Reddit writes these in place of a post. The longest form ends in a link to its rules.
_REMOVED = re.compile(
    r"\\?\[ ?(?:removed|deleted|unavailable)(?: by (?:user|moderator|reddit\b[^\n]{0,150}?))? ?\\?\]", re.IGNORECASE
)


def is_blank(text: str) -> bool:
    """Tell whether a post is empty, or only the mark that Reddit leaves for a removed or deleted one."""
    text = text.strip()
    return not text or (text[-1] == "]" and _REMOVED.fullmatch(text) is not None)
