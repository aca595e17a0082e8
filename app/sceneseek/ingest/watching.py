"""Looks for changes in the indexed folders of a running server. It polls, since network drives send no events."""

import threading
import time
from collections.abc import Callable

from sceneseek.catalog import images, jobs, roots
from sceneseek.catalog.catalog import Catalog
from sceneseek.ingest.missing_files import mark_offline
from sceneseek.ingest.survey import Survey

RETRY_SECONDS = 300  # between attempts at files that could not be read
IDLE_FACTOR = 20  # the watcher rests this many times as long as a poll took


class Watcher:
    def __init__(self, catalog: Catalog, stopping: threading.Event, scan: Callable[[list[str]], object]) -> None:
        self._catalog, self._stopping, self._scan = catalog, stopping, scan
        self._retry_at = time.monotonic() + RETRY_SECONDS

    def poll(self) -> None:
        """Wait, and compare each root with the catalog. If any roots have changed, call `scan` with their paths."""
        if self._stopping.wait(self._catalog.settings.watch_seconds):
            return
        started = time.monotonic()
        retry = started > self._retry_at
        if retry:
            self._retry_at = started + RETRY_SECONDS
        with self._catalog.database.read() as connection:
            scans = jobs.latest_scans(connection)
            known, outcomes = roots.read(connection), roots.latest_scans(connection)
            highest_id = images.highest_id(connection)
        if any(state in ("queued", "running") for _, state in scans):
            return
        changed = []
        for root in known:
            # A cancelled scan must not start again by itself, and a failed scan must wait for the next retry.
            outcome = outcomes.get(root.id)
            paused = outcome == "cancelled" or (outcome == "failed" and not (retry or root.offline))
            if root.whole and self._has_changed(Survey(self._catalog, root, retry=retry), paused, highest_id):
                changed.append(root.location)
        if changed:
            self._scan(changed)
        self._stopping.wait(IDLE_FACTOR * (time.monotonic() - started))

    def _has_changed(self, survey: Survey, paused: bool, highest_id: int) -> bool:
        if not survey.reachable():
            if not survey.root.offline:
                mark_offline(self._catalog, survey.root)
            return False
        if paused:
            return False
        if survey.root.offline:
            return True
        for folder in survey.compare():
            if self._stopping.is_set():
                return False
            if folder.changed or folder.stale_labels or folder.gone or (folder.unjudged and survey.retry):
                return True
        if survey.root.horizon < highest_id:  # this poll has seen all its files, as a scan does
            with self._catalog.database.write() as write:
                roots.advance_horizon(write, survey.root.id, highest_id)
        return False
