"""Lets work stop early once nobody is waiting for its result."""

import threading
from contextvars import ContextVar

from sceneseek.errors import UnavailableError

# The server gives each request an event here, and sets that event when the client disconnects.
caller_left = ContextVar[threading.Event | None]("caller_left", default=None)


class AbandonedError(UnavailableError):
    """The caller has gone."""


def stop_if_abandoned() -> None:
    left = caller_left.get()
    if left and left.is_set():
        raise AbandonedError("the client has disconnected")
