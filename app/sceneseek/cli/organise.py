"""Organising a library."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sceneseek.cli.console import AsJson, follow, open_library, print_table, printable

if TYPE_CHECKING:
    from sceneseek.schemas.records import Root

commands = typer.Typer()
roots = typer.Typer()
commands.add_typer(roots, name="roots")


@roots.callback(invoke_without_command=True)
def list_roots(context: typer.Context) -> None:
    """List the indexed folders, or relocate or forget one."""
    if context.invoked_subcommand is None:
        with open_library() as library:
            rows = [(root.id, root.images, _state(root), root.path) for root in library.roots()]
        print_table(["id", "images", "state", "path"], rows)


def _state(root: "Root") -> str:
    if root.offline:
        return "offline"
    return "paused" if root.paused else "online"


@roots.command()
def relocate(old: str, new: str) -> None:
    """Say that an indexed folder is now somewhere else. Ids and metadata stay."""
    with open_library() as library:
        library.relocate(old, new)


@roots.command()
def forget(folder: str, yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False) -> None:
    """Purge a folder's images, with their tags and metadata. Its files are not touched."""
    if not yes:
        typer.confirm(f"Forget the images of {printable(folder)} for good, with their tags and metadata?", abort=True)
    with open_library() as library:
        library.forget(folder)


@commands.command()
def annotate(
    csv: Annotated[Path, Argument(help="With a column `name`, `path` or `id`; or from `exiftool -csv`.")],
    encoding: Annotated[str | None, Option(help="Such as cp1252, for a file that is not in Unicode.")] = None,
) -> None:
    """Set tags, collections and metadata from a CSV."""
    with open_library() as library:
        imported = library.import_csv(csv, encoding)
    for name in imported.unmatched:
        print(f"no such image: {printable(name)}")
    print(f"{imported.updated} images updated")


@commands.command()
def duplicates(collection: str | None = None, as_json: AsJson = False) -> None:
    """Find and list groups of near-duplicates."""
    with open_library() as library:
        follow(library, "Comparing", lambda show: library.find_duplicates(collection, show))
        page = library.duplicates()
        groups = page.groups
        while page.next:
            page = library.duplicates(cursor=page.next)
            groups += page.groups
    if as_json:
        print(json.dumps({"groups": [[image.model_dump(mode="json") for image in group] for group in groups]}))
    else:
        rows = (
            (n, image.id, f"{image.width}x{image.height}", image.name)
            for n, group in enumerate(groups, 1)
            for image in group
        )
        print_table(["group", "id", "size", "name"], rows)


@commands.command()
def purge(missing: Annotated[bool, Option("--missing", help="Also the images whose file is gone.")] = False) -> None:
    """Forget deleted images for good, with their uploads and thumbnails."""
    with open_library() as library:
        print(f"{library.purge(missing)} images purged")


@commands.command()
def reindex(
    model: Annotated[str | None, Option(help="`default`, `classic`, `paper` or a weights file.")] = None,
) -> None:
    """Convert the library to other weights. The old codes serve until it ends.

    Without --model, it resumes an interrupted conversion, or else makes any codes that the library's own model lacks.
    """
    with open_library(create=model is not None, model=None) as library:
        follow(library, "Encoding", lambda show: library.reindex(model, show))
        health = library.health()
    print(f"The library now uses {health.model}")
    if health.advice:
        print(health.advice)
