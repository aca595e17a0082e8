"""A server's threads: three that run jobs, and one for each other step that it repeats."""

import functools
import logging
import threading
from collections.abc import Callable, Sequence

from sceneseek.errors import SceneseekError
from sceneseek.jobs.runner import Runner
from sceneseek.runtime.workers import Workers

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5  # how often to look for other processes' jobs and writes


class Background:
    """Takes jobs from the queue until it is stopped. It also repeats each of `steps`, on a thread of its own."""

    def __init__(self, runner: Runner, steps: Sequence[Callable[[], object]], after_job: Callable[[], object]) -> None:
        self._runner, self._after_job = runner, after_job
        self._submitted = threading.Condition()
        # Each queue has its own thread, so small uploads overtake bulk jobs, and a job for words holds up neither.
        queues: list[dict[str, object]] = [{"quick": False}, {"quick": True}, {"kind": "words"}]
        steps = [*(functools.partial(self._work, queue) for queue in queues), *steps]
        self._threads = [
            threading.Thread(target=self._repeat, args=[step], name="sceneseek-background", daemon=True)
            for step in steps
        ]
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        with self._submitted:
            self._submitted.notify_all()

    def stop(self) -> None:
        """Stop every thread. Running jobs go back to the queue."""
        self._runner.stopping.set()
        self.wake()
        for thread in self._threads:
            thread.join()

    def _repeat(self, step: Callable[[], object]) -> None:
        while not self._runner.stopping.is_set():
            try:
                step()
            except Exception as error:
                log.warning("Background work is held up: %s", error, exc_info=not isinstance(error, SceneseekError))
                self._runner.stopping.wait(2)

    def _work(self, queue: dict[str, object]) -> None:
        """Run the next job whose columns have the values in `queue`, or wait a little if there is none."""
        with self._submitted:  # held while looking, so that no call of `wake` is missed
            lease = self._runner.take(**queue)
            if lease is None:
                self._submitted.wait(POLL_SECONDS)
                return
        with Workers(1, "job") as thread:
            thread.run(self._runner.run, lease)
        self._after_job()
