"""Threads for the maths. Each runs torch on one core, so that they do not fight over cores."""

import contextlib
import contextvars
import functools
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import faiss
import torch

from sceneseek.errors import UnavailableError
from sceneseek.runtime.devices import cores


class Workers(ThreadPoolExecutor):
    """A pool of `count` threads. `run` refuses new calls while `backlog` of them are waiting."""

    def __init__(self, count: int, name: str, backlog: int = 2**30) -> None:
        torch.get_num_threads()  # fixes the calling thread's own count, before the workers change torch's default
        super().__init__(count, f"sceneseek-{name}", initializer=one_core)
        self.count, self._name, self._room = count, name, threading.Semaphore(count + backlog)

    def run[**Arguments, Result](
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Call a function in the caller's context, and wait; or refuse at once, if `backlog` calls are waiting."""
        if not self._room.acquire(blocking=False):
            raise UnavailableError(f"too many {self._name} requests are waiting: try again shortly")
        try:
            call = functools.partial(function, *args, **kwargs)
            return self.submit(contextvars.copy_context().run, call).result()
        finally:
            self._room.release()


def parallel_map[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Do as `map` does, with help from idle cores.

    The calling thread works back from the last item, and takes each item that no helper thread has begun. So it never
    waits for a helper to become free.
    """
    futures = {n: _helpers().submit(function, item) for n, item in enumerate(items[:-1])}
    own_results = {}
    for n in reversed(range(len(items))):
        if n not in futures or futures[n].cancel():
            own_results[n] = function(items[n])
    return [own_results[n] if n in own_results else futures[n].result() for n in range(len(items))]


@functools.cache
def _helpers() -> Workers:
    return Workers(max(3, cores() - 1), "helper")  # at least 3 even with few cores, since they may wait for a disk


def one_core() -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)


@contextlib.contextmanager
def faiss_on_one_core() -> Iterator[None]:
    """Limit FAISS to one thread. It wraps every call of FAISS, since the limit is set for each calling thread.

    On macOS, FAISS's own threads can crash.
    """
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


if sys.platform == "darwin":  # there, two OpenMP runtimes crash as soon as either starts a thread
    torch.set_num_threads(1)
