"""A server's threads: two that run jobs, and one that looks for new files."""

import itertools
import logging
import threading
import time
from collections.abc import Callable

from sceneseek.catalog import jobs, roots, tables
from sceneseek.engine import Engine
from sceneseek.errors import SceneseekError
from sceneseek.ingest.runner import Runner, index_request
from sceneseek.ingest.survey import Survey
from sceneseek.values import Labels
from sceneseek.workers import Workers

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5  # for other processes' jobs and writes
RETRY_SECONDS = 300  # between a watcher's attempts at files that could not be read
IDLE_SHARE = 20  # a watcher rests this many times as long as it looks


class Background:
    def __init__(
        self, engine: Engine, runner: Runner, refresh: Callable[[], object], after_job: Callable[[], object]
    ) -> None:
        self._engine, self._runner, self._after_job = engine, runner, after_job
        self._submitted = threading.Condition()
        self._retry_at = time.monotonic() + RETRY_SECONDS
        # A lane that takes only small uploads lets them overtake bulk jobs.
        steps: list[Callable[[], object]] = [
            lambda: self._work(quick=False),
            lambda: self._work(quick=True),
            lambda: self._refresh(refresh),
        ]
        if engine.settings.watch_seconds:
            steps.append(self._watch)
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
        """Running jobs go back to the queue."""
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

    def _work(self, quick: bool) -> None:
        with self._submitted:  # held while looking, so that no call of `wake` is missed
            if not (lease := self._runner.take(tables.jobs.c.quick == quick)):
                self._submitted.wait(POLL_SECONDS)
                return
        with Workers(1, "job") as thread:
            thread.run(self._runner.run, lease)
        self._after_job()

    def _refresh(self, refresh: Callable[[], object]) -> None:
        """So that no search has much to catch up with."""
        refresh()
        self._runner.stopping.wait(POLL_SECONDS)

    def _watch(self) -> None:
        """Polls, since network drives send no events. A job is made only if there is something to do."""
        if self._runner.stopping.wait(self._engine.settings.watch_seconds):
            return
        started = time.monotonic()
        if retry := started > self._retry_at:
            self._retry_at = started + RETRY_SECONDS
        with self._engine.database.read() as connection:
            scans = jobs.latest_scans(connection)
            known = roots.read(connection)
        if any(state in ("queued", "running") for _, state in scans):
            return
        # The latest scan of each root: one that was cancelled must not come straight back, nor one that failed.
        outcomes = {root.id: state for folder, state in reversed(scans) if (root := roots.containing(known, folder))}
        changed = []
        for root in known:
            resting = outcomes.get(root.id) == "cancelled" or (
                outcomes.get(root.id) == "failed" and not (retry or root.offline)
            )
            if root.whole and self._has_changed(Survey(self._engine, root, retry=retry), resting):
                changed.append(root.location)
        if changed:
            self._runner.submit("index", index_request(dict.fromkeys(changed), Labels()))
            self.wake()
        self._runner.stopping.wait(IDLE_SHARE * (time.monotonic() - started))

    def _has_changed(self, survey: Survey, resting: bool) -> bool:
        if not survey.reachable():
            if not survey.root.offline:
                with self._engine.database.write() as write:
                    roots.set_columns(write, survey.root.id, offline=True)
            return False
        if resting:
            return False
        folders = itertools.takewhile(lambda _: not self._runner.stopping.is_set(), survey.compare())
        return survey.root.offline or any(folder.changed or folder.gone for folder in folders)
