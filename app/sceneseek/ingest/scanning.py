"""Brings the catalog into line with folders. Source files are only ever read."""

import dataclasses
import time
from collections.abc import Iterator, Mapping, Sequence

from sceneseek.catalog import folders, images, jobs, labels, roots, uploads
from sceneseek.catalog.database import Write, batched
from sceneseek.catalog.folders import Place
from sceneseek.imaging import locations
from sceneseek.ingest import departures, describing, skips
from sceneseek.ingest.placement import Arrival, Placer
from sceneseek.ingest.survey import ChangedFile, FolderChanges, Survey
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.extraction import Outcome
from sceneseek.schemas.records import Failure
from sceneseek.schemas.requests import Changes

REPORT_SECONDS = 0.5


class OfflineError(Exception):
    """The root is unmounted or empty."""


def scan(job: JobContext, targets: Sequence[tuple[str, list[str] | None]], additions: Changes | None) -> list[str]:
    """Scan folders, each with the files to index in it or None for all. Returns the roots that are offline."""
    with job.catalog.database.read() as connection:
        known = roots.read(connection)
        total = uploads.count_files(connection, job.lease.job_id)
    covering = (
        Survey.covering(job.catalog, known, folder, frozenset(only) if only else None) for folder, only in targets
    )
    surveys = list(
        {(survey.root.id, survey.start, survey.only): survey for some in covering for survey in some}.values()
    )
    for survey in surveys:
        for folder in survey.folders():
            job.check_stopping()
            total += len(survey.only or folder.files)
    with job.write() as write:
        jobs.recount(write, job.lease, total=total)
        highest_id = images.highest_id(write.connection)
    placer, gone, offline = Placer(job), dict[int, Place](), set[int]()
    for survey in surveys:
        try:
            gone |= FolderScan(job, survey, placer, additions).run()
        except OfflineError:
            offline.add(survey.root.id)
    for batch in placer.waiting():
        with job.write() as write:
            present, _ = placer.place(write, batch)
            labels.change(write, present, additions or Changes())
            job.advance(write, indexed=len(present), skipped=len(batch) - len(present))
    _record_departures(job, gone, placer.displaced, highest_id)
    with job.catalog.database.read() as connection:
        absent = [root for root in roots.read(connection) if root.id in offline | placer.offline]
    still_absent = [root for root in absent if departures.mark_offline(job.catalog, root)]
    return [locations.display(root.location) for root in still_absent if root.id in offline]


def _record_departures(job: JobContext, gone: Mapping[int, Place], displaced: list[int], highest_id: int) -> None:
    """`gone` has the place in which each image's file was not found. One that has another by now has moved."""
    with job.catalog.database.read() as connection:
        left = folders.still_at(connection, gone)
    departures.follow_edits(job, left, highest_id)
    for some in batched(left, departures.BATCH):
        with job.write() as write:
            ids = folders.still_at(write.connection, {id: gone[id] for id in some})
            job.advance(write, missing=departures.mark_gone(write, ids))
    for some in batched(displaced, departures.BATCH):
        with job.write() as write:
            folders.pass_on_labels(write, missing := folders.missing(write.connection, some))
            job.advance(write, missing=len(missing))


class FolderScan:
    def __init__(self, job: JobContext, survey: Survey, placer: Placer, additions: Changes | None) -> None:
        self._job, self._survey, self._placer, self._additions = job, survey, placer, additions
        self._gone: dict[int, Place] = {}
        self._undescribed: dict[int, ChangedFile] = {}
        self._stand_ins: list[ChangedFile] = []  # RAW files whose JPEG has failed

    def run(self) -> dict[int, Place]:
        """Read what is new or changed. Returns the images whose place has no file."""
        self._require_online()
        with self._job.write() as write:
            roots.set_columns(write, self._survey.root.id, offline=False)
        for batch in self._job.process(self._changed()):
            self._record(batch)
        for batch in self._job.process(list(self._stand_ins)):
            self._record(batch, skipped=-len(batch))
        describing.describe_again(self._job, self._undescribed)
        if self._gone:
            self._require_online()
        return self._gone

    def _changed(self) -> Iterator[ChangedFile]:
        """The files to open. The others are accounted for along the way."""
        settled, due = list[FolderChanges](), time.monotonic() + REPORT_SECONDS
        for comparison in self._survey.compare():
            self._gone |= comparison.gone
            self._undescribed |= comparison.undescribed
            settled.append(dataclasses.replace(comparison, changed=[]))
            if time.monotonic() > due or len(comparison.changed) > 1000:
                self._settle(settled)
                settled, due = [], time.monotonic() + REPORT_SECONDS
            yield from comparison.changed
        self._settle(settled)

    def _settle(self, comparisons: list[FolderChanges]) -> None:
        unchanged = [image for comparison in comparisons for image in comparison.unchanged]
        resumed = sum(job_id == self._job.lease.job_id for _, job_id in unchanged)  # indexed before an interruption
        with self._job.write() as write:
            if self._additions:
                labels.change(write, (image_id for image_id, _ in unchanged), self._additions)
            for comparison in comparisons:
                for folder, filename in comparison.forgotten:
                    folders.forget_rejects(write, self._survey.root.id, folder, [filename])
            skipped = len(unchanged) - resumed + sum(comparison.skipped for comparison in comparisons)
            self._job.advance(
                write,
                [failure for comparison in comparisons for failure in comparison.failed],
                [skip for comparison in comparisons for skip in comparison.passed],
                indexed=resumed,
                skipped=skipped,
            )

    def _record(self, batch: list[tuple[ChangedFile, Outcome]], skipped: int = 0) -> None:
        if any(outcome.unreachable for _, outcome in batch):
            self._require_online()
        with self._job.write() as write:
            outcomes = self._job.save_contents(write, batch)
            for folder in {found.folder for found, _ in batch}:
                folders.forget_rejects(
                    write,
                    self._survey.root.id,
                    folder,
                    [found.filename for found, _ in batch if found.folder == folder],
                )
            arrivals = [
                Arrival(found, content, outcome.sha256 or "", outcome.description)
                for found, outcome, content in outcomes
                if content
            ]
            present, waiting = self._placer.place(write, arrivals)
            if self._additions:
                labels.change(write, present, self._additions)
            failed = [
                failure
                for found, outcome, content in outcomes
                if not content and (failure := self._reject(write, found, outcome))
            ]
            failed += describing.damaged_sidecars(outcome for _, outcome in batch)
            passed = [skips.not_an_image(found.name) for found, outcome in batch if outcome.is_other_file]
            skipped += len(batch) - len(present) - waiting - len(failed)
            self._job.advance(write, failed, passed, indexed=len(present), skipped=skipped)

    def _reject(self, write: Write, found: ChangedFile, outcome: Outcome) -> Failure | None:
        folders.reject(write, found.root.id, found.folder, found.filename, found.stamp, outcome.reason, outcome.retry)
        record = None if outcome.retry else folders.image_at(write.connection, *found.place)
        if record:  # what it showed is no longer there
            self._job.advance(
                write, missing=labels.set_columns(write, [record.id], if_state="present", state="missing")
            )
        if found.partner and found.partner_stamp:
            self._stand_ins.append(
                ChangedFile(found.root, found.folder, found.partner, found.partner_stamp, found.filename)
            )
        return Failure(name=found.name, reason=outcome.reason) if outcome.reason else None

    def _require_online(self) -> None:
        if not self._survey.reachable():
            raise OfflineError
