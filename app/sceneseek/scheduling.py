"""Says which function does each kind of job, and runs jobs: on the caller's thread, or in a server's background."""

import functools
import logging
from collections.abc import Callable
from importlib.util import find_spec

import torch

from sceneseek.catalog import jobs
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.jobs import Lease
from sceneseek.catalog.models import CurrentModel
from sceneseek.errors import MissingExtraError
from sceneseek.ingest import indexing, reindexing
from sceneseek.ingest.targets import Targets
from sceneseek.ingest.watching import Watcher
from sceneseek.jobs import backfilling, text_embedding
from sceneseek.jobs.background import POLL_SECONDS, Background
from sceneseek.jobs.pipeline import Extractor, LocalExtractor
from sceneseek.jobs.runner import Kinds, Runner
from sceneseek.legacy import backfills as legacy
from sceneseek.runtime.decoders import Decoders
from sceneseek.schemas.records import Job
from sceneseek.schemas.requests import Filters, Labels, SearchOptions
from sceneseek.search.searcher import Searcher

log = logging.getLogger(__name__)

Progress = Callable[[Job], object]

BACKFILLS: backfilling.Backfills = {"sweep": lambda job: job.catalog.sweep(), **legacy.BACKFILLS}
KINDS: Kinds = {
    "index": legacy.index_and_repair,
    "reindex": reindexing.reindex,
    "duplicates": legacy.fingerprint_and_find_duplicates,
    "words": text_embedding.embed_photos,
    backfilling.KIND: functools.partial(backfilling.run_backfills, BACKFILLS),
}
BACKFILL_SECONDS = 3  # how long a starting server waits for its backfills, before it serves while they run
SAVE_SHARE = 0.1  # a server saves the index after a job if this share of it has changed


class Scheduler:
    """Owns a library's job runner, and its background threads once it has been started."""

    def __init__(
        self, catalog: Catalog, model: CurrentModel, decoders: Decoders, searcher: Searcher, device: torch.device
    ) -> None:
        self._catalog, self._searcher, self._device = catalog, searcher, device
        self._extractor = self._choose_extractor(decoders)
        self._background: Background | None = None
        self.runner = Runner(catalog, model, decoders, self._extractor, KINDS)

    def start(self) -> None:
        """Run queued jobs in the background, keep the index current, and watch for new work."""
        words_watcher = text_embedding.WordsWatcher(self.runner, self._catalog, self._searcher.words, self._device)
        steps = [self._update_index, words_watcher.poll]
        if self._catalog.settings.watch_seconds:
            steps.append(Watcher(self._catalog, self.runner.stopping, self._rescan).poll)
        job_id = backfilling.queue(self.runner, self._catalog)
        if self._background is None:
            self._background = Background(self.runner, steps, after_job=lambda: self._searcher.save(SAVE_SHARE))
        if job_id:
            backfilling.wait(self._catalog, job_id, BACKFILL_SECONDS)

    def close(self) -> None:
        if self._background:
            self._background.stop()
        self._extractor.close()

    def run(self, lease: Lease, progress: Progress | None = None) -> Job:
        """Run a job that was submitted with `run_here` to its end, and return it."""
        job = self.runner.complete(lease, progress or (lambda _: None))
        self._searcher.count()  # counting updates the index, so that it is saved with these images in it
        return job

    def announce(self, lease: Lease) -> Job:
        """Tell the background threads of a job that has just been queued, and return it as it was then."""
        with self._catalog.database.read() as connection:
            job = jobs.read(connection, lease.job_id)
        if self._background:
            self._background.wake()
        return job

    def run_backfills(self) -> None:
        """Run any pending backfills now, unless this library's background or another process is running them."""
        if self._background:
            return
        job_id = backfilling.queue(self.runner, self._catalog)
        lease = self.runner.take(id=job_id) if job_id else None
        if lease:
            log.warning("Bringing the library up to date. This happens once, and is safe to interrupt.")
            self.run(lease)

    def run_backfills_for(self, request: Filters) -> None:
        """Run pending backfills only if a request needs their data, as filters, paint, crops and `collapse` do."""
        compares_appearances = isinstance(request, SearchOptions) and (
            request.collapse or request.paint or request.aspect
        )
        if request.conditions() or compares_appearances:
            self.run_backfills()

    def _choose_extractor(self, decoders: Decoders) -> Extractor:
        local = LocalExtractor(self._catalog.database, decoders, self._device, lambda: self._searcher.last_search)
        address = self._catalog.settings.dask_scheduler
        if not address:
            return local
        if not find_spec("distributed"):
            raise MissingExtraError("SCENESEEK_DASK_SCHEDULER", "dask")
        from sceneseek.jobs.cluster import ClusterExtractor

        return ClusterExtractor(address, self._catalog.store.location, local)

    def _update_index(self) -> None:
        """Apply other processes' writes to the index, so that no search has many to wait for."""
        self._searcher.count()
        self.runner.stopping.wait(POLL_SECONDS)

    def _rescan(self, folders: list[str]) -> None:
        self.announce(indexing.submit(self.runner, self._catalog, Targets(dict.fromkeys(folders)), [], Labels()))
