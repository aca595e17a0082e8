"""Brings the catalog into line with folders. Source files are only ever read."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from itertools import batched

from sceneseek.catalog import folders, images, jobs, labels, pairs, pending_files, roots, uploads
from sceneseek.catalog.database import Write
from sceneseek.catalog.file_labels import Reading
from sceneseek.catalog.folders import Place
from sceneseek.catalog.pairs import Verdict
from sceneseek.catalog.pending_files import PendingFile
from sceneseek.catalog.roots import RootRow
from sceneseek.imaging import locations
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.formats import RAW_SUFFIXES
from sceneseek.imaging.locations import Stamp
from sceneseek.ingest import missing_files, pairing, placement, relabelling, skips
from sceneseek.ingest.survey import ChangedFile, FolderChanges, Survey
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.extraction import Outcome
from sceneseek.schemas.records import Failure
from sceneseek.schemas.requests import Changes

REPORT_SECONDS = 0.5


class OfflineError(Exception):
    """The root is unmounted or empty."""


def scan(job: JobContext, targets: Sequence[tuple[str, list[str] | None]], additions: Changes | None) -> list[str]:
    """Scan folders, each with the files to index in it or None for all. Returns the paths of the offline roots."""
    surveys = _plan(job, targets)
    with job.read() as connection:
        earlier = pending_files.stamps(connection, job.lease.job_id)
    scanned: list[Survey] = []
    vacated: dict[int, Place] = {}  # by image id
    offline: set[int] = set()  # root ids
    for survey in surveys:
        try:
            vacated |= FolderScan(job, survey, additions, earlier).run()
            scanned.append(survey)
        except OfflineError:
            offline.add(survey.root.id)
    with job.write() as write:
        # The files still in `earlier` have gone since that attempt.
        pending_files.drop(write, job.lease.job_id, earlier)

    found_offline = placement.place_all(job, [survey.root for survey in scanned], vacated, additions)
    with job.write() as write:
        for survey in scanned:
            if not (survey.start or survey.only):
                roots.advance_horizon(write, survey.root.id, images.highest_id(write.connection))
    still_offline = _settle_offline_roots(job, offline | found_offline)
    return [locations.display(root.location) for root in still_offline if root.id in offline]


def _settle_offline_roots(job: JobContext, unreachable: set[int]) -> list[RootRow]:
    """Pass on the labels of offline roots' photos that have turned up elsewhere. Returns the roots it marks offline.

    `unreachable` has the roots that this scan could not reach. Roots that were offline before are checked too.
    """
    with job.read() as connection:
        absent = [root for root in roots.read(connection) if root.offline or root.id in unreachable]
    marked = []
    for root in absent:
        has_edits = missing_files.follow_edits(job, root)
        if (has_edits or root.id in unreachable) and missing_files.mark_offline(job.catalog, root):
            marked.append(root)
    return marked


def _plan(job: JobContext, targets: Sequence[tuple[str, list[str] | None]]) -> list[Survey]:
    """Find the surveys that cover the targets, and set the job's total."""
    with job.read() as connection:
        known = roots.read(connection)
        total = uploads.count_files(connection, job.lease.job_id)
    surveys = {
        (survey.root.id, survey.start, survey.only): survey
        for folder, only in targets
        for survey in Survey.covering(job.catalog, known, folder, frozenset(only) if only else None)
    }
    for survey in surveys.values():
        for folder in survey.folders():
            job.check_stopping()
            total += len(survey.only or folder.files)
    with job.write() as write:
        jobs.recount(write, job.lease, total=total)
    return list(surveys.values())


class FolderScan:
    """Reads what is new or changed in one survey.

    `earlier` has the files that an interrupted attempt has read. Each that is still on disk is removed from `earlier`.
    """

    def __init__(
        self,
        job: JobContext,
        survey: Survey,
        additions: Changes | None,
        earlier: dict[Place, Stamp],
    ) -> None:
        self._job, self._additions, self._earlier = job, additions, earlier
        self._survey = dataclasses.replace(survey, judge=self._judge)
        self._gone: dict[int, Place] = {}
        self._stale_labels: dict[int, ChangedFile] = {}
        self._fallback_raws: list[ChangedFile] = []  # RAW files whose JPEG has failed

    def run(self) -> dict[int, Place]:
        """Read the files, and return the images whose place has no file."""
        self._require_online()
        with self._job.write() as write:
            roots.set_columns(write, self._survey.root.id, offline=False)
        for batch in self._job.process(self._changed()):
            self._store(batch)
        for batch in self._job.process(list(self._fallback_raws)):
            self._store(batch, skipped=-len(batch))  # these RAW files had been counted as skipped
        relabelling.relabel(self._job, self._stale_labels)
        if self._gone:
            self._require_online()
        return self._gone

    def _changed(self) -> Iterator[ChangedFile]:
        """Yield the files to open. The others are counted along the way."""
        uncounted, due = list[FolderChanges](), time.monotonic() + REPORT_SECONDS
        for comparison in self._survey.compare():
            self._gone |= comparison.gone
            self._stale_labels |= comparison.stale_labels
            uncounted.append(dataclasses.replace(comparison, changed=[]))
            if time.monotonic() > due or len(comparison.changed) > 1000:
                self._count_unopened(uncounted)
                uncounted, due = [], time.monotonic() + REPORT_SECONDS
            for found in comparison.changed:
                if self._earlier.get(found.place) == found.stamp:
                    del self._earlier[found.place]
                else:
                    yield found
        self._count_unopened(uncounted)

    def _judge(self, folder: str, unjudged: dict[str, Verdict]) -> dict[str, Verdict]:
        """Find out which files that are named like pairs really are the same shot, and store the verdicts."""
        root, verdicts = self._survey.root, dict[str, Verdict]()

        def locate(name: str) -> str:
            return locations.join(root.location, folder + name)

        for some in batched(unjudged.items(), 64):
            candidates = [
                pairing.Candidate(locate(raw), locate(each.rendered), side_by_side=True) for raw, each in some
            ]
            answers = zip(some, pairing.judge(self._job.decoders, candidates), strict=True)
            new = {raw: verdict._replace(one_shot=answer) for (raw, verdict), answer in answers if answer is not None}
            with self._job.write() as write:
                pairs.save(write, root.id, folder, new)
            verdicts |= new
        return verdicts

    def _count_unopened(self, comparisons: list[FolderChanges]) -> None:
        """Count the files that need not be opened, and give them the job's labels.

        It also forgets the rejections and pair verdicts that no longer apply.
        """
        unchanged = [image for comparison in comparisons for image in comparison.unchanged]
        resumed = sum(job_id == self._job.lease.job_id for _, job_id in unchanged)  # indexed before an interruption
        with self._job.write() as write:
            if self._additions:
                labels.change(write, (image_id for image_id, _ in unchanged), self._additions)
            for comparison in comparisons:
                for folder, filename in comparison.forgotten:
                    folders.forget_rejects(write, self._survey.root.id, folder, [filename])
                for folder, raw in comparison.unpaired:
                    pairs.forget(write, self._survey.root.id, folder, [raw])
            skipped = len(unchanged) - resumed + sum(comparison.skipped for comparison in comparisons)
            self._job.advance(
                write,
                [failure for comparison in comparisons for failure in comparison.failed],
                [skip for comparison in comparisons for skip in comparison.skipped_files],
                indexed=resumed,
                skipped=skipped,
                unchanged=len(unchanged) - resumed,
            )

    def _store(self, batch: list[tuple[ChangedFile, Outcome]], skipped: int = 0) -> None:
        """Store a batch's contents, make images of the files that are plainly new, and count them all."""
        if any(outcome.unreachable for _, outcome in batch):
            self._require_online()
        root = self._survey.root
        with self._job.write() as write:
            outcomes = self._job.save_contents(write, batch)
            for folder in {found.folder for found, _ in batch}:
                names = [found.filename for found, _ in batch if found.folder == folder]
                folders.forget_rejects(write, root.id, folder, names)
            failed, read = relabelling.damaged_sidecars(outcome for _, outcome in batch), []
            for found, outcome, content_id in outcomes:
                if content_id:
                    reading = Reading.of(outcome.description, found.sidecars, found.sidecars_digest)
                    read.append(PendingFile(found.place, found.stamp, content_id, reading, found.named))
                    self._earlier.pop(found.place, None)
                else:
                    self._reject(write, found, outcome)
                    if outcome.reason:
                        failed.append(Failure(name=found.name, reason=outcome.reason))
            added = placement.add_or_queue(write, self._job.lease.job_id, root, read)
            if self._additions:
                labels.change(write, added, self._additions)
            skipped_files = [skips.not_an_image(found.name) for found, outcome in batch if outcome.is_other_file]
            skipped += len(batch) - len(read) - len(failed)
            self._job.advance(write, failed, skipped_files, indexed=len(added), skipped=skipped)

    def _reject(self, write: Write, found: ChangedFile, outcome: Outcome) -> None:
        """Remember a file that gave no image. If it had a RAW file beside it, that is read in its place."""
        folders.reject(write, found.place, found.stamp, outcome.reason, outcome.retry)
        ids = folders.image_ids_at(write.connection, [found.place]).values()
        if ids and outcome.retry:
            return
        # The file has been replaced by one that is not a readable image, so any image at this place is now missing.
        self._job.advance(write, missing=labels.set_columns(write, ids, if_state="present", state="missing"))
        for name, stamp in found.sidecars.items():
            if suffix(name) in RAW_SUFFIXES and not found.named:
                others = {other: stamp for other, stamp in found.sidecars.items() if other != name}
                self._fallback_raws.append(ChangedFile(found.root, found.folder, name, stamp, sidecars=others))

    def _require_online(self) -> None:
        if not self._survey.reachable():
            raise OfflineError
