"""One budget of memory for all large tasks, so that they wait for each other and small ones never wait."""

import contextlib
import math
import threading
from collections.abc import Iterator
from contextvars import ContextVar

SMALL = 160_000_000  # a task that holds or processes more bytes than this is large

allowance = ContextVar[float]("allowance", default=math.inf)  # the most bytes that the running task may declare
small_tasks_only = ContextVar("small_tasks_only", default=False)  # whether this thread is kept for small tasks


class LargeTaskError(Exception):
    """Stops a task that is over its allowance, to be run again within the budget. Its argument is the bytes needed."""


def declare(held: int, processed: int) -> None:
    """Declare the bytes that the running task will hold at once, and process in all. Raises if either is too many."""
    if max(held, processed) > allowance.get():
        raise LargeTaskError(held)


class Budget:
    """Hands out bytes in the order in which they are asked for."""

    def __init__(self, total: int) -> None:
        self._total, self._used = total, 0
        self._turn, self._changed = threading.Lock(), threading.Condition()

    @contextlib.contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        """Wait until `amount` bytes are free, and hold them. A task larger than the whole budget runs alone."""
        with self._turn, self._changed:
            self._changed.wait_for(lambda: not self._used or self._used + amount <= self._total)
            self._used += amount
        try:
            yield
        finally:
            with self._changed:
                self._used -= amount
                self._changed.notify_all()
