"""One budget of memory for all large tasks, so that they wait for each other and small ones never wait."""

import contextlib
import math
import threading
from collections.abc import Iterator
from contextvars import ContextVar

SMALL = 160_000_000  # bytes that a task may hold, or go through, without asking

allowance = ContextVar[float]("allowance", default=math.inf)  # of the running task
small_tasks_only = ContextVar("small_tasks_only", default=False)  # whether this thread is kept for small tasks


class LargeTaskError(Exception):
    """A task has stopped before it began, and must be run again within the budget. Its argument is the bytes."""


def declare(held: int, processed: int) -> None:
    """Say how many bytes the running task is about to hold at once, and to go through in all."""
    if max(held, processed) > allowance.get():
        raise LargeTaskError(held)


class Budget:
    """Hands out bytes in the order in which they are asked for."""

    def __init__(self, total: int) -> None:
        self._total, self._used = total, 0
        self._turn, self._changed = threading.Lock(), threading.Condition()

    @contextlib.contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        with self._turn, self._changed:
            self._changed.wait_for(lambda: not self._used or self._used + amount <= self._total)
            self._used += amount
        try:
            yield
        finally:
            with self._changed:
                self._used -= amount
                self._changed.notify_all()
