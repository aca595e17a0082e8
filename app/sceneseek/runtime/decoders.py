"""Decoding in child processes, so that a file that crashes or hangs its decoder costs only that file.

`multiprocessing` is not used: it would import the caller's main script again in each child, and a broken pool
fails every task.
"""

import contextlib
import faulthandler
import functools
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import IO, Any, cast

from sceneseek.errors import OutOfMemoryError, UnreadableImageError
from sceneseek.runtime import memory
from sceneseek.schemas.limits import DECODE_SECONDS, MAX_DECODER_BYTES

SHARED_WATCH = 0.5  # calls that start within this many seconds share one watchdog timer
KILLED = -9  # the status of a process that the system ended, as it does when memory runs out


class Decoders:
    """Runs functions in child processes, of which it keeps one for each thread that calls it at once.

    The functions must be importable, since they are pickled.
    """

    def __init__(self, seconds: float = DECODE_SECONDS) -> None:
        self._seconds = seconds
        self._idle: list[subprocess.Popen[bytes]] = []
        self._lock, self._budget = threading.Lock(), memory.Budget(MAX_DECODER_BYTES)

    def run[**Arguments, Result](
        self, function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Call a function in a child, and return its result or raise its error."""
        [result] = self.run_each([functools.partial(function, *args, **kwargs)])
        if isinstance(result, Exception):
            raise result
        return result

    def run_each[Result](self, calls: Sequence[Callable[[], Result]], timed: bool = True) -> list[Result | Exception]:
        """Run some calls in one child, and give each call's result or error.

        If the child dies, each call gets a second attempt on its own. So does a call that runs out of memory. A call
        that declares itself large runs on its own, when the memory budget has room for it.
        """
        if not calls:
            return []
        seconds = self._seconds if timed else None
        results = self._attempt(calls, seconds, memory.SMALL)
        return [self._settle(call, seconds, result) for call, result in zip(calls, results, strict=True)]

    def _settle[Result](self, call: Callable[[], Result], seconds: float | None, result: object) -> Result | Exception:
        """Retry a call that crashed, ran out of memory or is large. A second failure becomes an error for users."""
        if isinstance(result, MemoryError | ChildProcessError):
            [result] = self._attempt([call], seconds, memory.SMALL)
        if isinstance(result, memory.LargeTaskError) and not memory.small_tasks_only.get():
            with self._budget.holding(*result.args):
                [result] = self._attempt([call], seconds, math.inf)
                if isinstance(result, MemoryError | ChildProcessError):
                    [result] = self._attempt([call], seconds, math.inf)
        if isinstance(result, MemoryError):
            return OutOfMemoryError("there was not enough memory to decode it, in two attempts")
        if isinstance(result, ChildProcessError):
            return UnreadableImageError(f"the decoder crashed, or hung for {self._seconds:g} seconds, in two attempts")
        return cast("Result | Exception", result)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                _stop(self._idle.pop())

    def _attempt(self, calls: Sequence[Callable[[], Any]], seconds: float | None, allowance: float) -> list[Any]:
        """Run calls in one child, once. If the child dies, every result is a MemoryError or a ChildProcessError."""
        child = self._borrow()
        try:
            _send(cast(IO[bytes], child.stdin), (calls, seconds, allowance))
            results: list[Any] = pickle.load(cast(IO[bytes], child.stdout))
        except BaseException as error:
            if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                _stop(child)
                raise
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(1)
            killed = child.returncode == KILLED
            _stop(child)
            return [MemoryError() if killed else ChildProcessError()] * len(calls)
        with self._lock:
            self._idle.append(child)
        return results

    def _borrow(self) -> subprocess.Popen[bytes]:
        """Take an idle child that is still alive, or start a new one."""
        with self._lock:
            while self._idle:
                child = self._idle.pop()
                if child.poll() is None:
                    return child
                _stop(child)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-m", __name__]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, bufsize=2**20)


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _stop(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), child:  # closing a pipe with unsent bytes fails
        child.kill()


def _serve() -> None:
    """Run a child's main loop: read calls from standard input, and write their results to standard output."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    with open(os.dup(1), "wb") as replies, open(os.devnull, "w") as silence:
        for stream in (1, 2):  # C libraries print about damaged files
            os.dup2(silence.fileno(), stream)
        while True:  # reading raises once the parent closes the pipe, which ends the child
            calls, seconds, allowance = pickle.load(sys.stdin.buffer)
            memory.allowance.set(allowance)
            results, next_watchdog = [], 0.0
            for call in calls:
                # This watchdog ends a hung child without the GIL. Setting it starts a thread, so quick calls share one.
                if seconds and time.monotonic() >= next_watchdog:
                    faulthandler.dump_traceback_later(seconds + SHARED_WATCH, exit=True, file=silence)
                    next_watchdog = time.monotonic() + SHARED_WATCH
                try:
                    results.append(call())
                except Exception as error:
                    results.append(error.with_traceback(None))  # a traceback would keep the pixels in memory
            faulthandler.cancel_dump_traceback_later()
            _send(replies, results)
            del calls, results  # they may hold a whole file


if __name__ == "__main__":
    _serve()
