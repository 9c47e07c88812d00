"""What the commands share: the parser, and the options that several have."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from smm4h import __version__
from smm4h.base.errors import UserError, check_once
from smm4h.base.processes import launched_processes

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Model = Annotated[str, Argument(metavar="MODEL", help="A model folder, a run folder or a Hub id.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Pairs = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeat for more.")]
Ray = Annotated[str | None, Option(metavar="local|ADDRESS", help="Spread the work over Ray workers.")]


class Command(TyperCommand):
    """A command that refuses a single-valued option given twice. The stock parser keeps the last in silence."""

    def parse_args(self, context: Any, words: list[str]) -> list[str]:
        *_, given = self.make_parser(context).parse_args(list(words))
        check_once(option.opts[0] for option in given if not (option.multiple or getattr(option, "is_flag", True)))
        return super().parse_args(context, words)


command = app.command(cls=Command)


def settings_in(pairs: list[str] | None) -> dict[str, Any]:
    """Return the values of `--set`."""
    from smm4h.recipe.loading import parse_overrides

    return parse_overrides(pairs or [])


def reading_options_in(pairs: list[str] | None, ignored: tuple[str, ...]) -> dict[str, Any]:
    """Return those of a command that only reads files."""
    from smm4h.recipe.effects import reading_options

    return reading_options(settings_in(pairs), ignored)


def show_result(text: str) -> None:
    """Print what a command found."""
    from smm4h.base.console import print_result

    print_result(text)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find health reports in social-media posts."""
    if launched_processes() > 1 and context.invoked_subcommand not in ("run", "train", "predict"):
        raise UserError(f"{context.invoked_subcommand} uses one process. Start it without `accelerate launch`.")
