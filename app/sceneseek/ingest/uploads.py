"""Turns a job's stored uploads into images."""

import collections
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched
from typing import Literal

from sceneseek.catalog import file_labels, images, labels, uploads
from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.file_labels import Reading
from sceneseek.imaging.metadata.sidecars import is_sidecar
from sceneseek.ingest import skips
from sceneseek.ingest.companions import Listing, as_sidecar, find_companions, find_pairs
from sceneseek.ingest.late_raws import attach_late_raws
from sceneseek.ingest.late_sidecars import apply_late_sidecars, keep_sidecar
from sceneseek.ingest.relabelling import damaged_sidecars
from sceneseek.jobs.context import JobContext, JobError
from sceneseek.jobs.extraction import File, Outcome
from sceneseek.schemas.records import Failure
from sceneseek.schemas.requests import Changes


@dataclass(frozen=True)
class WaitingFile:
    id: int
    file: File


def index_uploads(job: JobContext, additions: Changes | None) -> None:
    """Index all that the job has waiting."""
    listing = _waiting(job)
    if not listing:
        return
    paired = find_pairs(job, listing)
    late = attach_late_raws(job, {id: each for id, each in listing.items() if id not in paired}, additions)
    UploadedPhotos(job, {id: each for id, each in listing.items() if id not in late}, paired, additions).index()
    sidecars = _waiting(job)
    if sidecars:
        apply_late_sidecars(job, sidecars, additions.collection if additions else None)
    job.catalog.remove_originals([upload.sha256 for upload in listing.values() if is_sidecar(upload.name)])


def _waiting(job: JobContext) -> Listing:
    with job.read() as connection:
        return uploads.listing(connection, job.lease.job_id)


class UploadedPhotos:
    """Indexes the photos among a job's uploads. `paired` gives the rendered upload that stands for each RAW one."""

    def __init__(self, job: JobContext, listing: Listing, paired: dict[int, int], additions: Changes | None) -> None:
        self._job, self._listing, self._paired, self._additions = job, listing, paired, additions
        self._companions = find_companions(job.catalog.store, listing, paired)
        self._unread = set(self._companions)  # ids of the photos that have yet to be read
        # How many unread photos need each companion
        self._photos_needing = collections.Counter(id for ids in self._companions.values() for id in ids)
        self._out_of_memory: list[str] = []  # names of the uploads that there was no memory to decode

    def index(self) -> None:
        """Index the photos. The RAW file of a pair becomes an image only if its rendered file fails."""
        self._index([id for id in self._companions if id not in self._paired])
        self._index(
            [id for id, rendered in self._paired.items() if id in self._unread and rendered not in self._unread]
        )
        if self._out_of_memory:
            count, example = len(self._out_of_memory), min(self._out_of_memory)
            raise JobError(
                f"there was not enough memory to decode {count} uploads, such as {example}. "
                "They have been kept: retry the job"
            )

    def _index(self, ids: list[int]) -> None:
        for batch in self._job.process(map(self._waiting_file, ids)):
            self._out_of_memory += (upload.file.name for upload, outcome in batch if outcome.out_of_memory)
            read = [(upload, outcome) for upload, outcome in batch if not outcome.out_of_memory]
            with self._job.write() as write:  # first, since the uploads of a cancelled job are meant to be gone
                self._store(write, read)
            self._job.catalog.remove_originals([each.file.sha256 or "" for each, outcome in read if not outcome.sha256])

    def _waiting_file(self, id: int) -> WaitingFile:
        store, upload = self._job.catalog.store, self._listing[id]
        sidecars = tuple(as_sidecar(store, self._listing[other]) for other in self._companions[id])
        location = store.locate("originals", upload.sha256)
        return WaitingFile(id, File(location, upload.name, upload.size, sha256=upload.sha256, sidecars=sidecars))

    def _store(self, write: Write, batch: list[tuple[WaitingFile, Outcome]]) -> None:
        """Make images of a batch of uploads, label them, and take them off the job's list."""
        for upload, outcome in batch:
            if outcome.unreachable:  # failing the job keeps its uploads for a retry
                raise JobError(f"the stored upload {upload.file.name} {outcome.reason}")
        collection = self._additions.collection if self._additions else None
        present, readings, indexed = [], {}, 0
        failed, skipped_files = damaged_sidecars(outcome for _, outcome in batch), []
        done = [upload.id for upload, _ in batch]
        for upload, outcome, content in self._job.save_contents(write, batch):
            name = upload.file.name
            if not content:
                if outcome.reason:
                    failed.append(Failure(name=name, reason=outcome.reason))
                else:
                    skipped_files.append(skips.not_an_image(name))
                continue
            image_id, status = _find_or_add(write, upload, content, collection)
            present.append(image_id)
            if status != "unchanged":
                indexed += 1
            else:
                skipped_files.append(skips.sent_before(name))
            # The same photo without its sidecar says nothing new.
            if status == "new" or any(is_sidecar(each.name) for each in upload.file.sidecars):
                readings[image_id] = Reading.of(outcome.description, (each.name for each in upload.file.sidecars))
                keep_sidecar(write, image_id, upload.file, outcome)
            for raw_id in (id for id in self._companions[upload.id] if id in self._paired):
                uploads.keep_raw(write, image_id, self._listing[raw_id])
                skipped_files.append(skips.paired(self._listing[raw_id].name, name))
                done.append(raw_id)
        file_labels.apply(write, readings)
        if self._additions:
            labels.change(write, present, self._additions)
        dropped = self._drop(write, done)
        skipped = dropped - indexed - len(failed)
        unchanged = sum(skip.unchanged for skip in skipped_files)
        self._job.advance(write, failed, skipped_files, indexed=indexed, skipped=skipped, unchanged=unchanged)

    def _drop(self, write: Write, photos: Iterable[int]) -> int:
        """Take photos off the job's list, with the sidecars that no other photo needs. Returns the number of files."""
        ids = []
        for photo in photos:
            self._unread.remove(photo)
            self._photos_needing.subtract(self._companions[photo])
            ids.append(photo)
            ids += [id for id in self._companions[photo] if not self._photos_needing[id] and id not in self._paired]
        return sum(len(uploads.drop(write, self._job.lease.job_id, ids=some)) for some in batched(ids, IN_LIST_SIZE))


def _find_or_add(
    write: Write, upload: WaitingFile, content_id: int, collection: str | None
) -> tuple[int, Literal["new", "restored", "unchanged"]]:
    """Return an upload's image, and what became of it. The same file sent again adds nothing, but undoes a deletion."""
    image_id = images.find_upload(write.connection, content_id, upload.file.name, collection)
    if image_id is None:
        row = {"content_id": content_id, "name": upload.file.name, "size": upload.file.size, "mtime": 0}
        [image_id] = labels.insert_images(write, [row | {"collection": collection}])
        return image_id, "new"
    for state in ("deleted", "missing"):
        if labels.set_columns(write, [image_id], if_state=state, state="present"):
            return image_id, "restored"
    return image_id, "unchanged"
