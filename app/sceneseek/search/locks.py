"""FAISS may be searched by many threads at once, but crashes if it is added to meanwhile."""

import contextlib
import threading
from collections.abc import Iterator


class SharedLock:
    """Many readers or one writer. A waiting writer holds back new readers."""

    def __init__(self) -> None:
        self._gate, self._changed, self._readers = threading.Lock(), threading.Condition(), 0

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        with self._gate, self._changed:
            self._readers += 1
        try:
            yield
        finally:
            with self._changed:
                self._readers -= 1
                self._changed.notify_all()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        with self._gate:
            with self._changed:
                self._changed.wait_for(lambda: not self._readers)
            yield
