"""Gives each file that a scan has read its image: the one that `ingest.identity` finds for it, or a new one."""

from collections.abc import Collection, Mapping, Sequence
from itertools import batched
from typing import Any

from sceneseek.catalog import (
    backfills,
    file_labels,
    folders,
    images,
    labels,
    pairs,
    pending_files,
    roots,
    scanned_files,
)
from sceneseek.catalog.database import Write
from sceneseek.catalog.digests import Digests
from sceneseek.catalog.file_labels import LabelSet, Reading
from sceneseek.catalog.folders import Place
from sceneseek.catalog.pending_files import PendingFile
from sceneseek.catalog.roots import RootRow
from sceneseek.catalog.scanned_files import ImageRecord, ScannedFile
from sceneseek.imaging.locations import Stamp
from sceneseek.ingest import identity
from sceneseek.ingest.missing_files import BATCH, hand_over, mark_gone, pass_on_labels
from sceneseek.ingest.unmatched import Unmatched
from sceneseek.jobs.context import JobContext, StartAgainError
from sceneseek.schemas.requests import Changes


def add_or_queue(write: Write, job_id: int, root: RootRow, read: Sequence[PendingFile]) -> list[int]:
    """Add the files whose place and bytes are new, and return their ids. The others wait for `place_all`."""
    occupied = folders.holders(write.connection, [each.place for each in read])
    known = folders.known_contents(write.connection, {each.content_id: each.place.filename for each in read})
    new, waiting = list[PendingFile](), list[PendingFile]()
    for each in read:
        (waiting if each.place in occupied or each.content_id in known else new).append(each)
    pending_files.add(write, job_id, waiting)
    rows = [each.columns(job_id) | {"collection": root.collection, "sidecars": each.reading.sidecars} for each in new]
    added = dict(zip(labels.insert_images(write, rows), (each.reading for each in new), strict=True))
    file_labels.apply(write, {id: each for id, each in added.items() if each.taken or each.labels != LabelSet()})
    return list(added)


def place_all(
    job: JobContext, scanned: Collection[RootRow], vacated: Mapping[int, Place], additions: Changes | None
) -> set[int]:
    """The last step of a scan. Returns the other roots that it has found to be offline.

    `vacated` has the images whose place the scan found empty. This may be interrupted anywhere, since all that is
    still open can then be found again.
    """
    unmatched = Unmatched(job, scanned, vacated)
    matched = Placement(job, unmatched, additions).run()
    # A record that has found its file may itself be newer than one that has not, and so be that one's photo.
    left = [record for record in unmatched.records.values() if record not in matched and not record.gone]
    if matched and left and max(record.id for record in matched) > min(record.horizon for record in left):
        Placement(job, Unmatched(job, scanned, {}), additions).run()
    _join_pairs(job)
    with job.write() as write:
        now = scanned_files.records(write.connection, [record.id for record in left if record.state == "present"])
        job.advance(write, missing=sum(record.state == "missing" for record in now))
    return unmatched.offline


class Placement:
    """Matches records with files, and writes the outcome."""

    def __init__(self, job: JobContext, unmatched: Unmatched, additions: Changes | None) -> None:
        self._job, self._unmatched, self._additions = job, unmatched, additions
        self._displaced: set[int] = set()  # the records whose place has been given to another

    def run(self) -> Collection[ImageRecord]:
        """Returns the records that have found their file."""
        records = self._unmatched.records.values()
        matched = identity.match(self._job, records, self._unmatched.files)
        for some in batched((record for record in records if not record.gone and record not in matched), BATCH):
            with self._job.write() as write:
                ids = [record.id for record in self._current(write, some)]
                mark_gone(write, ids)
                pass_on_labels(write, ids)
        for replaced in batched(identity.replaced(self._job, records, matched).items(), BATCH):
            with self._job.write() as write:
                hand_over(write, dict(replaced))
        for batch in batched(matched.items(), BATCH):
            with self._job.write() as write:
                self._move(write, dict(batch))
        claimed = set(matched.values())
        for files in batched((file for file in self._unmatched.pending_files if file not in claimed), BATCH):
            with self._job.write() as write:
                self._add(write, files)
        return matched

    def _move(self, write: Write, matched: Mapping[ImageRecord, ScannedFile]) -> None:
        """Give records their files. A file that had become an image of its own meanwhile ceases to be one."""
        states = {record.id: record.state for record in self._current(write, matched)}
        files = {record.id: self._take(write, file, heir=record) for record, file in matched.items()}
        self._vacate(write, [file.place for file in files.values()])
        rows = {}
        for record, file in matched.items():
            state = "present" if states[record.id] == "missing" else states[record.id]
            rows[record.id] = self._columns(write, files[record.id], file, state)
        labels.update_each(write, rows)
        self._describe(write, files, rows, counted=sum(isinstance(file, ImageRecord) for file in matched.values()))

    def _add(self, write: Write, files: Sequence[ScannedFile]) -> None:
        """Add images. The copy of a removed photo is removed too, and one from an offline root has its labels."""
        taken = [self._take(write, file) for file in files]
        self._vacate(write, [arrival.place for arrival in taken])
        collections_by_root = {root.id: root.collection for root in roots.read(write.connection)}
        added, rows = {}, {}
        for file, arrival in zip(files, taken, strict=True):
            source = self._unmatched.source(write.connection, file)
            state = source.state if source and source.is_removed and not file.named else "present"
            row = self._columns(write, arrival, file, state)
            collection = None if state == "purged" else collections_by_root[arrival.place.root_id]
            [id] = labels.insert_images(write, [row | {"collection": collection}])
            if source and state != "purged" and (state == "deleted" or source.root_id in self._unmatched.offline):
                file_labels.inherit(write, id, source.id)
            added[id], rows[id] = arrival, row
        self._describe(write, added, rows)

    def _take(self, write: Write, file: ScannedFile, heir: ImageRecord | None = None) -> PendingFile:
        if isinstance(file, ImageRecord) and heir:
            if self._current(write, [file])[0].state != "present":
                raise StartAgainError
            return _dissolve(write, file.id, None if heir.state == "purged" else heir.id)
        arrival = file.place and pending_files.take(write, self._job.lease.job_id, file.place)
        if not arrival:
            raise StartAgainError
        return arrival

    def _vacate(self, write: Write, places: Collection[Place]) -> None:
        ids = folders.holders(write.connection, places).values()
        if any(id not in self._unmatched.records for id in ids):
            raise StartAgainError
        self._current(write, [self._unmatched.records[id] for id in ids])
        mark_gone(write, ids)
        labels.set_columns(write, ids, folder=None, filename=None)
        self._displaced.update(ids)

    def _current(self, write: Write, records: Collection[ImageRecord]) -> list[ImageRecord]:
        """Read records again. The job starts again if another scan or a purge has changed their files meanwhile."""
        before = {each.id: (None if each.id in self._displaced else each.place, each.content_id) for each in records}
        now = scanned_files.records(write.connection, before)
        if {each.id: (each.place, each.content_id) for each in now} != before:
            raise StartAgainError
        return now

    def _columns(self, write: Write, arrival: PendingFile, file: ScannedFile, state: str) -> dict[str, Any]:
        columns = arrival.columns(self._job.lease.job_id) | {"state": state, "sidecars": file_labels.STALE}
        if state != "purged":
            return columns | Digests().as_purged()
        backfills.add(write, "sweep")  # reading the file has made its thumbnail again
        return columns | {"content_id": None, "name": ""} | file.digests.as_purged()

    def _describe(
        self, write: Write, files: Mapping[int, PendingFile], rows: Mapping[int, dict[str, Any]], counted: int = 0
    ) -> None:
        """Label the images that are present, and count all but the `counted` that were counted as indexed before."""
        present = [id for id, row in rows.items() if row["state"] == "present"]
        file_labels.apply(write, {id: files[id].reading for id in present})
        if self._additions:
            labels.change(write, present, self._additions)
        self._job.advance(write, indexed=len(present) - counted, skipped=len(files) - len(present))


def _join_pairs(job: JobContext) -> None:
    """Merge a RAW file's own image into that of the pair which the file has become half of, as by being moved."""
    with job.read() as connection:
        doubled = pairs.with_two_images(connection)
    for raw_id, rendered_id in doubled:
        with job.write() as write:
            both = images.rows(write.connection, [raw_id, rendered_id])
            if len(both) == 2 and identity.is_one_picture(job, both[raw_id].sha256, both[rendered_id].sha256):
                file_labels.inherit(write, rendered_id, raw_id)
                if both[raw_id].state == "missing":  # to delete one of the two was to keep the other
                    labels.set_columns(write, [rendered_id], if_state="deleted", state="present")
                labels.forget(write, [raw_id])


def _dissolve(write: Write, image_id: int, heir_id: int | None) -> PendingFile:
    """Forget an image, and return its file. The labels that were set on it go to its heir, and win as the newer."""
    image = images.row(write.connection, image_id)
    if heir_id:
        file_labels.inherit(write, heir_id, image_id, overrule=True)
    labels.forget(write, [image_id])
    return PendingFile(Place.of(image), Stamp(image.size, image.mtime), image.content_id, Reading.stored(image))
