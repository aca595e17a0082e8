"""Submits jobs and runs them under a lease."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from typing import Any

from sqlalchemy import ColumnElement

from sceneseek.catalog import jobs, labels, tables
from sceneseek.catalog.jobs import Lease, LeaseLostError
from sceneseek.engine import Engine
from sceneseek.errors import DatabaseDownError, SceneseekError
from sceneseek.ingest import duplicates, receiving, reindexing, scanning, uploads
from sceneseek.ingest.pipeline import Extractor
from sceneseek.ingest.receiving import Upload
from sceneseek.ingest.work import JobError, StartAgainError, Work
from sceneseek.records import Job
from sceneseek.values import Labels
from sceneseek.workers import Workers

log = logging.getLogger(__name__)

QUICK_FILES = 64  # an upload of no more overtakes bulk jobs


class Runner:
    def __init__(self, engine: Engine, extractor: Extractor) -> None:
        self._engine, self._extractor = engine, extractor
        self.stopping = threading.Event()

    def submit(self, kind: str, request: dict[str, Any], files: Sequence[Upload] = (), keep: bool = False) -> Lease:
        """Once this returns, the job and its files survive a crash. With `keep`, the caller goes on to run it."""
        quick = 0 < len(files) <= QUICK_FILES and not (request["folders"] or any(file.is_archive for file in files))
        with self._engine.database.write() as write:
            lease = jobs.create(write, kind, request, quick)
        try:
            with self._held(lease):
                receiving.receive(self._engine, lease, files)
        except BaseException as error:
            self._finish(lease, "failed", str(error) or "the upload was interrupted")
            self.cancel(lease.job_id)
            raise
        with self._engine.database.write() as write:
            (jobs.start if keep else jobs.release)(write, lease)
        return lease

    def take(self, *only: ColumnElement[bool]) -> Lease | None:
        with self._engine.database.read() as connection:
            if jobs.waiting(connection, *only) is None:
                return None
        with self._engine.database.write() as write:
            return jobs.take(write, *only)

    def complete(self, lease: Lease, progress: Callable[[Job], object]) -> Job:
        """Run a job to its end, reporting on the caller's thread. An interrupt cancels it, and keeps what is done."""

        def read() -> Job:
            with self._engine.database.read() as connection:
                return jobs.read(connection, lease.job_id)

        def persist() -> None:
            self.run(lease)
            # An unfinished job has gone back to the queue, where a server may take it.
            while not read().finished and not self.stopping.is_set():
                self.run(again) if (again := self.take(tables.jobs.c.id == lease.job_id)) else self.stopping.wait(0.2)

        with Workers(1, "job") as thread:
            running = thread.submit(persist)
            try:
                while wait([running], 0.2).not_done:
                    progress(read())
            except BaseException:
                self.cancel(lease.job_id)
                raise
        running.result()
        progress(job := read())
        return job

    def run(self, lease: Lease) -> None:
        """Until the job ends, or goes back to the queue."""
        try:
            with self._held(lease) as lost:
                KINDS[lease.kind](Work(self._engine, self._extractor, lease, self._engine.coder(), self.stopping, lost))
        except LeaseLostError:
            pass
        except StartAgainError:
            with contextlib.suppress(LeaseLostError), self._engine.database.write() as write:
                jobs.release(write, lease)
        except DatabaseDownError:
            raise  # the lease runs out, and the job resumes once the database is back
        except Exception as error:
            expected = isinstance(error, JobError | SceneseekError | OSError)
            log.log(
                logging.INFO if expected else logging.ERROR,
                "Job %d failed: %s",
                lease.job_id,
                error,
                exc_info=not expected,
            )
            self._finish(lease, "failed", str(error) if expected else f"an internal error: {error!r}")
        else:
            self._finish(lease, "done")

    def cancel(self, job_id: int) -> None:
        """Stop it if it is unfinished, and discard the uploads that it has not indexed."""
        with self._engine.database.write() as write:
            jobs.cancel(write, job_id)
            hashes = jobs.drop_uploads(write, tables.uploads.c.job_id == job_id)
        self._engine.remove_originals(hashes)

    def _finish(self, lease: Lease, state: str, error: str | None = None) -> None:
        with contextlib.suppress(LeaseLostError), self._engine.database.write() as write:
            jobs.finish(write, lease, state, error)

    @contextlib.contextmanager
    def _held(self, lease: Lease) -> Iterator[threading.Event]:
        """Keeps the lease alive, however long one step takes. The event is set if it is lost all the same."""
        done, lost = threading.Event(), threading.Event()

        def beat() -> None:
            while not done.wait(jobs.LEASE_SECONDS / 4):
                try:
                    with contextlib.suppress(SceneseekError), self._engine.database.write() as write:
                        jobs.renew(write, lease)
                except LeaseLostError:
                    lost.set()

        heart = threading.Thread(target=beat, name="sceneseek-lease", daemon=True)
        heart.start()
        try:
            yield lost
        finally:
            done.set()
            heart.join()


def index_request(folders: dict[str, list[str] | None], given: Labels) -> dict[str, Any]:
    """`folders` gives the files to index in each, or None for all that is below it."""
    return {"folders": list(folders.items()), "labels": given.model_dump()}


def _index(work: Work) -> None:
    request, offline = work.lease.request, []
    additions = labels.additions(Labels(**request["labels"]))
    if request["folders"] and not request.get("scanned"):
        offline = scanning.scan(work, request["folders"], additions)
        if not offline:
            with work.write() as write:  # so that a resumed job does not count the folders again
                jobs.renew(write, work.lease, request=request | {"scanned": True})
    receiving.unpack_archives(work)
    uploads.index_uploads(work, additions)
    if offline:
        raise JobError(f"{', '.join(offline)} is offline: unmounted, unreadable or empty. Its photos stay searchable")


KINDS: dict[str, Callable[[Work], None]] = {
    "index": _index,
    "reindex": reindexing.reindex,
    "duplicates": duplicates.find_duplicates,
}
