"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import atexit
import gc
import sys

import typer

from sceneseek.cli import downloads, evaluate, organise, search, serve, train, upkeep, words
from sceneseek.cli.console import complain
from sceneseek.errors import SceneseekError

app = typer.Typer(
    help="Find photos by composition and structure.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (serve, search, downloads, organise, words, train, evaluate, upkeep):
    app.add_typer(module.commands)


def main() -> None:
    atexit.register(gc.freeze)  # or leaving would walk all that torch and numba have imported
    try:
        app(prog_name="sceneseek")
    except SceneseekError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
