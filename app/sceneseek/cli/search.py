"""The commands that search and encode."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sceneseek.cli.console import UNSEEN, AsJson, open_library, print_table
from sceneseek.cli.downloads import describe_zip, write_new
from sceneseek.cli.filters import OPTIONS, Filters, with_filters
from sceneseek.schemas.modes import DEFAULT_MODE, DEFAULT_WEIGHT, MODES_HELP, ModeName

commands = typer.Typer()


@commands.command()
@with_filters
def search(
    filters: Filters,
    context: typer.Context,
    images: Annotated[list[Path] | None, Argument(help="Results are like all of these.")] = None,
    ids: Annotated[list[int] | None, Option("--id", help="A stored image to be like.")] = None,
    unlike: Annotated[list[Path] | None, Option(help="A picture not to be like.")] = None,
    k: Annotated[int, Option("-k", "--k", help="How many results.")] = 10,
    offset: int = 0,
    mode: Annotated[ModeName, Option(help=MODES_HELP)] = DEFAULT_MODE,
    weight: Annotated[float, Option(help="In blend: 0 is layout alone, 1 structure alone.")] = DEFAULT_WEIGHT,
    exact: Annotated[bool, Option("--exact", help="Score every image.")] = False,
    crop: Annotated[str | None, Option(help="x0,y0,x1,y1 in shares of the image.")] = None,
    mask: Annotated[str | None, Option(help="Cells of a 6x6 grid, from 0 in reading order.")] = None,
    paint: Annotated[str | None, Option(help="36 cells: s subject, e empty, k sky, g ground, . any.")] = None,
    text: Annotated[str | None, Option(help="What the photo shows. Needs `sceneseek enable words`.")] = None,
    different_subject: Annotated[bool, Option("--different-subject", help="Not the examples' subject.")] = False,
    mirror: Annotated[bool, Option("--mirror", help="Also match left-right flips.")] = False,
    collapse: Annotated[bool, Option("--collapse", help="Fold near-duplicates.")] = False,
    max_distance: Annotated[float | None, Option(rich_help_panel="Filters")] = None,
    zip_file: Annotated[Path | None, Option("--zip", help="A new zip, for the results or their crops.")] = None,
    csv_file: Annotated[Path | None, Option("--csv", help="A new CSV, for the results and their boxes.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the photos composed most like a picture, a painted frame or a phrase."""
    from sceneseek.schemas.requests import SearchOptions

    options = {
        name: value
        for name, value in context.params.items()
        if name in SearchOptions.model_fields.keys() - OPTIONS and value is not None
    }
    with open_library() as library:
        matches = library.search([*(images or []), *(ids or [])], unlike or [], **options | filters)
        if csv_file:
            write_new(csv_file, library.export_csv(matches))
        if zip_file:
            write_new(zip_file, library.export_zip(matches))
            print(*describe_zip(zip_file, "files"), sep="\n", file=sys.stderr)
    if as_json:
        print(json.dumps({"results": [match.model_dump(mode="json") for match in matches], "unseen": matches.unseen}))
    elif matches:
        rows = (
            (
                m.id,
                m.distance,
                "" if m.closeness is None else f"{m.closeness:.0%}",
                m.name + " (mirrored)" * m.mirrored + f" (+{len(m.duplicates)})" * bool(m.duplicates),
            )
            for m in matches
        )
        print_table(["id", "distance", "closeness", "name"], rows)
    else:
        print("No results. `sceneseek index FOLDER` adds photos.")
    if matches.unseen:
        print(UNSEEN.format(matches.unseen), file=sys.stderr)


@commands.command()
def encode(images: list[Path]) -> None:
    """Print each picture's y and β as a line of JSON."""
    with open_library() as library:
        for image in images:
            print(library.encode(image).model_dump_json())
