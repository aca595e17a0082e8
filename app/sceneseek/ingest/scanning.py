"""Brings the catalog into line with folders. Source files are only ever read."""

import dataclasses
import time
from collections.abc import Iterator, Sequence

from sqlalchemy import delete, func, insert, select

from sceneseek import locations
from sceneseek.catalog import jobs, labels, roots
from sceneseek.catalog.database import Write
from sceneseek.catalog.tables import PRESENT, images, rejects, uploads
from sceneseek.extraction import Outcome
from sceneseek.ingest import placement
from sceneseek.ingest.survey import Comparison, Found, Survey
from sceneseek.ingest.work import Work
from sceneseek.records import Failure
from sceneseek.values import Changes

REPORT_SECONDS = 0.5


class OfflineError(Exception):
    """The root is unmounted or empty."""


def scan(work: Work, folders: Sequence[tuple[str, list[str] | None]], additions: Changes | None) -> list[str]:
    """Each folder comes with the files to index in it, or None for all. Returns the roots that are offline."""
    with work.engine.database.read() as connection:
        known = roots.read(connection)
        total = (
            connection.scalar(select(func.count()).where(uploads.c.job_id == work.lease.job_id, ~uploads.c.archive))
            or 0
        )
    covering = (
        Survey.covering(work.engine, known, folder, frozenset(only) if only else None) for folder, only in folders
    )
    surveys = list(
        {(survey.root.id, survey.start, survey.only): survey for some in covering for survey in some}.values()
    )
    for survey in surveys:
        for folder in survey.folders():
            work.check_stopping()
            total += len(survey.only or folder.files)
    with work.write() as write:
        jobs.recount(write, work.lease, total=total)
    offline = []
    for survey in surveys:
        try:
            Scan(work, survey, additions).run()
        except OfflineError:
            offline.append(locations.display(survey.root.location))
            with work.write() as write:
                roots.set_columns(write, survey.root.id, offline=True)
    return offline


class Scan:
    def __init__(self, work: Work, survey: Survey, additions: Changes | None) -> None:
        self._work, self._survey, self._additions = work, survey, additions
        self._started = 0  # the revision
        self._gone: list[int] = []
        self._stand_ins: list[Found] = []  # RAW files whose JPEG has failed

    def run(self) -> None:
        self._require_online()
        with self._work.write() as write:
            roots.set_columns(write, self._survey.root.id, offline=False)
            self._started = write.revision
        for batch in self._work.process(self._changed()):
            self._record(batch)
        for batch in self._work.process(list(self._stand_ins)):
            self._record(batch, skipped=-len(batch))
        if self._gone:
            self._require_online()
            with self._work.write() as write:  # an image written since the start has been found elsewhere
                still = PRESENT, images.c.revision < self._started
                self._work.advance(write, missing=labels.set_columns(write, self._gone, *still, state="missing"))

    def _changed(self) -> Iterator[Found]:
        """The files to open. The others are accounted for along the way."""
        settled, due = list[Comparison](), time.monotonic() + REPORT_SECONDS
        for comparison in self._survey.compare():
            self._gone += comparison.gone
            settled.append(dataclasses.replace(comparison, changed=[]))
            if time.monotonic() > due or len(comparison.changed) > 1000:
                self._settle(settled)
                settled, due = [], time.monotonic() + REPORT_SECONDS
            yield from comparison.changed
        self._settle(settled)

    def _settle(self, comparisons: list[Comparison]) -> None:
        unchanged = [image for comparison in comparisons for image in comparison.unchanged]
        resumed = sum(job_id == self._work.lease.job_id for _, job_id in unchanged)  # indexed before an interruption
        with self._work.write() as write:
            if self._additions:
                labels.change(write, (image_id for image_id, _ in unchanged), self._additions)
            for comparison in comparisons:
                for folder, filename in comparison.forgotten:
                    self._unreject(write, folder, [filename])
            skipped = len(unchanged) - resumed + sum(comparison.skipped for comparison in comparisons)
            self._work.advance(
                write,
                [failure for comparison in comparisons for failure in comparison.failed],
                indexed=resumed,
                skipped=skipped,
            )

    def _record(self, batch: list[tuple[Found, Outcome]], skipped: int = 0) -> None:
        if any(outcome.unreachable for _, outcome in batch):
            self._require_online()
        with self._work.write() as write:
            outcomes = self._work.save_contents(write, batch)
            for folder in {found.folder for found, _ in batch}:
                self._unreject(write, folder, [found.filename for found, _ in batch if found.folder == folder])
            present = placement.place(
                write, [(found, content) for found, _, content in outcomes if content], self._work.lease.job_id
            )
            if self._additions:
                labels.change(write, present, self._additions)
            failed = [
                failure
                for found, outcome, content in outcomes
                if not content and (failure := self._reject(write, found, outcome))
            ]
            self._work.advance(
                write, failed, indexed=len(present), skipped=skipped + len(batch) - len(present) - len(failed)
            )

    def _reject(self, write: Write, found: Found, outcome: Outcome) -> Failure | None:
        place = {"root_id": found.root.id, "folder": found.folder, "filename": found.filename}
        write.connection.execute(
            insert(rejects).values(**place, **found.stamp._asdict(), reason=outcome.reason, retry=outcome.retry)
        )
        if not outcome.retry and (record := placement.record_at(write, found)):  # what it showed is no longer there
            self._work.advance(write, missing=labels.set_columns(write, [record.id], PRESENT, state="missing"))
        if found.partner and found.partner_stamp:
            self._stand_ins.append(Found(found.root, found.folder, found.partner, found.partner_stamp, found.filename))
        return Failure(name=found.name, reason=outcome.reason) if outcome.reason else None

    def _unreject(self, write: Write, folder: str, filenames: list[str]) -> None:
        place = rejects.c.root_id == self._survey.root.id, rejects.c.folder == folder, rejects.c.filename.in_(filenames)
        write.connection.execute(delete(rejects).where(*place))

    def _require_online(self) -> None:
        if not self._survey.reachable():
            raise OfflineError
