"""The commands that save photos and crops as files."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from sceneseek.cli.console import open_library, printable
from sceneseek.cli.filters import FilteredCommand, given_filters
from sceneseek.errors import InvalidRequestError

if TYPE_CHECKING:
    from sceneseek.library import Library
    from sceneseek.transfer.picks import AnyPick

commands = typer.Typer()

NewFile = Annotated[Path, Argument(help="A new file.")]
Picks = Annotated[
    list[str] | None, Option("--pick", help="An id, or an id and a box as in 42:0.1,0,0.9,0.4. Can be repeated.")
]


@commands.command()
def crop(
    image_id: Annotated[int, Argument(metavar="ID")],
    box: Annotated[str, Argument(help="x0,y0,x1,y1 in shares of the image.")],
    folder: Annotated[Path, Argument(help="Where to put it.")] = Path(),
) -> None:
    """Save a part of an original at full size, and print the new file's path."""
    with open_library() as library:
        cutout = library.crop(image_id, box)
    folder.mkdir(parents=True, exist_ok=True)
    write_new(folder / cutout.name, [cutout.data])
    print(printable(folder / cutout.name))


@commands.command(cls=FilteredCommand)
def export_zip(context: typer.Context, file: NewFile, picks: Picks = None) -> None:
    """Write a zip of some picks, each cropped to its box; or of all the originals that pass the filters."""
    with open_library() as library:
        write_new(file, library.export_zip(_chosen(library, picks, given_filters(context))))
    print(*describe_zip(file, "files"), sep="\n")


@commands.command(cls=FilteredCommand)
def export_csv(context: typer.Context, file: NewFile, picks: Picks = None) -> None:
    """Write a CSV of some picks with their boxes; or of all the images that pass the filters."""
    with open_library() as library:
        write_new(file, library.export_csv(_chosen(library, picks, given_filters(context))))
    print(f"Wrote {printable(file)}")


def write_new(file: Path, blocks: Iterable[bytes]) -> None:
    """Write a file that does not exist yet. If that fails half way, nothing is left of it."""
    output = file.open("xb")
    try:
        with output:
            output.writelines(blocks)
    except BaseException:
        file.unlink()
        raise


def describe_zip(file: Path, members: str) -> list[str]:
    """Return lines that say what an export left out, how many `members` it holds, and what its comment is."""
    from sceneseek.transfer.zip_export import ABSENT

    with zipfile.ZipFile(file) as written:
        count = sum(name != ABSENT for name in written.namelist())
        absent = written.read(ABSENT).decode().splitlines() if ABSENT in written.namelist() else []
        comment = written.comment.decode(errors="replace").splitlines()
    lines = [*(f"left out: {line}" for line in absent), f"{count} {members} written to {file}", *comment]
    return list(map(printable, lines))


def _chosen(library: "Library", picks: list[str] | None, filters: dict[str, Any]) -> Iterable["AnyPick"]:
    from sceneseek.schemas.requests import Pick, checked

    if not picks:
        return library.images(**filters)
    if filters:
        raise InvalidRequestError("give `--pick` or filters, not both")
    return [(library.image(pick.id), pick.box) for pick in (checked(Pick, text) for text in picks)]
