"""Runs the backfills: jobs that fill in data which an older version did not store, or finish an interrupted purge.

One job does all that are pending. Callers see its kind as `upkeep`.
"""

import time
from collections.abc import Callable, Mapping

from sceneseek.catalog import backfills, jobs
from sceneseek.catalog.catalog import Catalog
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.runner import Runner

KIND = "upkeep"

Backfills = Mapping[str, Callable[[JobContext], None]]  # by name, in the order in which they must be done


def run_backfills(known: Backfills, job: JobContext) -> None:
    """Run the pending backfills, in the order of `known`."""
    for name, backfill in known.items():
        with job.read() as connection:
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
        under_way = jobs.unfinished(connection, KIND)
    return under_way or runner.submit(KIND, {}).job_id


def wait(catalog: Catalog, job_id: int, seconds: float) -> None:
    """Wait up to some seconds for a job that another thread or process runs."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with catalog.database.read() as connection:
            if jobs.read(connection, job_id).finished:
                return
        time.sleep(0.05)
