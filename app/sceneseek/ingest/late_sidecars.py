"""Applies sidecars that are uploaded without their photo to the earlier upload of that name."""

import collections
from collections.abc import Mapping
from dataclasses import dataclass, replace

from sceneseek.catalog import file_labels, images, uploads
from sceneseek.catalog.database import Write
from sceneseek.catalog.file_labels import Reading
from sceneseek.catalog.uploads import UploadedFile
from sceneseek.imaging import locations
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.metadata.sidecars import is_sidecar
from sceneseek.ingest import skips
from sceneseek.ingest.companions import as_sidecar, upload_names
from sceneseek.ingest.relabelling import damaged_sidecars
from sceneseek.jobs.context import JobContext, JobError
from sceneseek.jobs.extraction import File, Outcome
from sceneseek.schemas.records import Failure


@dataclass(frozen=True)
class EarlierUpload:
    image_id: int
    file: File


def apply_late_sidecars(job: JobContext, sidecars: Mapping[int, UploadedFile], collection: str | None) -> None:
    """Apply each of a job's sidecars, or say why not. One that fits two different photos is applied to neither."""
    latest = {upload.name: upload for upload in sidecars.values()}
    photos = _described_by(job, latest, collection)
    hashes_by_name = collections.defaultdict(set)
    for photo in photos:
        hashes_by_name[photo.file.name].add(photo.file.sha256)
    # How many different photos each sidecar could describe
    fits = {sidecar.name: len(hashes_by_name[photo.file.name]) for photo in photos for sidecar in photo.file.sidecars}
    failed: dict[str, Failure] = {}
    for batch in job.process(photo for photo in photos if len(hashes_by_name[photo.file.name]) == 1):
        with job.write() as write:
            for photo, outcome in batch:
                if outcome.reason:  # failing the job keeps its uploads for a retry
                    raise JobError(f"the stored upload {photo.file.name} {outcome.reason}")
                _apply(write, photo, outcome)
        failed |= {failure.name: failure for failure in damaged_sidecars(outcome for _, outcome in batch)}
    names = [upload.name for upload in sidecars.values() if upload.name not in failed]
    strays = [skips.stray_sidecar(name, fits.get(name, 0)) for name in names if fits.get(name) != 1]
    with job.write() as write:
        uploads.drop(write, job.lease.job_id)
        job.advance(write, list(failed.values()), strays, indexed=len(names) - len(strays), skipped=len(strays))


def keep_sidecar(write: Write, image_id: int, file: File, outcome: Outcome) -> None:
    """Store the readable XMP sidecar with the highest priority, for an export to start from."""
    for name, location in file.sidecars:
        if suffix(name) == ".xmp" and name not in outcome.description.problems:
            with locations.open_file(location) as sidecar:
                file_labels.keep_sidecar(write, image_id, name, sidecar.read())
            return


def _described_by(job: JobContext, sidecars: Mapping[str, UploadedFile], collection: str | None) -> list[EarlierUpload]:
    """List the earlier uploads that any of some sidecars is named after."""
    store, found = job.catalog.store, []
    with job.read() as connection:
        photos = uploads.indexed_names(connection, collection)
        names = upload_names(store, sidecars.values(), [*photos.values(), *uploads.raw_names(connection)])
        for image_id, name in photos.items():
            if sidecars.keys().isdisjoint(names.of(name)):
                continue
            image, raws = images.row(connection, image_id, state=None), uploads.raws(connection, [image_id])[image_id]
            other_shots = {other for other in names.of(name) if not is_sidecar(other)} - {raw.name for raw in raws}
            late = [sidecars[other] for other in names.of(name, other_shots) if other in sidecars]
            if late:
                beside = tuple(as_sidecar(store, upload) for upload in late + raws)
                location = store.locate("originals", image.sha256)
                file = File(location, name, image.size, sha256=image.sha256, sidecars=beside, encode="never")
                found.append(EarlierUpload(image_id, file))
    return found


def _apply(write: Write, photo: EarlierUpload, outcome: Outcome) -> None:
    """Relabel an upload from its late sidecars. Its old reading stands in for the sidecars that came with it.

    A new XMP replaces the one before. Takeout's JSON has only a date and a caption, and ranks below any XMP.
    """
    image = images.rows(write.connection, [photo.image_id]).get(photo.image_id)
    if image is None or outcome.description.problems:
        return
    old = Reading.stored(image)
    new = Reading.of(outcome.description, (sidecar.name for sidecar in photo.file.sidecars))
    had_xmp = bool(file_labels.kept_sidecars(write.connection, [image.id]))
    has_xmp = new.labels.xmp_files > 0
    preferred, fallback = (old, new) if had_xmp and not has_xmp else (new, old)
    caption = preferred.labels.caption
    if not caption and not (had_xmp and has_xmp):
        caption = fallback.labels.caption
    reading = Reading(replace(preferred.labels, caption=caption), preferred.taken or fallback.taken, sidecars="")
    file_labels.apply(write, {image.id: reading})
    keep_sidecar(write, image.id, photo.file, outcome)
