"""The `cutis` command. Each module of `commands` gives one subcommand, as its `command`."""

import io
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from cutis.cli import commands
from cutis.errors import CutisError, PhotoError
from cutis.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"cutis {__version__}")
        raise typer.Exit


@app.callback()
def _cutis(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Measure a face from a photograph, offline. A research tool, not a medical device."""


for _module in pkgutil.iter_modules(commands.__path__):
    _command = import_module(f"{commands.__name__}.{_module.name}").command
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_module.name)
    else:
        app.command(_module.name)(_command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows has no "Δ", and few alphabets.
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="cutis")
    except (CutisError, OSError) as error:
        print(f"cutis: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, PhotoError) else 2)
