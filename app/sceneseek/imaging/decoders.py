"""Decoding in child processes, so that a file that crashes or hangs its decoder costs only that file.

`multiprocessing` would import the caller's main script again in each child, and a broken pool fails every task.
"""

import contextlib
import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO, Any, ParamSpec, TypeVar, cast

from sceneseek.errors import UnreadableImageError
from sceneseek.limits import DECODE_SECONDS

ATTEMPTS = 2

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Decoders:
    """Grows to one child process for each thread that calls it at once."""

    def __init__(self, seconds: float = DECODE_SECONDS) -> None:
        self._seconds = seconds
        self._idle: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()

    def run(self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        """Call an importable function in a child; return or raise what it does."""
        for _ in range(ATTEMPTS):
            child = self._borrow()
            try:
                _send(cast(IO[bytes], child.stdin), (function, args, kwargs, self._seconds))
                result, error = pickle.load(cast(IO[bytes], child.stdout))
            except (EOFError, OSError, pickle.UnpicklingError):
                _stop(child)
                continue
            except BaseException:
                _stop(child)
                raise
            with self._lock:
                self._idle.append(child)
            if error:
                raise error
            return cast(Result, result)
        raise UnreadableImageError(
            f"the decoder crashed, or hung for {self._seconds:g} seconds, in both of two attempts"
        )

    def close(self) -> None:
        with self._lock:
            while self._idle:
                _stop(self._idle.pop())

    def _borrow(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._idle:
                return self._idle.pop()
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-m", __name__]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _stop(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), child:  # closing a pipe with unsent bytes fails
        child.kill()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    with (
        open(os.dup(1), "wb") as replies,
        open(os.devnull, "w") as silence,
        contextlib.suppress(EOFError, BrokenPipeError),
    ):
        for stream in (1, 2):  # C libraries print about damaged files
            os.dup2(silence.fileno(), stream)
        while True:
            function, args, kwargs, seconds = pickle.load(sys.stdin.buffer)
            faulthandler.dump_traceback_later(seconds, exit=True, file=silence)  # a watchdog that needs no GIL
            try:
                reply = function(*args, **kwargs), None
            except Exception as error:
                reply = None, error
            faulthandler.cancel_dump_traceback_later()
            _send(replies, reply)


if __name__ == "__main__":
    _serve()
