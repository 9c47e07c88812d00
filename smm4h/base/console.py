"""Showing things: messages and bars on standard error, results on standard output, and users' text as text."""

import math
import os
import re
from numbers import Integral

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

# Markup and emoji codes are off because file names and labels are the user's text.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, quiet=os.environ.get("RANK", "0") != "0")
# What a terminal would obey, and what reverses the direction of the text after it.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#]")

Cell = str | float | int | None


def printable(text: str) -> str:
    """Return text with no control character but tabs and line breaks."""
    return _CONTROLS.sub(" ", text)


def show(cell: Cell | list[str]) -> str:
    """Return a value as one line of printable text. A float is a fraction, and shows as a percentage."""
    if isinstance(cell, list):
        return ", ".join(map(show, cell)) or "[]"
    if isinstance(cell, str):
        return " ".join(printable(cell).split())
    if cell is None or math.isnan(cell):
        return "-"
    return f"{cell:,}" if isinstance(cell, Integral) else f"{100 * cell:.1f}"


def escape_markdown(text: str) -> str:
    """Return text that Markdown shows as it is, on one line."""
    return _MARKDOWN.sub(r"\\\g<0>", show(text))


def print_result(text: str) -> None:
    """Print what a command found. Of several launched processes, only the first does."""
    if not console.quiet:
        print(printable(text), flush=True)


def say(message: str) -> None:
    """Tell the user something. Of several launched processes, only the first speaks."""
    console.print(printable(message), soft_wrap=True)


def progress_bar() -> Progress:
    """Return a bar with a count and the time left, which shows only on a terminal."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def duration(seconds: float) -> str:
    """Write a length of time in the unit that suits it."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
