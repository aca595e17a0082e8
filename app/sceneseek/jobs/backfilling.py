"""The job that does the backfills which a library owes itself, after a migration or an interruption."""

import time
from collections.abc import Callable, Mapping

from sceneseek.catalog import backfills, jobs
from sceneseek.catalog.catalog import Catalog
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.runner import Runner

Backfills = Mapping[str, Callable[[JobContext], None]]  # by name, in the order in which they must be done


def run_backfills(known: Backfills, job: JobContext) -> None:
    for name, backfill in known.items():
        with job.catalog.database.read() as connection:
            if name not in backfills.pending(connection):
                continue
        backfill(job)
        with job.write() as write:
            backfills.finish(write, name)


def queue(runner: Runner, catalog: Catalog) -> int | None:
    """Make sure that a job will do any backfills that are pending, and return its id."""
    with catalog.database.read() as connection:
        if not backfills.pending(connection):
            return None
        under_way = jobs.unfinished(connection, "upkeep")
    return under_way or runner.submit("upkeep", {}).job_id


def wait(catalog: Catalog, job_id: int, seconds: float) -> None:
    """Give a job that runs elsewhere some time to end."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with catalog.database.read() as connection:
            if jobs.read(connection, job_id).finished:
                return
        time.sleep(0.05)
