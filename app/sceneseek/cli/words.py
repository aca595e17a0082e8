"""Turning the search by words on and off."""

from typing import Annotated

import typer
from typer import Option

from sceneseek.cli.console import follow, open_library, printable

commands = typer.Typer()
enable = typer.Typer(no_args_is_help=True)
disable = typer.Typer(no_args_is_help=True)
commands.add_typer(enable, name="enable", help="Turn on an optional signal.")
commands.add_typer(disable, name="disable", help="Turn off an optional signal.")


@enable.command("words")
def enable_words(
    model: Annotated[
        str | None, Option(help="An image-text model's name on the Hugging Face hub, or a folder.")
    ] = None,
) -> None:
    """Search by what photos show. It downloads a model, and shows it every photo. Run it again to resume."""
    from sceneseek.signals import words

    with open_library(create=True) as library:
        name = words.spelling(model or library.health().words or words.DEFAULT)
        size = words.download_size(name)
        if size:
            print(f"Downloading {printable(name)}: {size / 1e6:,.0f} MB", flush=True)
        job = follow(library, "Looking", lambda show: library.enable_words(name, show))
    print(f"Words are on, with {printable(name)}. It saw {job.indexed} new photos ({job.rate or 0:.0f}/s)")


@disable.command("words")
def disable_words() -> None:
    """Drop what the image-text model has seen. Its download stays in the Hugging Face cache."""
    with open_library() as library:
        library.disable_words()
    print("Words are off")
