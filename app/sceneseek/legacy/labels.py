"""Backfills for labels that older versions did not read from files, or did not pass on to copies."""

from collections.abc import Iterator

from sceneseek.catalog import file_labels, folders, images, jobs, roots, upload_metadata
from sceneseek.catalog.file_labels import STALE
from sceneseek.errors import SceneseekError
from sceneseek.ingest import relabelling
from sceneseek.ingest.missing_files import pass_on_labels
from sceneseek.ingest.relabelling import Unread
from sceneseek.ingest.survey import Survey
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.extraction import File
from sceneseek.legacy import pictures, queries
from sceneseek.schemas.records import Failure


def recover_labels(job: JobContext) -> None:
    """Give the labels of every missing image to a present copy, as a scan now does when a file goes."""
    for page in queries.MISSING_IMAGES.pages(job.catalog.database):
        with job.write() as write:
            pass_on_labels(write, [image.id for image in page])


def read_labels_from_files(job: JobContext) -> None:
    """Read the files of every image whose labels are unread or stale. Offline files wait for a later scan."""
    with job.write() as write:
        jobs.recount(write, job.lease, total=images.count(write.connection))
    # This must come first: it picks the images whose labels were never read, and the loop below reads those labels.
    failed = pictures.redecode_unusual(job)
    with job.write() as write:
        job.advance(write, failed)
    for unread in (_unread_uploads(job), _unread_in_folders(job)):
        for batch in job.process(unread):
            with job.write() as write:
                relabelled, failed = relabelling.store_labels(write, batch)
                job.advance(write, failed, indexed=relabelled)


def _unread_uploads(job: JobContext) -> Iterator[Unread]:
    for page in queries.UNREAD_UPLOADS.pages(job.catalog.database):
        for image in page:
            file = File(job.catalog.store.locate("originals", image.sha256), image.name, image.size)
            yield Unread.of(image, file)


def _unread_in_folders(job: JobContext) -> Iterator[Unread]:
    with job.read() as connection:
        places = [(root, folder) for root in roots.read(connection) for folder in folders.known(connection, root.id)]
    for root, folder in places:
        with job.read() as connection:
            filenames = frozenset(folders.indexed(connection, root.id, folder))
        if filenames:
            for changes in Survey(job.catalog, root, folder, filenames).compare():
                yield from relabelling.in_folders(job, changes.stale_labels)


def reread_uploads(job: JobContext) -> None:
    """Read the stored files of every upload that a migration has marked as stale."""
    for page in queries.STALE_UPLOADS.pages(job.catalog.database):
        metadata, failed = {}, []
        for image in page:
            job.check_stopping()
            try:
                metadata[image.id] = upload_metadata.read(job.catalog, job.decoders, image)
            except (SceneseekError, OSError, ValueError) as error:
                failed.append(Failure(name=image.name, reason=f"cannot be read: {error}"))
        with job.write() as write:
            current = images.rows(write.connection, list(metadata)).values()
            stale = [image for image in current if image.sidecars == STALE]
            file_labels.apply(write, {image.id: upload_metadata.renewed(image, metadata[image.id]) for image in stale})
            job.advance(write, failed, indexed=len(metadata))
