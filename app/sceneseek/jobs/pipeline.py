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

COURTESY_SECONDS = 1.0  # after a search, indexing keeps to half of the cores for so long
WRITE_FILES, WRITE_SECONDS = 256, 0.5  # outcomes gather until either is reached


class HasFile(Protocol):
    @property
    def file(self) -> File: ...


class Extractor(Protocol):
    """Where `extract` runs."""

    def capacity(self, model: StoredModel) -> tuple[int, int]:
        """The files in one task, and the tasks to keep under way."""

    def submit(self, files: Sequence[File], model: StoredModel) -> Future[list[Outcome]]: ...

    def embed(self, thumbnails: Sequence[bytes], choice: TextModel) -> Future[list[bytes]]:
        """The image-text model's vectors."""

    def check(self) -> None:
        """Raise if the tasks that are under way can no longer end."""

    def close(self) -> None: ...


class LocalExtractor:
    """Runs `extract` on this process's threads. `last_search` gives its time by the monotonic clock."""

    def __init__(
        self, database: Database, decoders: Decoders, device: torch.device, last_search: Callable[[], float]
    ) -> None:
        self._database, self._decoders, self._last_search = database, decoders, last_search
        self._workers, self._device = Workers(threads(device), "indexing"), str(device)
        self._half = threading.Semaphore(max(1, self._workers.count // 2))

    def capacity(self, model: StoredModel) -> tuple[int, int]:
        return min(model.encoder.batch, 128), 2 * self._workers.count

    def submit(self, files: Sequence[File], model: StoredModel) -> Future[list[Outcome]]:
        def known(hashes: Collection[str]) -> Collection[str]:
            with self._database.read() as connection:
                return codes.encoded(connection, model, hashes)

        return self._politely(lambda: extract(files, model.encoder, self._decoders, known))

    def embed(self, thumbnails: Sequence[bytes], choice: TextModel) -> Future[list[bytes]]:
        return self._politely(lambda: choice.load(self._device).of_pictures(thumbnails))

    def _politely[Result](self, work: Callable[[], Result]) -> Future[Result]:
        def task() -> Result:
            people_are_searching = time.monotonic() < self._last_search() + COURTESY_SECONDS
            with self._half if people_are_searching else contextlib.nullcontext():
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
    """Batches of outcomes, with their thumbnails stored. Each is worth a transaction, and none is long in coming.

    `check` is called during long waits, and may raise to end them.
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
    """Only a few tasks are under way at once, however long the stream."""
    size, ahead = extractor.capacity(model)
    pending: collections.deque[tuple[list[Item], Future[list[Outcome]]]] = collections.deque()

    def finished() -> list[tuple[Item, Outcome]]:
        store.check_room()
        outcomes = result_of(pending[0][1], extractor, check)
        done = list(zip(pending.popleft()[0], outcomes, strict=True))
        new = [outcome.content for _, outcome in done if outcome.content]
        store.put_all("thumbnails", {content.sha256: content.thumbnail for content in new})
        return done

    try:
        for batch in tasks(items, lambda item: item.file, size):
            pending.append((batch, extractor.submit([item.file for item in batch], model)))
            if len(pending) >= ahead:
                yield finished()
        while pending:
            yield finished()
    finally:
        for _, future in pending:
            future.cancel()
