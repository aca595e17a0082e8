"""Runs `extract` on the workers of a Dask cluster. They read the files themselves, and need no database."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from typing import Any

import distributed

from sceneseek.catalog.models import StoredModel
from sceneseek.errors import UnavailableError, WeightsError
from sceneseek.imaging import locations
from sceneseek.jobs.extraction import File, Outcome, extract
from sceneseek.jobs.pipeline import LocalExtractor
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.workers import one_core
from sceneseek.signals.encoder import CPU_BATCH, Encoder
from sceneseek.signals.weights import FORMAT, Weights
from sceneseek.signals.words import TextModel

CONNECT_SECONDS, ANSWER_SECONDS = 5, 15
WORKER_SECONDS = 30  # how long to wait while the cluster has no worker


class EncoderPlugin(distributed.WorkerPlugin):
    """Carries the library's weights to every worker, present and future, where they are loaded once."""

    idempotent = True

    def __init__(self, model: StoredModel) -> None:
        self.name, self._weights = _plugin_name(model), model.weights

    def setup(self, worker: Any) -> None:
        self._lock, self._decoders = threading.Lock(), Decoders()
        self._encoder: Encoder | None = None

    def teardown(self, worker: Any) -> None:
        self._decoders.close()

    def extract(self, files: Sequence[File], signals: list[str], worker: str) -> list[Outcome]:
        one_core()
        with self._lock:
            if self._encoder is None:
                self._require_same_weights(worker)
                self._encoder = Encoder(self._weights, _worker_device())
        return extract(files, self._encoder.only(signals), self._decoders, known=lambda _: ())

    def _require_same_weights(self, worker: str) -> None:
        setting = os.environ.get("SCENESEEK_MODEL")
        if not setting or setting == "default":
            return
        identity = Weights.find(setting).identity
        if identity != self._weights.identity:
            raise WeightsError(
                f"the Dask worker {worker} is set to the weights {identity}, "
                f"and the library has {self._weights.identity}: unset its SCENESEEK_MODEL"
            )


def _worker_device() -> str:
    return os.environ.get("SCENESEEK_DEVICE") or "auto"


def _plugin_name(model: StoredModel) -> str:
    return f"sceneseek-{FORMAT}-{model.encoder.identity}"  # a scheduler may still hold an older version's plugin


def _on_worker(name: str, files: Sequence[File], signals: list[str]) -> list[Outcome]:
    worker = distributed.get_worker()
    plugin = worker.plugins[name]
    assert isinstance(plugin, EncoderPlugin)
    return plugin.extract(files, signals, worker.address)


def _embed_on_worker(thumbnails: Sequence[bytes], model: TextModel) -> list[bytes]:
    one_core()
    return model.load(_worker_device()).of_pictures(thumbnails)


class ClusterExtractor:
    """Runs `extract` on a Dask cluster, whose scheduler gives a dead worker's tasks to another."""

    def __init__(self, address: str, store: str, local: LocalExtractor) -> None:
        self._address, self._store, self._local = address, store, local
        self._client: distributed.Client | None = None
        self._lock, self._had_workers = threading.Lock(), time.monotonic()
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # the failures that matter arrive as exceptions

    def capacity(self, model: StoredModel) -> tuple[int, int]:
        with self._lock, self._translating_errors():
            if self._client is None or self._client.status != "running":
                self._client = distributed.Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
            self._count_threads()  # first, since it has a timeout, and the next calls would hang on a frozen scheduler
            self._client.register_plugin(EncoderPlugin(model))  # each time, since the scheduler may have restarted
            self._client.wait_for_workers(1, WORKER_SECONDS)
            return 2 * CPU_BATCH, 2 * self._count_threads()

    def check(self) -> None:
        with self._translating_errors():
            if self._count_threads():
                self._had_workers = time.monotonic()
            elif time.monotonic() > self._had_workers + WORKER_SECONDS:
                raise OSError(f"it has had no worker for {WORKER_SECONDS} seconds")

    def _connected(self) -> distributed.Client:
        if not (self._client and self._client.status == "running" and self._client.scheduler):
            raise OSError("the connection to it is lost")
        return self._client

    def _count_threads(self) -> int:
        client = self._connected()
        assert client.scheduler
        return sum(client.sync(client.scheduler.ncores, callback_timeout=ANSWER_SECONDS).values())

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, ImportError, RuntimeError, CancelledError) as error:
            cause = str(error).partition("\n")[0] or "it does not answer"
            raise UnavailableError(f"the Dask scheduler {self._address} cannot be used: {cause}") from None

    def submit(self, files: Sequence[File], model: StoredModel) -> Future[list[Outcome]]:
        if not locations.is_remote(self._store) and any(locations.below(file.location, self._store) for file in files):
            return self._local.submit(files, model)  # workers cannot be assumed to see our own disk
        return self._submit(_on_worker, _plugin_name(model), files, list(model.signal_ids))

    def embed(self, thumbnails: Sequence[bytes], model: TextModel) -> Future[list[bytes]]:
        return self._submit(_embed_on_worker, thumbnails, model)

    def _submit[Result](self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        self._had_workers = time.monotonic()
        with self._translating_errors():
            future: Future[Result] = self._connected().get_executor(pure=False).submit(function, *arguments)
        return future

    def close(self) -> None:
        self._local.close()
        if self._client:
            self._client.close()
