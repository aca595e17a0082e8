"""What commands share: opening the library, progress bars, and printing users' text as text."""

import contextlib
import gc
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:
    from sceneseek.library import Library
    from sceneseek.schemas.records import Job

Device = Annotated[str, typer.Option(envvar="SCENESEEK_DEVICE", help="auto, cpu, cuda or cuda:N.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
UNSEEN = "Words have yet to see {} photos. A server sees to that, or run `sceneseek enable words`."


def open_library(create: bool = False, **settings: Any) -> "Library":
    """Open the library that the settings name. Only a command that may begin a library passes `create`."""
    gc.disable()  # importing makes a great many lasting objects, and no garbage
    from sceneseek.library import Library

    gc.freeze()
    gc.enable()
    return Library(create=create, **settings)


def printable(text: object) -> str:
    """Replace terminal escapes, and characters that the terminal lacks. A file's name may hold either."""
    encoding = sys.stdout.encoding or "utf-8"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", str(text)).encode(encoding, "replace").decode(encoding)


def complain(message: str) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*(Column(Text(printable(heading))) for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(f"{cell:.3f}" if isinstance(cell, float) else printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


@contextlib.contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that reports a stage, its steps done and its total. Without a terminal it prints lines."""
    from rich import progress  # imported late, so that a search does not wait for it

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "{task.fields[rate]}",
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=Console(stderr=True)) as bars:
        tasks: dict[str, progress.TaskID] = {}
        due = bars.get_time() + 10

        def report(stage: str, done: int, total: int) -> None:
            nonlocal due
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, rate="")
            task = bars.tasks[tasks[stage]]
            bars.update(task.id, completed=done, total=total or None, rate=_rate(task.speed))
            if not bars.console.is_terminal and bars.get_time() > due:
                bars.console.print(bars.make_tasks_table([task]))
                due = bars.get_time() + 10

        yield report


def _rate(speed: float | None) -> str:
    if not speed:
        return ""
    return f"{speed:.0f}/s" if speed > 10 else f"{speed:.1f}/s"


def follow(library: "Library", stage: str, run: Callable[[Callable[["Job"], None]], "Job"]) -> "Job":
    """Run a job under a progress bar, list the files that failed, and exit if the job itself did."""
    with progress_bars() as report:
        job = run(lambda job: report(stage, job.indexed + job.skipped + job.failed, job.total))
    for failure in library.failures(job.id):
        print(f"failed: {printable(failure.name)}: {printable(failure.reason)}")
    if job.state != "done":
        complain(job.error or f"the job was {job.state}")
        raise typer.Exit(1)
    return job
