"""Getting data out and back in, and checking on a library."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sceneseek.cli.console import complain, open_library, printable
from sceneseek.cli.downloads import describe_zip, write_new
from sceneseek.cli.filters import FilteredCommand, given_filters
from sceneseek.errors import InvalidRequestError

commands = typer.Typer()


@commands.command(cls=FilteredCommand)
def export(context: typer.Context, output: Annotated[Path, Argument(help="A new folder.")]) -> None:
    """Write ids, metadata, y and β for pandas and NumPy."""
    with open_library() as library:
        print(f"{library.export(output, **given_filters(context))} images exported to {output}")


@commands.command(cls=FilteredCommand)
def export_xmp(
    context: typer.Context,
    file: Annotated[Path, Argument(help="A new zip file.")],
    ids: Annotated[list[int] | None, Option("--id", help="Only these images.")] = None,
) -> None:
    """Write XMP sidecars with tags, ratings, titles and captions, to copy beside the photos.

    Unless all the photos are in one indexed folder, each of those, and the uploads, gets a folder in the zip.
    """
    filters = given_filters(context)
    if ids and filters:
        raise InvalidRequestError("give `--id` or filters, not both")
    with open_library() as library:
        chosen = [library.image(id) for id in ids] if ids else list(library.images(**filters))
        write_new(file, library.export_xmp(chosen))
    print(*describe_zip(file, "sidecars"), sep="\n")


@commands.command()
def backup(file: Annotated[Path, Argument(help="A new zip file.")]) -> None:
    """Back up everything but the files of indexed folders, also while serving."""
    with open_library() as library:
        lost = library.backup(file)
    print(f"Wrote {file}")
    if lost:
        complain(f"{len(lost)} uploads are lost from the file store and so from the backup, such as {lost[0]}")
        raise typer.Exit(1)


@commands.command()
def restore(
    file: Path, overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing library.")] = False
) -> None:
    """Restore a backup, to SQLite or Postgres."""
    from sceneseek.library import Library

    print(f"{Library.restore_backup(file, overwrite=overwrite)} images restored")


@commands.command()
def doctor() -> None:
    """Check the database, files, index and device, and say how to mend them."""
    with open_library() as library:
        findings = library.examine()
    for finding in findings:
        print(f"{'PROBLEM' if finding.remedy else 'ok':8}{finding.subject:12}{printable(finding.detail)}")
        if finding.remedy:
            print(f"{'':20}To mend: {finding.remedy}")
    if any(finding.remedy for finding in findings):
        raise typer.Exit(1)
