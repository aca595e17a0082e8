"""What every kind of job works with."""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sceneseek.catalog import contents, jobs
from sceneseek.catalog.database import Write
from sceneseek.catalog.jobs import Lease
from sceneseek.engine import Coder, Engine
from sceneseek.extraction import Outcome
from sceneseek.ingest import pipeline
from sceneseek.ingest.pipeline import Extractor, Item
from sceneseek.metrics import FILES, stage
from sceneseek.records import Failure


class JobError(Exception):
    """The job as a whole has failed, for the reason given."""


class StartAgainError(Exception):
    """The job must go back to the queue: the process is stopping, or the library has changed its model."""


@dataclass(frozen=True)
class Work:
    engine: Engine
    extractor: Extractor
    lease: Lease
    coder: Coder
    stopping: threading.Event
    lost: threading.Event  # the lease

    @contextlib.contextmanager
    def write(self) -> Iterator[Write]:
        """A transaction that goes ahead only while the job is ours to do."""
        self.check_stopping()
        with stage("write"), self.engine.database.write() as write:
            jobs.renew(write, self.lease)
            if write.model_id != self.coder.model_id and self.lease.kind != "reindex":
                raise StartAgainError
            yield write

    def check_stopping(self) -> None:
        if self.stopping.is_set():
            raise StartAgainError
        if self.lost.is_set():
            raise jobs.LeaseLostError

    def process(self, items: Iterable[Item]) -> Iterator[list[tuple[Item, Outcome]]]:
        return pipeline.process(items, self.extractor, self.coder, self.engine, self.check_stopping)

    def save_contents(self, write: Write, batch: list[tuple[Item, Outcome]]) -> list[tuple[Item, Outcome, int | None]]:
        """Each outcome with the id of its content."""
        contents.add(write, self.coder.model_id, (outcome.content for _, outcome in batch if outcome.content))
        hashes = {outcome.sha256 for _, outcome in batch if outcome.sha256}
        ids = contents.encoded(write.connection, self.coder.model_id, hashes)
        if len(ids) < len(hashes):  # purged since it was found to have a code
            raise StartAgainError
        return [(item, outcome, ids.get(outcome.sha256 or "")) for item, outcome in batch]

    def advance(self, write: Write, failed: Sequence[Failure] = (), **counts: int) -> None:
        jobs.advance(write, self.lease, failed, **counts)
        for outcome, count in (counts | {"failed": len(failed)}).items():
            if outcome != "total" and count > 0:
                FILES.labels(outcome).inc(count)
