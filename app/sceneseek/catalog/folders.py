"""What the catalog knows of the files in indexed folders: which are images, and which were rejected."""

import collections
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import batched
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, exists, insert, or_, select

from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.file_labels import COLUMNS
from sceneseek.catalog.tables import PRESENT, contents, images, metadata_digests, rejects, tags, unindexed
from sceneseek.imaging.locations import Stamp

FileRow = Row[*tuple[Any, ...]]

TWIN = images.alias("twin")  # another image with the same content
PRESENT_TWIN = (
    (TWIN.c.content_id == images.c.content_id) & (TWIN.c.id != images.c.id) & (unindexed(TWIN.c.state) == "present")
)
IN_A_ROOT = images.c.root_id.is_not(None)
IN_FOLDER = images.c.root_id == bindparam("root"), images.c.folder == bindparam("folder")
INDEXED = select(*images.c["filename", "size", "mtime", "state", "id", "job_id", "gone", "sidecars"]).where(*IN_FOLDER)
REJECTED = select(*rejects.c["filename", "size", "mtime", "reason", "retry"]).where(
    rejects.c.root_id == bindparam("root"), rejects.c.folder == bindparam("folder")
)


class Place(NamedTuple):
    """Where a file is."""

    root_id: int
    folder: str  # below the root: empty, or ending in a slash
    filename: str

    @classmethod
    def of(cls, row: FileRow) -> "Place":
        return cls(row.root_id, row.folder, row.filename)


def indexed(connection: Connection, root_id: int, folder: str) -> dict[str, FileRow]:
    """Return a folder's images in any state, by file name."""
    return {row.filename: row for row in connection.execute(INDEXED, {"root": root_id, "folder": folder})}


def rejected(connection: Connection, root_id: int, folder: str) -> dict[str, FileRow]:
    """Return a folder's files that gave no image, by file name."""
    return {row.filename: row for row in connection.execute(REJECTED, {"root": root_id, "folder": folder})}


def known(connection: Connection, root_id: int) -> set[str]:
    """Return the folders of a root in which any file has been seen."""
    queries = (select(table.c.folder).where(table.c.root_id == root_id).distinct() for table in (images, rejects))
    return {folder for query in queries for folder in connection.scalars(query) if folder is not None}


def has_images(connection: Connection, root_id: int) -> bool:
    return connection.scalar(select(images.c.id).where(PRESENT, images.c.root_id == root_id).limit(1)) is not None


def image_ids_at(connection: Connection, places: Iterable[Place]) -> dict[Place, int]:
    """Return the id of the image at each of some places, where there is one."""
    by_folder = collections.defaultdict(list)
    for place in places:
        by_folder[place.root_id, place.folder].append(place.filename)
    query = select(images.c.filename, images.c.id).where(*IN_FOLDER)
    return {
        Place(root_id, folder, filename): id
        for (root_id, folder), filenames in by_folder.items()
        for some in batched(filenames, IN_LIST_SIZE)
        for filename, id in connection.execute(
            query.where(images.c.filename.in_(some)), {"root": root_id, "folder": folder}
        )
    }


def known_contents(connection: Connection, filenames: Mapping[int, str]) -> set[int]:
    """Return the given contents that an image in a folder has, or had until it was purged.

    `filenames` maps up to `IN_LIST_SIZE` content ids to their file names. A purged file that has no stored hash is
    recognised by its name.
    """
    held = select(images.c.content_id).where(images.c.content_id.in_(filenames), IN_A_ROOT)
    purged = select(images.c.purged_sha256).where(images.c.state == "purged")
    once_held = select(contents.c.id).where(contents.c.id.in_(filenames), contents.c.sha256.in_(purged))
    without_hash = select(images.c.filename).filter_by(state="purged", purged_sha256=None)
    names = set(connection.scalars(without_hash.where(images.c.filename.in_(filenames.values()))))
    return {*connection.scalars(held.union(once_held)), *(id for id, name in filenames.items() if name in names)}


def present_hashes(connection: Connection, hashes: Iterable[str | None]) -> set[str]:
    """Return the given hashes that a present image in a folder has."""
    query = select(contents.c.sha256).join(images).where(unindexed(images.c.state) == "present", IN_A_ROOT)
    return {
        sha256
        for some in batched(hashes, IN_LIST_SIZE)
        for sha256 in connection.scalars(query.where(contents.c.sha256.in_(some)))
    }


def ids_with_contents(connection: Connection, content_ids: Iterable[int | None]) -> list[int]:
    return [
        id
        for some in batched(content_ids, IN_LIST_SIZE)
        for id in connection.scalars(select(images.c.id).where(images.c.content_id.in_(some)))
    ]


def with_present_twin(connection: Connection, ids: Collection[int]) -> Sequence[int]:
    """Return the given images whose content another present image in a folder has. It takes up to `IN_LIST_SIZE`."""
    has_twin = exists().where(PRESENT_TWIN, TWIN.c.root_id.is_not(None))
    return connection.scalars(select(images.c.id).where(images.c.id.in_(ids), has_twin)).all()


def with_labels(connection: Connection, ids: Collection[int]) -> Sequence[int]:
    """Return the given images that have any label, or had one from their files. It takes up to `IN_LIST_SIZE`."""
    columns = images.c["collection", *COLUMNS, "described", "overrides"]
    rows = (exists().where(table.c.image_id == images.c.id) for table in (tags, metadata_digests))
    has_any = or_(*(column.is_not(None) for column in columns), *rows)
    return connection.scalars(select(images.c.id).where(images.c.id.in_(ids), has_any)).all()


def image_ids(connection: Connection, root_id: int) -> Sequence[int]:
    """List a root's images in any state, other than those whose file is known to be gone."""
    return connection.scalars(select(images.c.id).where(images.c.root_id == root_id, ~images.c.gone)).all()


def all_found_elsewhere(connection: Connection, root_id: int) -> bool:
    """Whether a root has images, and each was later indexed in another root too, as a copy or as an edit."""
    elsewhere = exists().where(PRESENT_TWIN, TWIN.c.root_id != root_id, TWIN.c.id > images.c.id)
    alone = select(images.c.id).where(PRESENT, images.c.root_id == root_id, ~images.c.superseded, ~elsewhere)
    return has_images(connection, root_id) and connection.scalar(alone.limit(1)) is None


def reject(write: Write, place: Place, stamp: Stamp, reason: str | None, retry: bool) -> None:
    """Remember that a file gave no image, so that it is not opened again until it changes."""
    write.connection.execute(insert(rejects).values(**place._asdict(), **stamp._asdict(), reason=reason, retry=retry))


def forget_rejects(write: Write, root_id: int, folder: str, filenames: Collection[str]) -> None:
    place = rejects.c.root_id == root_id, rejects.c.folder == folder, rejects.c.filename.in_(filenames)
    write.connection.execute(delete(rejects).where(*place))
