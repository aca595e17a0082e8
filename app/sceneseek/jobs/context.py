"""What every kind of job works with."""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sceneseek.catalog import codes, jobs
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.database import Connection, Write
from sceneseek.catalog.jobs import Lease
from sceneseek.catalog.models import StoredModel
from sceneseek.jobs import pipeline
from sceneseek.jobs.extraction import Outcome
from sceneseek.jobs.pipeline import Extractor, HasFile
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.metrics import FILES, stage
from sceneseek.schemas.records import Failure, Skip


class JobError(Exception):
    """The job as a whole has failed, for the reason given."""


class StartAgainError(Exception):
    """The job must go back to the queue: the process is stopping, or the library has changed its model."""


@dataclass(frozen=True)
class JobContext:
    """Everything that a running job needs: the catalog, the workers, its lease and its model."""

    catalog: Catalog
    decoders: Decoders
    extractor: Extractor
    lease: Lease
    model: StoredModel  # the model that the job encodes with
    stopping: threading.Event  # set when the process is closing
    lost: threading.Event  # set when the job has been cancelled or taken over

    def read(self) -> contextlib.AbstractContextManager[Connection]:
        return self.catalog.database.read()

    @contextlib.contextmanager
    def write(self) -> Iterator[Write]:
        """Begin a transaction, or raise if this process may no longer work on the job."""
        self.check_stopping()
        with stage("write"), self.catalog.database.write() as write:
            jobs.renew(write, self.lease)
            if write.model_id != self.model.id and self.lease.kind != "reindex":
                raise StartAgainError
            yield write

    def check_stopping(self) -> None:
        """Raise if the process is closing, or the job has been cancelled or taken over."""
        if self.stopping.is_set():
            raise StartAgainError
        if self.lost.is_set():
            raise jobs.LeaseLostError

    def process[Item: HasFile](self, items: Iterable[Item]) -> Iterator[list[tuple[Item, Outcome]]]:
        """Hash, decode and encode each item's file, and yield the outcomes in batches."""
        return pipeline.process(items, self.extractor, self.model, self.catalog.store, self.check_stopping)

    def save_contents[Item: HasFile](
        self, write: Write, batch: list[tuple[Item, Outcome]]
    ) -> list[tuple[Item, Outcome, int | None]]:
        """Store a batch's new contents. Returns each outcome with the id of its content, if it has one."""
        codes.add(write, self.model, [outcome.content for _, outcome in batch if outcome.content])
        hashes = {outcome.sha256 for _, outcome in batch if outcome.sha256}
        ids = codes.encoded(write.connection, self.model, hashes)
        if len(ids) < len(hashes):  # a content was purged after a worker found that it had codes
            raise StartAgainError
        return [(item, outcome, ids.get(outcome.sha256 or "")) for item, outcome in batch]

    def advance(
        self, write: Write, failed: Sequence[Failure] = (), skipped_files: Sequence[Skip] = (), **counts: int
    ) -> None:
        """Add to the job's counts and lists of files, and to the metrics."""
        jobs.advance(write, self.lease, failed, skipped_files, **counts)
        for outcome, count in (counts | {"failed": len(failed)}).items():
            if outcome not in ("total", "unchanged") and count > 0:
                FILES.labels(outcome).inc(count)
