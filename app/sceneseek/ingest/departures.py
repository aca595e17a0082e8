"""What becomes of the records whose files have gone, so that their labels stay with the picture."""

from collections.abc import Collection, Iterator

import faiss

from sceneseek.catalog import fingerprints, folders, labels, roots
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.database import Write, batched
from sceneseek.catalog.folders import FileRow
from sceneseek.catalog.roots import RootRow
from sceneseek.imaging import locations
from sceneseek.imaging.fingerprint import directions
from sceneseek.ingest.edits import is_edit, taken_together
from sceneseek.jobs.context import JobContext
from sceneseek.runtime.workers import faiss_on_one_core

BATCH = 200  # images in one transaction
CANDIDATES = 3  # for each file that may have been renamed and edited


def follow_edits(job: JobContext, gone: Collection[int], newer_than: int) -> None:
    """Where a new image is an edit of one whose file has just gone, give the old record its file."""
    with job.catalog.database.read() as connection:
        left = folders.unique(connection, ids=gone)
        arrived = folders.unique(connection, newer_than=newer_than) if left else []
    paired: set[int] = set()
    for old, new in _edits(job, left, arrived) if arrived else ():
        if paired.isdisjoint([old.id, new.id]):
            paired.update([old.id, new.id])
            with job.write() as write:
                folders.take_over(write, old, new)


def _edits(job: JobContext, left: list[FileRow], arrived: list[FileRow]) -> Iterator[tuple[FileRow, FileRow]]:
    with job.catalog.database.read() as connection:
        traits = fingerprints.read(connection, (row.content_id for row in left + arrived))
    left, arrived = ([row for row in rows if row.content_id in traits] for rows in (left, arrived))
    few, many = sorted([left, arrived], key=len)
    if not few:
        return
    vectors = [directions(traits[row.content_id].fingerprint for row in rows) for rows in (few, many)]
    with faiss_on_one_core():
        distances, nearest = faiss.knn(*vectors, min(CANDIDATES, len(many)))
    by_time = {traits[row.content_id].taken: row for row in many}  # which finds a crop that looks quite different
    for n in distances[:, 0].argsort():
        job.check_stopping()
        own, others = traits[few[n].content_id], [many[row] for row in nearest[n]]
        if (timed := by_time.get(own.taken)) and taken_together(own, traits[timed.content_id]):
            others.append(timed)
        for other in others:
            old, new = (few[n], other) if few is left else (other, few[n])
            if is_edit(job.catalog.store, own, traits[other.content_id], strictly=old.state == "deleted"):
                yield old, new
                break


def mark_gone(write: Write, ids: Collection[int]) -> int:
    """Note that the files of some images have gone. Returns how many of them were present."""
    labels.set_columns(write, ids, gone=True)
    folders.pass_on_labels(write, ids)
    return labels.set_columns(write, ids, if_state="present", state="missing")


def mark_offline(catalog: Catalog, root: RootRow) -> bool:
    """Deal with a root in which no file can be found. Returns False if it has only been emptied into other roots."""
    with catalog.database.read() as connection:
        held = folders.image_ids(connection, root.id)
    if not root.offline:
        for some in batched(held, BATCH):
            with catalog.database.write() as write:
                folders.pass_on_labels(write, some, outside=root.id)
    exists = locations.file_system(root.location).isdir(root.location)
    with catalog.database.write() as write:
        emptied = exists and folders.all_have_newer_twins(write.connection, root.id)
        if emptied:
            labels.set_columns(write, held, gone=True)
            labels.set_columns(write, held, if_state="present", state="missing")
        roots.set_columns(write, root.id, offline=not emptied)
    return not emptied


def recover_labels(job: JobContext) -> None:
    """Pass on the labels of every missing image, for a library in which that has not been done as they went."""
    with job.catalog.database.read() as connection:
        missing = folders.missing(connection)
    for some in batched(missing, BATCH):
        with job.write() as write:
            folders.pass_on_labels(write, some)
