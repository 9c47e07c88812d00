"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A problem that the user can fix. Its message names the cause and the fix, and never quotes a post."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known word nearest to `word`, or lists them all."""
    options = sorted(known)
    nearest = get_close_matches(word, options, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(options)}."
