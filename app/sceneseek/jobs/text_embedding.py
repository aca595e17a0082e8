"""The job that embeds thumbnails with the image-text model. It is slow, so it gives way to indexing."""

import collections
import itertools
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future

import torch

from sceneseek.catalog import jobs, words
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.jobs import Lease
from sceneseek.errors import SceneseekError
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.pipeline import result_of
from sceneseek.jobs.runner import Runner
from sceneseek.runtime.workers import one_core
from sceneseek.schemas.records import Failure
from sceneseek.signals import words as text_models
from sceneseek.signals.everyday import load_everyday
from sceneseek.signals.words import TextModel

log = logging.getLogger(__name__)

POLL_SECONDS = 1
REST_SECONDS = 300  # the pause after a job that was cancelled, or could not embed every photo


def submit(runner: Runner, catalog: Catalog, name: str, device: str) -> Lease:
    """Make `name` the library's image-text model, and create the job for the caller to run."""
    name = text_models.spelling(name)
    sample = text_models.load(name, device).sample
    with catalog.database.write() as write:
        words.choose(write, name, sample)
        jobs.cancel_all(write, "words")  # the vectors that an interrupted job has made are kept
        model = words.chosen(write.connection)
    assert model
    load_everyday(model, device, catalog.settings.home)  # loaded now, so that no search waits for it
    return runner.submit("words", {}, run_here=True)


def embed_photos(job: JobContext) -> None:
    """Store a vector for every present photo that lacks one."""
    with job.write() as write:
        model = words.chosen(write.connection)
        if model is None:
            return
        jobs.recount(write, job.lease)
    files_per_task, tasks_ahead = job.extractor.capacity(job.model)
    pending = collections.deque[tuple[Sequence[int], Future[list[bytes]]]]()
    try:
        for batch in itertools.batched(_thumbnails(job), max(1, files_per_task // 4)):
            _wait_for_indexing(job)
            content_ids, thumbnails = zip(*batch, strict=True)
            pending.append((content_ids, job.extractor.embed(thumbnails, model)))
            if len(pending) >= tasks_ahead // 2:
                _store(job, model, *pending.popleft())
        while pending:
            _store(job, model, *pending.popleft())
    finally:
        for _, future in pending:
            future.cancel()


class WordsWatcher:
    """Keeps a server's image-text model loaded while words are on, and queues the job when photos lack a vector.

    `state` gives the model, and how many photos lack one.
    """

    def __init__(
        self, runner: Runner, catalog: Catalog, state: Callable[[], tuple[TextModel | None, int]], device: torch.device
    ) -> None:
        self._runner, self._catalog, self._state, self._device = runner, catalog, state, device
        self._loaded: TextModel | None = None

    def poll(self) -> None:
        model, lacking = self._state()
        if model and model != self._loaded:
            self._loaded = model  # first, so that a failure is logged once
            threading.Thread(target=self._load, args=[model], daemon=True).start()  # loading may mean a download
        if lacking and self._job_is_due():
            self._runner.submit("words", {})
        self._runner.stopping.wait(POLL_SECONDS)

    def _job_is_due(self) -> bool:
        with self._catalog.database.read() as connection:
            latest = jobs.latest_of(connection, "words")
            if latest is None or (latest.state == "done" and not latest.failed):
                return True
            return latest.finished and time.time() > jobs.finished_at(connection, latest.id) + REST_SECONDS

    def _load(self, model: TextModel) -> None:
        one_core()
        try:
            model.load(str(self._device))
            load_everyday(model, str(self._device), self._catalog.settings.home)
        except SceneseekError as error:
            log.warning("Searching by words will fail: %s", error)


def _thumbnails(job: JobContext) -> Iterator[tuple[int, bytes]]:
    """Yield the id and thumbnail of each content that lacks a vector.

    Photos may be indexed meanwhile. They are added to the job's total before they are yielded.
    """
    counted = 0  # how many of the photos still to come are in the total
    for page in words.WITHOUT_VECTOR.pages(job.catalog.database):
        if counted < len(page):
            with job.read() as connection:
                to_come = len(page) + words.WITHOUT_VECTOR.count(connection, after=page[-1].id)
            with job.write() as write:
                jobs.advance(write, job.lease, total=to_come - counted)
            counted = to_come
        counted -= len(page)
        for content in page:
            thumbnail = job.catalog.store.thumbnail(content.sha256)
            if thumbnail:
                yield content.id, thumbnail
            else:
                with job.write() as write:
                    jobs.advance(write, job.lease, [Failure(name=content.sha256, reason="its thumbnail is lost")])


def _wait_for_indexing(job: JobContext) -> None:
    while True:
        job.check_stopping()
        with job.read() as connection:
            if not jobs.is_running(connection, "index"):
                return
        job.stopping.wait(0.5)


def _store(job: JobContext, model: TextModel, content_ids: Sequence[int], future: Future[list[bytes]]) -> None:
    vectors = dict(zip(content_ids, result_of(future, job.extractor, job.check_stopping), strict=True))
    with job.write() as write:
        words.add(write, model, vectors)
        jobs.advance(write, job.lease, indexed=len(vectors))
