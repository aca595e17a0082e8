"""Stores jobs as leased rows. The lease's holder does the work, and any process may take an expired lease."""

import itertools
import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, delete, exists, func, insert, select, update

from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.tables import failures, jobs, pending_files, skips, uploads
from sceneseek.errors import NotFoundError
from sceneseek.imaging.pairs import shot_name
from sceneseek.schemas.records import Failure, Job, Skip
from sceneseek.schemas.requests import LARGEST_ID

LEASE_SECONDS = 8.0
SKIPS_KEPT = 200_000  # the most skipped files kept for earlier jobs, since every rescan lists the same files again
REMOVED = "it has been removed from the library"  # why the file of a deleted image is skipped
# A job is `receiving` while its uploads are being stored, and before its caller has learned its id.
UNFINISHED = jobs.c.state.in_(("receiving", "queued", "running"))


class LeaseLostError(Exception):
    """The job was cancelled, or has passed to another process."""


@dataclass(frozen=True)
class Lease:
    job_id: int
    owner: str
    kind: str
    request: dict[str, Any]


def create(write: Write, kind: str, request: dict[str, Any], quick: bool = False) -> Lease:
    """Add a job in the state `receiving`. Its creator holds the lease while it stores the uploads."""
    owner, now = secrets.token_hex(16), time.time()
    row = insert(jobs).values(
        kind=kind,
        state="receiving",
        request=request,
        quick=quick,
        owner=owner,
        created=now,
        leased_until=now + LEASE_SECONDS,
    )
    return Lease(write.connection.execute(row.returning(jobs.c.id)).scalar_one(), owner, kind, request)


def waiting(connection: Connection, **only: object) -> int | None:
    """Return the next job that nobody holds, among those whose columns have the values in `only`.

    A job for words can take hours and waits for indexing, so it is given only to whoever asks for it by kind or id.
    """
    free = select(jobs.c.id).where(UNFINISHED, jobs.c.leased_until < time.time()).filter_by(**only)
    if not only.keys() & {"kind", "id"}:
        free = free.where(jobs.c.kind != "words")
    job_id: int | None = connection.scalar(free.order_by(jobs.c.quick.desc(), jobs.c.id).limit(1))
    return job_id


def take(write: Write, **only: object) -> Lease | None:
    """Lease and start the next waiting job. A job whose creator died while storing its uploads is failed instead."""
    while (job_id := waiting(write.connection, **only)) is not None:
        job = write.connection.execute(select(jobs).where(jobs.c.id == job_id)).one()
        lease = Lease(job_id, secrets.token_hex(16), job.kind, job.request)
        write.connection.execute(update(jobs).where(jobs.c.id == job_id).values(owner=lease.owner))
        if job.state != "receiving":
            start(write, lease)
            return lease
        finish(write, lease, "failed", "the upload was interrupted")
    return None


def renew(write: Write, lease: Lease, **values: Any) -> None:
    """Extend the lease and set columns. Every write of a job starts here, so only its holder can write."""
    held = update(jobs).where(jobs.c.id == lease.job_id, jobs.c.owner == lease.owner, UNFINISHED)
    if not write.connection.execute(held.values({"leased_until": time.time() + LEASE_SECONDS} | values)).rowcount:
        raise LeaseLostError


def advance(
    write: Write, lease: Lease, failed: Sequence[Failure] = (), skipped_files: Sequence[Skip] = (), **counts: int
) -> None:
    """Add to a job's counts, and to its lists of failed and skipped files. Not every skipped file is listed."""
    counts["failed"] = len(failed)
    renew(write, lease, **{name: jobs.c[name] + count for name, count in counts.items() if count})
    for table, files in ((failures, failed), (skips, skipped_files)):
        if files:
            write.connection.execute(insert(table), [{"job_id": lease.job_id, **vars(file)} for file in files])


def recount(write: Write, lease: Lease, total: int = 0) -> None:
    """Start the counts afresh, for work that is planned again when it resumes."""
    renew(write, lease, total=total, indexed=0, skipped=0, unchanged=0, failed=0)
    for table in (failures, skips):
        write.connection.execute(delete(table).where(table.c.job_id == lease.job_id))


def start(write: Write, lease: Lease) -> None:
    renew(write, lease, state="running", started=func.coalesce(jobs.c.started, time.time()))


def release(write: Write, lease: Lease) -> None:
    """Put a job back in the queue."""
    renew(write, lease, state="queued", owner=None, leased_until=0)


def finish(write: Write, lease: Lease, state: str, error: str | None = None) -> None:
    values: dict[str, Any] = {"state": state, "error": error, "finished": time.time()}
    if state == "done":  # files may have come and gone since the total was counted
        values["total"] = jobs.c.indexed + jobs.c.skipped + jobs.c.failed
    renew(write, lease, **values)
    if state == "done":
        _forget_request(write, jobs.c.id == lease.job_id)
    write.connection.execute(delete(pending_files).where(pending_files.c.job_id == lease.job_id))
    newest = write.connection.scalar(select(func.max(skips.c.id))) or 0
    write.connection.execute(delete(skips).where(skips.c.id <= newest - SKIPS_KEPT, skips.c.job_id != lease.job_id))


def cancel(write: Write, job_id: int) -> None:
    write.connection.execute(
        update(jobs).where(jobs.c.id == job_id, UNFINISHED).values(state="cancelled", finished=time.time())
    )
    _forget_request(write, jobs.c.id == job_id)
    write.connection.execute(delete(pending_files).where(pending_files.c.job_id == job_id))


def forget_spent_labels(write: Write) -> None:
    """Drop the labels that were given to failed jobs which have nothing left to retry."""
    failed = select(jobs.c.id, jobs.c.request).where(
        jobs.c.state == "failed", ~exists().where(uploads.c.job_id == jobs.c.id)
    )
    spent = [id for id, request in write.connection.execute(failed).all() if not request.get("folders")]
    for some in itertools.batched(spent, IN_LIST_SIZE):
        _forget_request(write, jobs.c.id.in_(some))


def _forget_request(write: Write, chosen: ColumnElement[bool]) -> None:
    """Drop the labels and file names of jobs that can add no more images, so that they do not outlive a purge."""
    query = select(jobs.c.id, jobs.c.request).where(chosen, jobs.c.kind == "index")
    for id, request in write.connection.execute(query).all():
        # Each entry is a folder and the files to index in it, or None for all of them.
        whole_folders = [[folder, only] for folder, only in request["folders"] if not only]
        bare = request | {"labels": {}, "folders": whole_folders}
        if bare != request:
            write.connection.execute(update(jobs).where(jobs.c.id == id).values(request=bare))


def forget_names(write: Write, photos: Iterable[str]) -> None:
    """Take purged photos out of all jobs' lists, with the sidecars and other files that are named after them."""
    shots = {shot_name(name) for name in photos}
    if not shots:
        return
    # A purged photo may be listed under an earlier name too.
    write.connection.execute(delete(skips).where(skips.c.reason == REMOVED))
    for table in (failures, skips):
        listed = write.connection.execute(select(table.c.id, table.c.name)).all()
        named = [id for id, name in listed if shots.intersection(_before_dots(name.lower()))]
        for some in itertools.batched(named, IN_LIST_SIZE):
            write.connection.execute(delete(table).where(table.c.id.in_(some)))


def _before_dots(name: str) -> Iterable[str]:
    """Yield each prefix of a name that ends before a dot, and the whole name: `a`, `a.jpg` and `a.jpg.xmp`."""
    return itertools.accumulate(name.split("."), "{}.{}".format)


def unfinished(connection: Connection, kind: str) -> int | None:
    """Return the id of a job of some kind that has not ended, if there is one."""
    job_id: int | None = connection.scalar(select(jobs.c.id).where(jobs.c.kind == kind, UNFINISHED).limit(1))
    return job_id


def is_running(connection: Connection, kind: str) -> bool:
    live = jobs.c.kind == kind, jobs.c.state == "running", jobs.c.leased_until > time.time()
    return bool(connection.scalar(select(exists().where(*live))))


def latest_of(connection: Connection, kind: str) -> Job | None:
    job = connection.execute(select(jobs).where(jobs.c.kind == kind).order_by(jobs.c.id.desc()).limit(1)).first()
    return _record(job) if job else None


def finished_at(connection: Connection, job_id: int) -> float:
    """Return when a finished job ended, in Unix seconds."""
    return float(connection.execute(select(jobs.c.finished).where(jobs.c.id == job_id)).scalar_one())


def cancel_all(write: Write, kind: str) -> None:
    for job_id in write.connection.scalars(select(jobs.c.id).where(jobs.c.kind == kind, UNFINISHED)).all():
        cancel(write, job_id)


def retry(write: Write, job_id: int) -> None:
    failed = update(jobs).where(jobs.c.id == job_id, jobs.c.state == "failed", jobs.c.started.is_not(None))
    write.connection.execute(failed.values(state="queued", error=None, finished=None, owner=None, leased_until=0))


def stuck(connection: Connection) -> Sequence[int]:
    """List the jobs that have ended with uploads still waiting."""
    return connection.scalars(select(jobs.c.id).join(uploads).where(~UNFINISHED).distinct()).all()


def latest_request(connection: Connection, kind: str) -> dict[str, Any] | None:
    request: dict[str, Any] | None = connection.scalar(
        select(jobs.c.request).where(jobs.c.kind == kind).order_by(jobs.c.id.desc()).limit(1)
    )
    return request


def read(connection: Connection, job_id: int) -> Job:
    job = connection.execute(select(jobs).where(jobs.c.id == job_id)).first() if 0 <= job_id <= LARGEST_ID else None
    if job is None:
        raise NotFoundError(f"there is no job {job_id}")
    return _record(job)


def latest(connection: Connection, limit: int, failed: bool = False) -> list[Job]:
    """List the latest jobs, newest first. With `failed`, only those that failed, or in which a file did."""
    query = select(jobs).order_by(jobs.c.id.desc()).limit(limit)
    if failed:
        query = query.where((jobs.c.state == "failed") | (jobs.c.failed > 0))
    return [_record(job) for job in connection.execute(query)]


def latest_scans(connection: Connection) -> list[tuple[str, str]]:
    """List the folders that recent jobs were to scan, the latest first, each with its job's state."""
    recent = select(jobs.c.request, jobs.c.state).where(jobs.c.kind == "index", ~jobs.c.quick)
    rows = connection.execute(recent.order_by(jobs.c.id.desc()).limit(200))
    return [(folder, state) for request, state in rows for folder, only in request["folders"] if not only]


def read_failures(connection: Connection, job_id: int, limit: int | None, offset: int) -> list[Failure]:
    return [Failure(**row._asdict()) for row in _listed(connection, failures, job_id, limit, offset)]


def read_skips(connection: Connection, job_id: int, limit: int | None, offset: int) -> list[Skip]:
    return [Skip(**row._asdict()) for row in _listed(connection, skips, job_id, limit, offset)]


def _listed(connection: Connection, table: Table, job_id: int, limit: int | None, offset: int) -> Sequence[Any]:
    query = select(table).where(table.c.job_id == read(connection, job_id).id).order_by(table.c.id)
    return connection.execute(query.limit(limit).offset(offset)).all()


def _record(job: Row[*tuple[Any, ...]]) -> Job:
    done = job.indexed + job.skipped + job.failed
    seconds = (job.finished or time.time()) - job.started if job.started else 0
    rate = done / seconds if done and seconds > 0 else None
    abandoned = job.state == "running" and job.leased_until < time.time()
    state = "queued" if abandoned or job.state == "receiving" else job.state
    return Job.model_validate(
        job._asdict()
        | {
            "state": state,
            "part_of": job.request.get("part_of"),
            "rate": rate,
            "seconds_left": max(job.total - done, 0) / rate if rate and state == "running" else None,
            "created": datetime.fromtimestamp(job.created, UTC),
        }
    )
