"""Deals with the names that the version of schema 0005 accepted, and that are now passed over or refused."""

from sceneseek.catalog import images, labels, removal
from sceneseek.catalog.database import Write
from sceneseek.catalog.images import ImageRow
from sceneseek.imaging.folders import exclusion, is_excluded
from sceneseek.ingest import archives, missing_files
from sceneseek.jobs.context import JobContext
from sceneseek.legacy import queries
from sceneseek.schemas.limits import MAX_FOLDERS, MAX_NAME


def repair_names(job: JobContext) -> None:
    """Take out the photos that came from trash folders, and cut the names of uploads that are past the limits."""
    excluded = exclusion()
    for page in queries.ALL_IMAGES.pages(job.catalog.database):
        with job.write() as write:
            # Read again, under the lock.
            for image in images.rows(write.connection, [image.id for image in page]).values():
                if image.root_id is None and not archives.is_within_limits(image.name):
                    labels.set_columns(write, [image.id], name=_cut_to_limits(image.name))
                elif image.state == "present" and is_excluded(excluded, image.name):
                    _take_out(write, image)


def _cut_to_limits(name: str) -> str:
    """Keep as much of the end of a name as the limits allow."""
    parts = name[-MAX_NAME:].lstrip("/").split("/")
    return "/".join(parts[-(MAX_FOLDERS + 1) :])


def _take_out(write: Write, image: ImageRow) -> None:
    """Hide an image, with its labels. A file comes back once it is out of the trash, and an upload can be restored."""
    if image.root_id is None:
        removal.delete(write, image.id)
    else:
        missing_files.mark_gone(write, [image.id])
        missing_files.pass_on_labels(write, [image.id])
