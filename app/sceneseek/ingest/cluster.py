"""Runs `extract` on the workers of a Dask cluster. They read the files themselves, and need no database."""

import logging
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import distributed

from sceneseek import locations
from sceneseek.encoder import CPU_BATCH, Encoder
from sceneseek.engine import Coder, Engine
from sceneseek.errors import UnavailableError, WeightsError
from sceneseek.extraction import File, Outcome, extract
from sceneseek.imaging.decoders import Decoders
from sceneseek.ingest.pipeline import LocalExtractor
from sceneseek.weights import Weights
from sceneseek.workers import one_core

CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # for the first to join


class Station(distributed.WorkerPlugin):
    """Carries the library's weights to every worker, present and future, where they are loaded once."""

    idempotent = True

    def __init__(self, coder: Coder) -> None:
        self.name, self._weights = _station_name(coder), coder.weights

    def setup(self, worker: Any) -> None:
        self._lock, self._decoders, self._encoder = threading.Lock(), Decoders(), list[Encoder]()

    def teardown(self, worker: Any) -> None:
        self._decoders.close()

    def extract(self, files: Sequence[File], worker: str) -> list[Outcome]:
        one_core()
        with self._lock:
            if not self._encoder:
                own = os.environ.get("SCENESEEK_MODEL")
                if own and (identity := Weights.find(own).identity) != self._weights.identity:
                    raise WeightsError(
                        f"the Dask worker {worker} is set to the weights {identity}, "
                        f"and the library has {self._weights.identity}: unset its SCENESEEK_MODEL"
                    )
                self._encoder.append(Encoder(self._weights, os.environ.get("SCENESEEK_DEVICE") or "auto"))
        return extract(files, self._encoder[0], self._decoders, known=lambda _: ())


def _station_name(coder: Coder) -> str:
    return f"sceneseek-{coder.encoder.identity}"


def _on_worker(station: str, files: Sequence[File]) -> list[Outcome]:
    worker = distributed.get_worker()
    plugin = worker.plugins[station]
    assert isinstance(plugin, Station)
    return plugin.extract(files, worker.address)


class ClusterExtractor:
    """The scheduler gives a dead worker's tasks to another."""

    def __init__(self, engine: Engine, address: str) -> None:
        self._engine, self._address, self._local = engine, address, LocalExtractor(engine)
        self._client: distributed.Client | None = None
        self._lock = threading.Lock()
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what matters arrives as an exception

    def capacity(self, coder: Coder) -> tuple[int, int]:
        with self._lock:
            try:
                if self._client is None or self._client.status != "running":
                    self._client = distributed.Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
                self._client.register_plugin(Station(coder))  # each time, since the scheduler may have restarted
                self._client.wait_for_workers(1, WORKER_SECONDS)
                return 2 * CPU_BATCH, 2 * sum(self._client.nthreads().values())
            except (OSError, ValueError, ImportError) as error:
                raise UnavailableError(
                    f"the Dask scheduler {self._address} cannot be used: {str(error).splitlines()[0]}"
                ) from None

    def submit(self, files: Sequence[File], coder: Coder) -> Future[list[Outcome]]:
        store = self._engine.store.location
        if not locations.is_remote(store) and any(locations.below(file.location, store) for file in files):
            return self._local.submit(files, coder)  # workers cannot be assumed to see our own disk
        assert self._client
        future: Future[list[Outcome]] = self._client.get_executor(pure=False).submit(
            _on_worker, _station_name(coder), files
        )
        return future

    def close(self) -> None:
        self._local.close()
        if self._client:
            self._client.close()
