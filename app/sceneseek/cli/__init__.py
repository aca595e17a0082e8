"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import atexit
import gc
import sys
from typing import Annotated

import typer

import sceneseek
from sceneseek.cli import downloads, evaluate, maintenance, organise, search, serve, train, words
from sceneseek.cli.console import complain
from sceneseek.errors import SceneseekError

app = typer.Typer(
    help="Find photos by composition and structure.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (serve, search, downloads, organise, words, train, evaluate, maintenance):
    app.add_typer(module.commands)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sceneseek {sceneseek.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """The options that come before a command."""


def _leave_quickly() -> None:
    """Skip the garbage collection at exit, which would walk all the objects that torch and numba have imported."""
    if "triton" not in sys.modules:  # transformers imports Triton, which reports uncollected objects as leaks
        gc.freeze()


def main() -> None:
    atexit.register(_leave_quickly)
    try:
        app(prog_name="sceneseek")
    except SceneseekError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
