"""The one error that users are meant to see."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

Check = Callable[[], Any]


class UserError(ValueError):
    """A problem that the user can fix. Its message names the cause and the fix, and never quotes a post."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known word nearest to `word`, or lists them all."""
    options = sorted(known)
    nearest = get_close_matches(word, options, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(options)}."


def check_all(checks: Iterable[Check]) -> list[Any]:
    """Run every check and return what each gave, or raise one error that holds all of their messages."""
    results, problems = [], []
    for check in checks:
        try:
            results.append(check())
        except UserError as error:
            problems.append(str(error))
    if problems:
        raise UserError("\n".join(dict.fromkeys(problems)))
    return results
