"""Keeps the workers busy with a stream of files, and hands back their outcomes in order."""

import collections
import contextlib
import threading
import time
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from typing import Protocol

import torch

from sceneseek.catalog import codes
from sceneseek.catalog.database import Database
from sceneseek.catalog.models import StoredModel
from sceneseek.catalog.store import Store
from sceneseek.errors import UnavailableError
from sceneseek.jobs.extraction import File, Outcome, extract, tasks, threads
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.workers import Workers
from sceneseek.signals.words import TextModel

AFTER_SEARCH_SECONDS = 1.0  # for this long after a search, indexing uses only half of its threads
WRITE_FILES, WRITE_SECONDS = 256, 0.5  # a batch of outcomes ends at this many files or seconds


class HasFile(Protocol):
    @property
    def file(self) -> File: ...


class Extractor(Protocol):
    """Where `extract` runs."""

    def capacity(self, model: StoredModel) -> tuple[int, int]:
        """Return how many files go in one task, and how many tasks to keep under way."""

    def submit(self, files: Sequence[File], model: StoredModel) -> Future[list[Outcome]]: ...

    def embed(self, thumbnails: Sequence[bytes], model: TextModel) -> Future[list[bytes]]:
        """Submit a task that gives the image-text model's vector for each thumbnail."""

    def check(self) -> None:
        """Raise if the tasks that are under way can no longer end."""

    def close(self) -> None: ...


class LocalExtractor:
    """Runs `extract` on this process's threads. `last_search` returns the monotonic time of the latest search."""

    def __init__(
        self, database: Database, decoders: Decoders, device: torch.device, last_search: Callable[[], float]
    ) -> None:
        self._database, self._decoders, self._last_search = database, decoders, last_search
        self._workers, self._device = Workers(threads(device), "indexing"), str(device)
        self._half_of_threads = threading.Semaphore(max(1, self._workers.count // 2))

    def capacity(self, model: StoredModel) -> tuple[int, int]:
        return min(model.encoder.batch, 128), 2 * self._workers.count

    def submit(self, files: Sequence[File], model: StoredModel) -> Future[list[Outcome]]:
        def known(hashes: Collection[str]) -> Collection[str]:
            with self._database.read() as connection:
                return codes.encoded(connection, model, hashes)

        return self._submit(lambda: extract(files, model.encoder, self._decoders, known))

    def embed(self, thumbnails: Sequence[bytes], model: TextModel) -> Future[list[bytes]]:
        return self._submit(lambda: model.load(self._device).of_pictures(thumbnails))

    def _submit[Result](self, work: Callable[[], Result]) -> Future[Result]:
        """Run a task on a worker thread. While people are searching, only half of the threads work at once."""

        def task() -> Result:
            people_are_searching = time.monotonic() < self._last_search() + AFTER_SEARCH_SECONDS
            with self._half_of_threads if people_are_searching else contextlib.nullcontext():
                return work()

        return self._workers.submit(task)

    def check(self) -> None:
        pass

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)


def result_of[Result](future: Future[Result], extractor: Extractor, check: Callable[[], None]) -> Result:
    """Wait for a task. `check` is called every second meanwhile, and may raise to end the wait."""
    while wait([future], 1).not_done and not future.cancelled():
        check()
        extractor.check()
    if future.cancelled():
        check()
        raise UnavailableError("the cluster has dropped this job's tasks: retry the job")
    return future.result()


def process[Item: HasFile](
    items: Iterable[Item], extractor: Extractor, model: StoredModel, store: Store, check: Callable[[], None]
) -> Iterator[list[tuple[Item, Outcome]]]:
    """Yield batches of outcomes, with their thumbnails stored.

    A batch gathers outcomes until it is worth a transaction, but never for long. `check` is called during long waits,
    and may raise to end them.
    """
    batch, due = list[tuple[Item, Outcome]](), 0.0
    with contextlib.closing(_by_task(items, extractor, model, store, check)) as finished:
        for outcomes in finished:
            batch += outcomes
            if len(batch) >= WRITE_FILES or time.monotonic() > due:
                yield batch
                batch, due = [], time.monotonic() + WRITE_SECONDS
    if batch:
        yield batch


def _by_task[Item: HasFile](
    items: Iterable[Item], extractor: Extractor, model: StoredModel, store: Store, check: Callable[[], None]
) -> Generator[list[tuple[Item, Outcome]]]:
    """Yield each task's outcomes in order. Only a few tasks are under way at once, however long the stream."""
    files_per_task, tasks_ahead = extractor.capacity(model)
    pending: collections.deque[tuple[list[Item], Future[list[Outcome]]]] = collections.deque()

    def finish_oldest() -> list[tuple[Item, Outcome]]:
        store.check_room()
        oldest_items, future = pending[0]
        outcomes = result_of(future, extractor, check)
        pending.popleft()  # only now, so that the task is cancelled if the wait raises
        new = [outcome.content for outcome in outcomes if outcome.content]
        store.put_all("thumbnails", {content.sha256: content.thumbnail for content in new})
        return list(zip(oldest_items, outcomes, strict=True))

    try:
        for batch in tasks(items, lambda item: item.file, files_per_task):
            pending.append((batch, extractor.submit([item.file for item in batch], model)))
            if len(pending) >= tasks_ahead:
                yield finish_oldest()
        while pending:
            yield finish_oldest()
    finally:
        for _, future in pending:
            future.cancel()
