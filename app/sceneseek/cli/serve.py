"""The commands that serve a library and add photos to it."""

from typing import Annotated

import typer
from typer import Argument, Option

from sceneseek.cli.console import UNSEEN, follow, open_library, printable

commands = typer.Typer()

Tags = Annotated[list[str] | None, Option("--tag", help="Can be repeated.")]
Metadata = Annotated[str | None, Option(help="A JSON object.")]


@commands.command()
def serve(
    folders: Annotated[list[str] | None, Argument(help="Indexed in the background, and watched.")] = None,
    host: Annotated[str, Option(help="Any but a loopback address needs SCENESEEK_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    root_path: Annotated[str, Option(help="The sub-path under which a reverse proxy serves it.")] = "",
    json_logs: Annotated[bool, Option("--json-logs", help="Log JSON lines, one for every request too.")] = False,
) -> None:
    """Serve the page and the API."""
    from sceneseek.api import server
    from sceneseek.schemas.requests import checked
    from sceneseek.settings import Settings

    server.configure_logs(json_logs)
    with server.listen(host, port, checked(Settings, {})) as listener, open_library(create=True) as library:
        if folders:
            library.submit(*folders)
        server.serve(library, listener, root_path)


@commands.command()
def index(
    paths: Annotated[list[str], Argument(help="Folders, photos, zip or tar archives, or s3:// prefixes.")],
    collection: str | None = None,
    tags: Tags = None,
    metadata: Metadata = None,
    list_skipped: Annotated[bool, Option("--list-skipped", help="Say which files were passed over, and why.")] = False,
) -> None:
    """Index photos, also while a server runs. Only what has changed is read again."""
    with open_library(create=True) as library:
        job = follow(
            library,
            "Indexing",
            lambda show: library.index(
                *paths, progress=show, collection=collection, tags=tags or [], metadata=metadata
            ),
        )
        if list_skipped:
            for skip in library.skipped(job.id):
                print(f"skipped: {printable(skip.name)}: {printable(skip.reason)}")
        unseen = library.health().unseen
    gone = f", {job.missing} gone" if job.missing else ""
    print(f"{job.indexed} indexed, {job.skipped} skipped, {job.failed} failed{gone} ({job.rate or 0:.0f} files/s)")
    if unseen:
        print(UNSEEN.format(unseen))
