"""Brings the labels of uploads up to date after an upgrade that reads more from their files."""

from sceneseek.catalog import file_labels, images, upload_metadata
from sceneseek.catalog.file_labels import STALE
from sceneseek.errors import SceneseekError
from sceneseek.jobs.context import JobContext
from sceneseek.runtime.decoders import Decoders
from sceneseek.schemas.records import Failure

PAGE = 200


def reread_uploads(decoders: Decoders, job: JobContext) -> None:
    """The backfill: read the files of every upload that a migration has marked as stale."""
    after = 0
    while True:
        with job.catalog.database.read() as connection:
            page = file_labels.uploads_marked(connection, STALE, after, PAGE)
        if not page:
            return
        said, failed = {}, []
        for image in page:
            job.check_stopping()
            try:
                said[image.id] = upload_metadata.read(job.catalog, decoders, image)
            except (SceneseekError, OSError, ValueError) as error:
                failed.append(Failure(name=image.name, reason=f"cannot be read: {error}"))
        with job.write() as write:
            stale = [image for image in images.rows(write.connection, list(said)).values() if image.sidecars == STALE]
            file_labels.apply(write, {image.id: upload_metadata.renewed(image, said[image.id]) for image in stale})
            job.advance(write, failed, indexed=len(said))
        after = page[-1].id
