"""Turns a job's stored uploads into images."""

import collections
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sceneseek.catalog import descriptions, images, labels, uploads
from sceneseek.catalog.database import Write
from sceneseek.catalog.descriptions import Reading
from sceneseek.catalog.store import Store
from sceneseek.catalog.uploads import Listed
from sceneseek.imaging import locations
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.metadata.sidecars import Sidecar, SidecarNames, is_sidecar
from sceneseek.imaging.pairs import pairs
from sceneseek.ingest import skips
from sceneseek.ingest.describing import damaged_sidecars
from sceneseek.jobs.context import JobContext, JobError
from sceneseek.jobs.extraction import File, Outcome
from sceneseek.schemas.records import Failure
from sceneseek.schemas.requests import Changes


@dataclass(frozen=True)
class WaitingFile:
    id: int
    file: File


class Companions:
    """Finds an upload's sidecars among the other files of its job."""

    def __init__(self, store: Store, listing: Mapping[int, Listed]) -> None:
        self._store, self._listing = store, listing
        self._names = SidecarNames([each.name for each in listing.values()])
        self._by_name: dict[str, dict[int | None, str]] = collections.defaultdict(dict)  # hashes, by archive
        for each in listing.values():
            self._by_name[each.name][each.archive_id] = each.sha256

    def of(self, upload_id: int) -> tuple[Sidecar, ...]:
        """Takeout may put a photo's JSON in its next archive. Another archive's photo of that name keeps its own."""
        photo = self._listing[upload_id]
        others = self._by_name[photo.name].keys() - {photo.archive_id}
        found = {
            name: sha256
            for name in self._names.of(photo.name)
            for archive, sha256 in sorted(self._by_name[name].items(), key=lambda pair: pair[0] == photo.archive_id)
            if archive not in others
        }
        return tuple(Sidecar(name, self._store.locate("originals", sha256)) for name, sha256 in found.items())


def index_uploads(job: JobContext, additions: Changes | None) -> None:
    """Index all that the job has waiting. A RAW file with a JPEG is indexed only if the JPEG fails."""
    with job.catalog.database.read() as connection:
        listing = uploads.listing(connection, job.lease.job_id)
    covered, companions = pairs(each.name for each in listing.values()), Companions(job.catalog.store, listing)
    put_off: dict[int, str] = {}  # the uploads that there was no memory for
    for passed_over in (covered, {}):
        waiting = (
            each for each in _waiting(job, companions) if each.file.name not in passed_over and each.id not in put_off
        )
        for batch in job.process(waiting):
            put_off |= {upload.id: upload.file.name for upload, outcome in batch if outcome.out_of_memory}
            _record(job, [pair for pair in batch if pair[0].id not in put_off], additions, passed_over)
    if put_off:
        raise JobError(
            f"there was not enough memory to decode {len(put_off)} uploads, such as {min(put_off.values())}. "
            "They have been kept: retry the job"
        )
    if listing:
        with job.write() as write:
            job.advance(write, skipped=len(sidecars := uploads.drop(write, job.lease.job_id)))
        job.catalog.remove_originals([*sidecars, *(each.sha256 for each in listing.values() if each.name in covered)])


def _waiting(job: JobContext, companions: Companions) -> Iterator[WaitingFile]:
    after = 0
    while True:
        with job.catalog.database.read() as connection:
            page = uploads.waiting(connection, job.lease.job_id, archives=False, after=after, limit=1000)
        if not page:
            return
        for id, row in page.items():
            if not is_sidecar(row.name):
                location = job.catalog.store.locate("originals", row.sha256)
                yield WaitingFile(id, File(location, row.name, row.size, None, row.sha256, companions.of(id)))
        after = max(page)


def _record(
    job: JobContext, batch: list[tuple[WaitingFile, Outcome]], additions: Changes | None, covered: dict[str, str]
) -> None:
    with job.write() as write:  # first, since the uploads of a cancelled job are meant to be gone
        for upload, outcome in batch:
            if outcome.unreachable:  # failing the job keeps its uploads for a retry
                raise JobError(f"the stored upload {upload.file.name} {outcome.reason}")
        present, readings, indexed, unwanted = [], {}, 0, []
        failed, passed = damaged_sidecars(outcome for _, outcome in batch), []
        for upload, outcome, content in job.save_contents(write, batch):
            name = upload.file.name
            if not content:
                failed += [Failure(name=name, reason=outcome.reason)] if outcome.reason else []
                passed += [] if outcome.reason else [skips.not_an_image(name)]
                unwanted.append(upload.file.sha256 or "")
                continue
            image_id, is_new, has_returned = _place(write, upload, content, additions.collection if additions else None)
            present.append(image_id)
            indexed += is_new or has_returned
            passed += [] if is_new or has_returned else [skips.sent_before(name)]
            if is_new or upload.file.sidecars:  # the same photo without its sidecar says nothing new
                readings[image_id] = Reading(outcome.description, "")
                _keep_sidecar(write, image_id, upload.file, outcome)
        descriptions.apply(write, readings)
        if additions:
            labels.change(write, present, additions)
        uploads.drop(write, job.lease.job_id, ids=[upload.id for upload, _ in batch])
        rendered = {upload.file.name for upload, outcome in batch if outcome.sha256}
        raw = {name: partner for name, partner in covered.items() if partner in rendered}
        paired = uploads.drop(write, job.lease.job_id, names=raw) if raw else []
        passed += (skips.paired(*pair) for pair in raw.items())
        job.advance(write, failed, passed, indexed=indexed, skipped=len(batch) - indexed - len(failed) + len(paired))
    job.catalog.remove_originals(unwanted)


def _keep_sidecar(write: Write, image_id: int, file: File, outcome: Outcome) -> None:
    for name, location in file.sidecars:
        if suffix(name) == ".xmp" and name not in outcome.description.problems:
            with locations.open_file(location) as sidecar:
                descriptions.keep_sidecar(write, image_id, name, sidecar.read())
            return


def _place(write: Write, upload: WaitingFile, content: int, collection: str | None) -> tuple[int, bool, bool]:
    """The image, whether it is new, and whether it has returned.

    Sending the same file again adds nothing, but does undo its deletion.
    """
    if same := images.find_upload(write.connection, content, upload.file.name, collection):
        returned = (
            labels.set_columns(write, [same], if_state=state, state="present") for state in ("deleted", "missing")
        )
        return same, False, any(returned)
    row = {
        "content_id": content,
        "name": upload.file.name,
        "collection": collection,
        "size": upload.file.size,
        "mtime": 0,
    }
    return labels.insert_images(write, [row])[0], True, False
