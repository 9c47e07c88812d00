"""The one error that users are meant to see."""

from collections import Counter
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

Check = Callable[[], Any]
# What PyTorch, CUDA, cuBLAS and cuDNN say, each in a RuntimeError, when an allocation fails.
NO_MEMORY = ("can't allocate memory", "out of memory", "_ALLOC_FAILED", "_ALLOCATION_FAILED")


class UserError(ValueError):
    """A problem that the user can fix. Its message names the cause and the fix, and never quotes a post."""


def damaged(what: object, cause: str = "") -> UserError:
    """Return the error for a stored file or folder that cannot be trusted."""
    cause = cause and f" ({cause})"
    return UserError(f"{what} is missing or damaged{cause}. Restore it, or repeat the command that made it.")


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an error is a failed allocation, on any device."""
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in NO_MEMORY)


def refuse(problems: Iterable[str]) -> None:
    """Raise one error that holds all the problems, if there are any."""
    if distinct := dict.fromkeys(problems):
        raise UserError("\n".join(distinct))


def check_once(keys: Iterable[str]) -> None:
    """Refuse a setting or an option that is given twice, since one of its values would be lost."""
    refuse(f"{key} is given {times} times, and takes one value." for key, times in Counter(keys).items() if times > 1)


def hint(word: str, known: Iterable[str]) -> str:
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
    refuse(problems)
    return results
