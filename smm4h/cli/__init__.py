"""The `smm4h` command. Each command imports what it needs, so that help and mistakes answer at once."""

import errno
import sys

from smm4h.base.errors import UserError, is_out_of_memory
from smm4h.cli import files, models, study
from smm4h.cli.app import app

__all__ = ["app", "files", "main", "models", "study"]


def explain(error: Exception) -> str | None:
    """Return a short message for a fault that the user can mend, or None for one that is ours."""
    # Libraries written in Rust and C++ report a full disk in their own exception types.
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if full or any(
        sign in str(error) for sign in ("No space left", "File too large", "unexpected pos", "write failed")
    ):
        return "The disk is full. Free some space and repeat the command: nothing that was finished is lost."
    if is_out_of_memory(error):
        return "There is not enough memory. Close other programs that use it, or take a smaller model."
    if isinstance(error, ModuleNotFoundError):
        return f"This needs {error.name}, which is not installed. Install smm4h again, without --no-deps."
    return str(error) if isinstance(error, UserError | OSError) else None


def main() -> None:
    """Run the command line."""
    try:
        app(prog_name="smm4h")
    except SystemExit as stop:
        if stop.code == 130:
            print("\nInterrupted. Repeat the command to go on from here.", file=sys.stderr)
        raise
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        from smm4h.base.console import printable

        sys.exit(printable(f"Error: {message}"))
