"""Entry point of the `nnrt` command line."""

import importlib
import io
import pkgutil
import sys
import warnings

import typer

import nnrt

from . import commands
from .terminal import plain


def make_app() -> typer.Typer:
    """Builds the Typer app. Module `commands.NAME` supplies subcommand NAME as `command`."""
    app = typer.Typer(
        help=nnrt.__doc__,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        app.command(module.name)(command)
    return app


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"nnrt: warning: {plain(message)}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Runs the command line. The exit status is 2 for a user error and 1 for a failed check."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Labels and names need not fit the locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            make_app()(arguments, prog_name="nnrt")
    except nnrt.Error as error:
        print(f"nnrt: {plain(error)}", file=sys.stderr)
        sys.exit(2)
