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
    """Make images of the files whose place and bytes are new, and return their ids. The others wait for `place_all`."""
    occupied = folders.image_ids_at(write.connection, [file.place for file in read])
    known = folders.known_contents(write.connection, {file.content_id: file.place.filename for file in read})
    new, waiting = [], []
    for file in read:
        if file.place in occupied or file.content_id in known:
            waiting.append(file)
        else:
            new.append(file)
    pending_files.add(write, job_id, waiting)
    rows = [file.columns(job_id) | {"collection": root.collection, "sidecars": file.reading.sidecars} for file in new]
    ids = labels.insert_images(write, rows)
    readings = {id: file.reading for id, file in zip(ids, new, strict=True)}
    file_labels.apply(write, {id: each for id, each in readings.items() if each.taken or each.labels != LabelSet()})
    return ids


def place_all(
    job: JobContext, scanned: Collection[RootRow], vacated: Mapping[int, Place], additions: Changes | None
) -> set[int]:
    """Do the last step of a scan: give every pending file its image, and mark the images whose file is gone.

    `vacated` has the images whose place the scan found empty. Returns the ids of other roots that turned out to be
    offline. It may be interrupted anywhere, since all unfinished work can be found again in the database.
    """
    unmatched = Unmatched(job, scanned, vacated)
    matched = Placement(job, unmatched, additions).run()
    # A matched record may be newer than an unmatched one, and so be the same photo. A second pass finds such cases.
    remaining = [record for record in unmatched.records.values() if record not in matched and not record.gone]
    if matched and remaining and max(record.id for record in matched) > min(record.horizon for record in remaining):
        Placement(job, Unmatched(job, scanned, {}), additions).run()
    _join_pairs(job)
    with job.write() as write:
        now = scanned_files.records(write.connection, [record.id for record in remaining if record.state == "present"])
        job.advance(write, missing=sum(record.state == "missing" for record in now))
    return unmatched.offline


class Placement:
    """Matches records with files, and writes the outcome."""

    def __init__(self, job: JobContext, unmatched: Unmatched, additions: Changes | None) -> None:
        self._job, self._unmatched, self._additions = job, unmatched, additions
        self._displaced: set[int] = set()  # ids of the records whose place has been given to another image

    def run(self) -> Collection[ImageRecord]:
        """Match, and write the outcome in batches. Returns the records that have found their file."""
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
        were_images = sum(isinstance(file, ImageRecord) for file in matched.values())
        self._label_and_count(write, files, rows, already_counted=were_images)

    def _add(self, write: Write, files: Sequence[ScannedFile]) -> None:
        """Make new images. A copy of a deleted photo is deleted too.

        A copy of a photo on an offline root inherits its labels.
        """
        taken = [self._take(write, file) for file in files]
        self._vacate(write, [pending.place for pending in taken])
        collections_by_root = {root.id: root.collection for root in roots.read(write.connection)}
        added, rows = {}, {}
        for file, pending in zip(files, taken, strict=True):
            source = self._unmatched.source(write.connection, file)
            state = source.state if source and source.is_removed and not file.named else "present"
            row = self._columns(write, pending, file, state)
            collection = None if state == "purged" else collections_by_root[pending.place.root_id]
            [id] = labels.insert_images(write, [row | {"collection": collection}])
            if source and state != "purged" and (state == "deleted" or source.root_id in self._unmatched.offline):
                file_labels.inherit(write, id, source.id)
            added[id], rows[id] = pending, row
        self._label_and_count(write, added, rows)

    def _take(self, write: Write, file: ScannedFile, heir: ImageRecord | None = None) -> PendingFile:
        """Take a file off the pending list; or, if it has become an image, away from that image."""
        if isinstance(file, ImageRecord) and heir:
            if self._current(write, [file])[0].state != "present":
                raise StartAgainError
            return _take_from_image(write, file.id, None if heir.state == "purged" else heir.id)
        pending = file.place and pending_files.take(write, self._job.lease.job_id, file.place)
        if not pending:
            raise StartAgainError
        return pending

    def _vacate(self, write: Write, places: Collection[Place]) -> None:
        """Take some places away from the images that have them, so that other images can take them."""
        ids = folders.image_ids_at(write.connection, places).values()
        if any(id not in self._unmatched.records for id in ids):
            raise StartAgainError
        # Called only for its check that the records are unchanged.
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

    def _columns(self, write: Write, pending: PendingFile, file: ScannedFile, state: str) -> dict[str, Any]:
        """Return the columns of an image that is given a file. A purged one keeps only its place and digests."""
        columns = pending.columns(self._job.lease.job_id) | {"state": state, "sidecars": file_labels.STALE}
        if state != "purged":
            return columns | Digests().as_purged()
        backfills.add(write, "sweep")  # reading the file has made its thumbnail again
        return columns | {"content_id": None, "name": ""} | file.digests.as_purged()

    def _label_and_count(
        self,
        write: Write,
        files: Mapping[int, PendingFile],
        rows: Mapping[int, dict[str, Any]],
        already_counted: int = 0,
    ) -> None:
        """Label the images that are present, and count them as indexed, less those `already_counted`."""
        present = [id for id, row in rows.items() if row["state"] == "present"]
        file_labels.apply(write, {id: files[id].reading for id in present})
        if self._additions:
            labels.change(write, present, self._additions)
        self._job.advance(write, indexed=len(present) - already_counted, skipped=len(files) - len(present))


def _join_pairs(job: JobContext) -> None:
    """Merge a RAW file's own image into a pair's image, once the file has become half of that pair, as by a move."""
    with job.read() as connection:
        doubled = pairs.with_two_images(connection)
    for raw_id, rendered_id in doubled:
        with job.write() as write:
            both = images.rows(write.connection, [raw_id, rendered_id])
            if len(both) == 2 and identity.is_one_picture(job, both[raw_id].sha256, both[rendered_id].sha256):
                file_labels.inherit(write, rendered_id, raw_id)
                if both[raw_id].state == "missing":  # a user who deleted one of the two images meant to keep the other
                    labels.set_columns(write, [rendered_id], if_state="deleted", state="present")
                labels.forget(write, [raw_id])


def _take_from_image(write: Write, image_id: int, heir_id: int | None) -> PendingFile:
    """Forget an image, and return its file. Its edits go to its heir, and win any clash since they are newer."""
    image = images.row(write.connection, image_id)
    if heir_id:
        file_labels.inherit(write, heir_id, image_id, overrule=True)
    labels.forget(write, [image_id])
    return PendingFile(Place.of(image), Stamp(image.size, image.mtime), image.content_id, Reading.stored(image))
