"""The commands that search and encode."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sceneseek.cli.console import UNSEEN, AsJson, open_library
from sceneseek.cli.downloads import describe_zip, write_new
from sceneseek.cli.filters import FilteredCommand, given_filters
from sceneseek.cli.results import explain_no_results, print_paths, print_results
from sceneseek.errors import InvalidRequestError, NotFoundError
from sceneseek.schemas.modes import DEFAULT_MODE, DEFAULT_WEIGHT, MODES_HELP, ModeName

commands = typer.Typer()


@commands.command(cls=FilteredCommand)
def search(
    context: typer.Context,
    images: Annotated[list[Path] | None, Argument(help="Results are like all of these. - is standard input.")] = None,
    ids: Annotated[list[int] | None, Option("--id", help="A stored image to be like.")] = None,
    unlike: Annotated[list[Path] | None, Option(help="A picture not to be like.")] = None,
    k: Annotated[int, Option("-k", "--k", help="How many results.")] = 10,
    offset: int = 0,
    mode: Annotated[ModeName, Option(help=MODES_HELP)] = DEFAULT_MODE,
    weight: Annotated[float, Option(help="From where things are, 0, to what they are made of, 1.")] = DEFAULT_WEIGHT,
    exact: Annotated[bool, Option("--exact", help="Score every image.")] = False,
    crop: Annotated[str | None, Option(help="x0,y0,x1,y1 in shares of the image.")] = None,
    mask: Annotated[str | None, Option(help="Cells of a 6x6 grid, from 0 in reading order.")] = None,
    paint: Annotated[str | None, Option(help="36 cells: s subject, e empty, k sky, g ground, . any.")] = None,
    text: Annotated[str | None, Option(help="What the photo shows. Needs `sceneseek enable words`.")] = None,
    aspect: Annotated[str | None, Option(help="Find the best crops of a shape: 3:1, 1.91 or query.")] = None,
    different_subject: Annotated[bool, Option("--different-subject", help="Not the examples' subject.")] = False,
    mirror: Annotated[bool, Option("--mirror", help="Also match left-right flips.")] = False,
    collapse: Annotated[bool, Option("--collapse", help="Fold near-duplicates.")] = False,
    max_distance: Annotated[float | None, Option(rich_help_panel="Filters")] = None,
    zip_file: Annotated[Path | None, Option("--zip", help="A new zip, for the results or their crops.")] = None,
    csv_file: Annotated[Path | None, Option("--csv", help="A new CSV, for the results and their boxes.")] = None,
    as_json: AsJson = False,
    paths: Annotated[bool, Option("--paths", help="Print only the files' paths, one a line.")] = False,
) -> None:
    """List the photos composed most like a picture, a painted frame, a phrase or a colour."""
    from sceneseek.cli.running_server import ask_server

    if as_json and paths:
        raise InvalidRequestError("give `--json` or `--paths`, not both")
    for file in (zip_file, csv_file):
        if file and file.exists():  # checked first, so that a refusal leaves neither file behind
            raise InvalidRequestError(f"{file} exists: name a new file")
    not_options = {"images", "ids", "unlike", "zip_file", "csv_file", "as_json", "paths"}
    options = {name: value for name, value in context.params.items() if name not in not_options and value is not None}
    filters = given_filters(context)
    options |= filters
    liked, disliked = _pictures(images or []), _pictures(unlike or [])
    answer = None
    if not (zip_file or csv_file):
        answer = ask_server("/search", options | {"like_files": liked, "like_ids": ids or [], "unlike_files": disliked})
    if answer is None:
        with open_library() as library:
            matches = library.search([*liked, *(ids or [])], disliked, **options)
            if csv_file:
                write_new(csv_file, library.export_csv(matches))
            if zip_file:
                write_new(zip_file, library.export_zip(matches))
                print(*describe_zip(zip_file, "files"), sep="\n", file=sys.stderr)
        results = [match.model_dump(mode="json") for match in matches]
        answer = {"results": results, "next_offset": matches.next_offset, "unseen": matches.unseen}

    if as_json:
        print(json.dumps(answer))
    elif not answer["results"]:
        print(explain_no_results(options, filters), file=sys.stderr)
    elif paths:
        print_paths(answer["results"])
    else:
        print_results(answer["results"])
    if answer["unseen"]:
        print(UNSEEN.format(answer["unseen"]), file=sys.stderr)


@commands.command()
def encode(images: Annotated[list[Path], Argument(help="Pictures, or - for standard input.")]) -> None:
    """Print each picture's codes as a line of JSON: where things are (y), and what they are made of (β)."""
    with contextlib.ExitStack() as stack:
        try:
            library = open_library()
        except NotFoundError:
            print("There is no library here, so these are the codes that a new one would give.", file=sys.stderr)
            home = stack.enter_context(tempfile.TemporaryDirectory())
            library = open_library(create=True, home=home, database_url=None, store_url=None)
        stack.enter_context(library)
        for image in _pictures(images):
            print(library.encode(image).model_dump_json())


def _pictures(paths: list[Path]) -> list[Path | bytes]:
    return [sys.stdin.buffer.read() if path == Path("-") else path for path in paths]
