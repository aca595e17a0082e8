"""The job that shows thumbnails to the image-text model. It is slow, so it gives way to indexing."""

import collections
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import batched

import torch

from sceneseek.catalog import jobs, words
from sceneseek.catalog.catalog import Catalog
from sceneseek.errors import SceneseekError
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.pipeline import result_of
from sceneseek.jobs.runner import Runner
from sceneseek.runtime.workers import one_core
from sceneseek.schemas.records import Failure
from sceneseek.signals.everyday import load_everyday
from sceneseek.signals.words import TextModel

log = logging.getLogger(__name__)

PAGE = 500
POLL_SECONDS = 1
REST_SECONDS = 300  # from the end of a job that was cancelled, or that left photos unseen


def embed_photos(job: JobContext) -> None:
    with job.write() as write:
        if not (choice := words.chosen(write.connection)):
            return
        jobs.recount(write, job.lease)
    size, ahead = job.extractor.capacity(job.model)
    pending = collections.deque[tuple[list[int], Future[list[bytes]]]]()
    try:
        for batch in batched(_thumbnails(job), max(1, size // 4)):
            _give_way(job)
            ids, thumbnails = zip(*batch, strict=True)
            pending.append((list(ids), job.extractor.embed(thumbnails, choice)))
            if len(pending) >= ahead // 2:
                _record(job, choice, *pending.popleft())
        while pending:
            _record(job, choice, *pending.popleft())
    finally:
        for _, future in pending:
            future.cancel()


class Scheduler:
    """For a server: has the model loaded while words are on, and queues the job when there are unseen photos."""

    def __init__(
        self, runner: Runner, catalog: Catalog, state: Callable[[], tuple[TextModel | None, int]], device: torch.device
    ) -> None:
        self._runner, self._catalog, self._state, self._device = runner, catalog, state, device
        self._loaded: TextModel | None = None

    def poll(self) -> None:
        choice, unseen = self._state()
        if choice and choice != self._loaded:
            self._loaded = choice  # first, so that a failure is logged once
            threading.Thread(target=self._load, args=[choice], daemon=True).start()  # it may have to be downloaded
        if unseen and self._job_is_due():
            self._runner.submit("words", {})
        self._runner.stopping.wait(POLL_SECONDS)

    def _job_is_due(self) -> bool:
        with self._catalog.database.read() as connection:
            latest = jobs.latest_of(connection, "words")
            if latest is None or (latest.state == "done" and not latest.failed):
                return True
            return latest.finished and time.time() > words.job_ended(connection, latest.id) + REST_SECONDS

    def _load(self, choice: TextModel) -> None:
        one_core()
        try:
            choice.load(str(self._device))
            load_everyday(choice, str(self._device), self._catalog.settings.home)
        except SceneseekError as error:
            log.warning("Searching by words will fail: %s", error)


def _thumbnails(job: JobContext) -> Iterator[tuple[int, bytes]]:
    """Those of the unseen photos. The job's total grows by any that arrive meanwhile, before they are given out."""
    after, counted = 0, 0  # the second is how many of the photos still to come are in the total
    while True:
        with job.catalog.database.read() as connection:
            if not (page := words.unseen(connection, PAGE, after)):
                return
            to_come = counted if counted >= len(page) else len(page) + words.count_unseen(connection, max(page))
        if to_come > counted:
            with job.write() as write:
                jobs.advance(write, job.lease, total=to_come - counted)
        counted = to_come - len(page)
        for content, sha256 in page.items():
            if thumbnail := job.catalog.store.thumbnail(sha256):
                yield content, thumbnail
            else:
                with job.write() as write:
                    jobs.advance(write, job.lease, [Failure(name=sha256, reason="its thumbnail is lost")])
        after = max(page)


def _give_way(job: JobContext) -> None:
    while True:
        job.check_stopping()
        with job.catalog.database.read() as connection:
            if not jobs.is_running(connection, "index"):
                return
        job.stopping.wait(0.5)


def _record(job: JobContext, choice: TextModel, contents: list[int], future: Future[list[bytes]]) -> None:
    vectors = dict(zip(contents, result_of(future, job.extractor, job.check_stopping), strict=True))
    with job.write() as write:
        words.add(write, choice, vectors)
        jobs.advance(write, job.lease, indexed=len(vectors))
