"""Submits jobs and runs them under a lease."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import wait
from typing import Any

from sceneseek.catalog import jobs, uploads
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.jobs import Lease, LeaseLostError
from sceneseek.catalog.models import CurrentModel
from sceneseek.errors import DatabaseDownError, SceneseekError
from sceneseek.jobs.context import JobContext, JobError, StartAgainError
from sceneseek.jobs.pipeline import Extractor
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.workers import Workers
from sceneseek.schemas.records import Job

log = logging.getLogger(__name__)

Kinds = Mapping[str, Callable[[JobContext], None]]  # the function that does each kind of job


class Runner:
    def __init__(
        self, catalog: Catalog, model: CurrentModel, decoders: Decoders, extractor: Extractor, kinds: Kinds
    ) -> None:
        self._catalog, self._model, self._kinds = catalog, model, kinds
        self._decoders, self._extractor = decoders, extractor
        self.stopping = threading.Event()

    def submit(
        self,
        kind: str,
        request: dict[str, Any],
        *,
        prepare: Callable[[Lease], None] = lambda _: None,
        quick: bool = False,
        run_here: bool = False,
    ) -> Lease:
        """Create a job and `prepare` it, as by storing its uploads. Once this returns, the job survives a crash.

        A `quick` job overtakes the others. With `run_here`, the job is not queued, since the caller goes on to run it.
        """
        with self._catalog.database.write() as write:
            lease = jobs.create(write, kind, request, quick)
        try:
            with self._held(lease):
                prepare(lease)
        except BaseException as error:
            self._finish(lease, "failed", str(error) or "the upload was interrupted")
            self.cancel(lease.job_id)
            raise
        with self._catalog.database.write() as write:
            if run_here:
                jobs.start(write, lease)
            else:
                jobs.release(write, lease)
        return lease

    def take(self, **only: object) -> Lease | None:
        """Lease the next waiting job whose columns have the values in `only`, if there is one."""
        with self._catalog.database.read() as connection:
            if jobs.waiting(connection, **only) is None:
                return None
        with self._catalog.database.write() as write:
            return jobs.take(write, **only)

    def complete(self, lease: Lease, progress: Callable[[Job], object]) -> Job:
        """Run a job to its end, reporting on the caller's thread. An interrupt cancels it, and keeps what is done."""

        def read() -> Job:
            with self._catalog.database.read() as connection:
                return jobs.read(connection, lease.job_id)

        def run_to_end() -> None:
            self.run(lease)
            # An unfinished job has gone back to the queue, where a server may take it.
            while not read().finished and not self.stopping.is_set():
                retaken = self.take(id=lease.job_id)
                if retaken:
                    self.run(retaken)
                else:
                    self.stopping.wait(0.2)

        with Workers(1, "job") as thread:
            running = thread.submit(run_to_end)
            try:
                while wait([running], 0.2).not_done:
                    progress(read())
            except BaseException:
                self.cancel(lease.job_id)
                raise
        running.result()
        job = read()
        progress(job)
        return job

    def run(self, lease: Lease) -> None:
        """Work on a job until it ends, or goes back to the queue."""
        try:
            with self._held(lease) as lost:
                model = self._model.get()
                job = JobContext(self._catalog, self._decoders, self._extractor, lease, model, self.stopping, lost)
                self._kinds[lease.kind](job)
        except LeaseLostError:
            pass
        except StartAgainError:
            with contextlib.suppress(LeaseLostError), self._catalog.database.write() as write:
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
        """Stop a job if it is unfinished, and discard the uploads that it has not indexed."""
        with self._catalog.database.write() as write:
            jobs.cancel(write, job_id)
            hashes = uploads.drop(write, job_id)
        self._catalog.remove_originals(hashes)

    def _finish(self, lease: Lease, state: str, error: str | None = None) -> None:
        with contextlib.suppress(LeaseLostError), self._catalog.database.write() as write:
            jobs.finish(write, lease, state, error)

    @contextlib.contextmanager
    def _held(self, lease: Lease) -> Iterator[threading.Event]:
        """Renew the lease from another thread, however long a step takes. Yields an event that is set if it is lost."""
        done, lost = threading.Event(), threading.Event()

        def keep_renewing() -> None:
            while not done.wait(jobs.LEASE_SECONDS / 4):
                try:
                    with contextlib.suppress(SceneseekError), self._catalog.database.write() as write:
                        jobs.renew(write, lease)
                except LeaseLostError:
                    lost.set()

        heartbeat = threading.Thread(target=keep_renewing, name="sceneseek-lease", daemon=True)
        heartbeat.start()
        try:
            yield lost
        finally:
            done.set()
            heartbeat.join()
