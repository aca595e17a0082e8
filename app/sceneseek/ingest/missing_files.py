"""Deals with the records whose files are nowhere to be found, so that their labels stay with the picture."""

from collections.abc import Collection, Mapping
from itertools import batched

from sceneseek.catalog import file_labels, folders, images, labels, roots, scanned_files
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.database import Write
from sceneseek.catalog.roots import RootRow
from sceneseek.catalog.scanned_files import ImageRecord
from sceneseek.imaging import locations
from sceneseek.ingest import identity
from sceneseek.jobs.context import JobContext

BATCH = 200  # images in one transaction


def mark_gone(write: Write, ids: Collection[int]) -> None:
    """Note that the files of some images have gone."""
    labels.set_columns(write, ids, gone=True)
    labels.set_columns(write, ids, if_state="present", state="missing")


def pass_on_labels(write: Write, ids: Collection[int], outside: int | None = None) -> None:
    """Give each image's labels to the present copy of its file whose path is most like its own, if there is one.

    `outside` is their root if it is only offline, and copies in it then do not count. A deletion is not passed on,
    since people delete one of two copies in order to keep the other.
    """
    with_copy = folders.with_present_twin(write.connection, ids)
    if outside is None:
        labels.set_columns(write, with_copy, superseded=True)
    for record in scanned_files.records(write.connection, folders.with_labels(write.connection, with_copy)):
        twins = scanned_files.twins(write.connection, record.content_id, record.filename)
        heirs = [twin for twin in twins if twin.state == "present" and twin.root_id != outside]
        if heirs:
            file_labels.inherit(
                write, max(heirs, key=lambda twin: identity.shared_path_length(twin, record)).id, record.id
            )


def hand_over(write: Write, heirs: Mapping[ImageRecord, ImageRecord]) -> None:
    """Give the labels of some records to other images of the same photos."""
    for record, heir in heirs.items():
        if images.rows(write.connection, [heir.id]):  # unless it has been purged meanwhile
            file_labels.inherit(write, heir.id, record.id)
    labels.set_columns(write, [record.id for record in heirs], superseded=True)


def follow_edits(job: JobContext, root: RootRow) -> bool:
    """Give the labels of an offline root's photos to their edits among the newer images.

    Returns whether any edit was found. The photos keep their labels too, since an unmounted drive looks just like a
    folder that has been emptied.
    """
    with job.read() as connection:
        highest_id = images.highest_id(connection)
        newer = [each for each in scanned_files.newer_than(connection, root.horizon) if each.root_id != root.id]
        offline = scanned_files.offline_in(connection, root.id) if newer else []
    copied = {each.content_id for each in newer} & {each.content_id for each in offline}
    records = [each for each in offline if each.content_id not in copied]
    files = [each for each in newer if each.content_id not in copied]
    heirs = {
        record: file for record, file in identity.match(job, records, files).items() if isinstance(file, ImageRecord)
    }
    with job.write() as write:
        hand_over(write, heirs)
        roots.advance_horizon(write, root.id, highest_id)
    return bool(heirs)


def mark_offline(catalog: Catalog, root: RootRow) -> bool:
    """Mark a root in which no file can be found as offline, and return True.

    If its folder exists and all its photos have been found in other roots, it has only been emptied. Its images are
    then marked as missing instead, and this returns False.
    """
    with catalog.database.read() as connection:
        image_ids = folders.image_ids(connection, root.id)
    if not root.offline:
        for some in batched(image_ids, BATCH):
            with catalog.database.write() as write:
                pass_on_labels(write, some, outside=root.id)
    exists = locations.file_system(root.location).isdir(root.location)
    with catalog.database.write() as write:
        emptied = exists and folders.all_found_elsewhere(write.connection, root.id)
        if emptied:
            labels.set_columns(write, image_ids, if_state="present", superseded=True)
            mark_gone(write, image_ids)
        roots.set_columns(write, root.id, offline=not emptied)
    return not emptied
