"""Attaches a RAW file to the image of its JPEG or HEIC, when that was uploaded earlier."""

import collections

from sceneseek.catalog import file_labels, images, labels, upload_metadata, uploads
from sceneseek.catalog.images import ImageRow
from sceneseek.catalog.uploads import UploadedFile
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.formats import RAW_SUFFIXES
from sceneseek.imaging.pairs import RENDERED, shot_name
from sceneseek.ingest import pairing, skips
from sceneseek.ingest.companions import CANDIDATES, Listing
from sceneseek.jobs.context import JobContext
from sceneseek.schemas.requests import Changes


def attach_late_raws(job: JobContext, unpaired: Listing, additions: Changes | None) -> set[int]:
    """Attach each unpaired RAW upload to the earlier upload of the same shot. Returns the ids of the RAWs attached."""
    raws = {id: upload for id, upload in unpaired.items() if suffix(upload.name) in RAW_SUFFIXES}
    if not raws:
        return set()
    rendered, attached = collections.defaultdict(list), set()
    with job.read() as connection:
        for image_id, name in uploads.indexed_names(connection, additions.collection if additions else None).items():
            if suffix(name) in RENDERED:
                rendered[shot_name(name)].append(image_id)
    for id, raw in raws.items():
        job.check_stopping()
        image = _same_shot(job, raw, sorted(rendered[shot_name(raw.name)])[-CANDIDATES:])
        if image is None:
            continue
        with job.write() as write:
            if not images.rows(write.connection, [image.id]):  # it has been purged meanwhile
                continue
            uploads.keep_raw(write, image.id, raw)
            uploads.drop(write, job.lease.job_id, ids=[id])
            if additions:
                labels.change(write, [image.id], additions)
            job.advance(write, [], [skips.paired(raw.name, image.name)], skipped=1)
        attached.add(id)
        metadata = upload_metadata.read(job.catalog, job.decoders, image)
        with job.write() as write:
            for now in images.rows(write.connection, [image.id]).values():
                file_labels.apply(write, {now.id: upload_metadata.renewed(now, metadata)})
    return attached


def _same_shot(job: JobContext, raw: UploadedFile, image_ids: list[int]) -> ImageRow | None:
    """Return the first of some uploaded images whose picture agrees with a RAW file's."""
    store = job.catalog.store
    with job.read() as connection:
        rows = list(images.rows(connection, image_ids).values())
    candidates = [
        pairing.Candidate(
            store.locate("originals", raw.sha256), store.locate("originals", row.sha256), side_by_side=False
        )
        for row in rows
    ]
    answers = pairing.judge(job.decoders, candidates)
    return next((row for row, one_shot in zip(rows, answers, strict=True) if one_shot), None)
