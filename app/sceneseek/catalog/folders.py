"""What the catalog knows of the files in indexed folders: which are images, and which were rejected."""

import itertools
import operator
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, exists, insert, select

from sceneseek.catalog import descriptions, labels
from sceneseek.catalog.database import Write, batched
from sceneseek.catalog.tables import PRESENT, contents, images, rejects, roots
from sceneseek.imaging import locations
from sceneseek.imaging.locations import Stamp

FileRow = Row[*tuple[Any, ...]]
Place = tuple[int, str, str]  # a root's id, a folder and a file name

TWINS = 32  # that are looked at for one file
TWIN = images.alias("twin")
# The concatenation keeps SQLite to the index on the content.
PRESENT_TWIN = (
    (TWIN.c.content_id == images.c.content_id) & (TWIN.c.id != images.c.id) & (TWIN.c.state.concat("") == "present")
)
IN_FOLDER = images.c.root_id == bindparam("root"), images.c.folder == bindparam("folder")
INDEXED = select(*images.c["filename", "size", "mtime", "state", "id", "job_id", "gone", "sidecars"]).where(*IN_FOLDER)
REJECTED = select(*rejects.c["filename", "size", "mtime", "reason", "retry"]).where(
    rejects.c.root_id == bindparam("root"), rejects.c.folder == bindparam("folder")
)
PLACED = (
    select(
        *images.c[
            "id", "state", "content_id", "root_id", "folder", "filename", "size", "mtime", "gone", "purged_sha256"
        ],
        roots.c.location,
        contents.c.sha256,
    )
    .join(roots)
    .outerjoin(contents)
)
AT = PLACED.where(*IN_FOLDER, images.c.filename == bindparam("filename"))


def indexed(connection: Connection, root_id: int, folder: str) -> dict[str, FileRow]:
    """A folder's images in any state, by file name."""
    return {row.filename: row for row in connection.execute(INDEXED, {"root": root_id, "folder": folder})}


def rejected(connection: Connection, root_id: int, folder: str) -> dict[str, FileRow]:
    """A folder's files that gave no image, by file name."""
    return {row.filename: row for row in connection.execute(REJECTED, {"root": root_id, "folder": folder})}


def known(connection: Connection, root_id: int) -> set[str]:
    """The folders of a root in which any file has been seen."""
    queries = (select(table.c.folder).where(table.c.root_id == root_id).distinct() for table in (images, rejects))
    return {folder for query in queries for folder in connection.scalars(query) if folder is not None}


def has_images(connection: Connection, root_id: int) -> bool:
    return connection.scalar(select(images.c.id).where(PRESENT, images.c.root_id == root_id).limit(1)) is not None


def image_at(connection: Connection, root_id: int, folder: str, filename: str) -> FileRow | None:
    return connection.execute(AT, {"root": root_id, "folder": folder, "filename": filename}).first()


def taken(connection: Connection, places: Collection[Place]) -> set[Place]:
    """Those of the places that an image has."""
    query = select(images.c.filename).where(*IN_FOLDER, images.c.filename.in_([filename for *_, filename in places]))
    return {
        (root, folder, filename)
        for root, folder in {place[:2] for place in places}
        for filename in connection.scalars(query, {"root": root, "folder": folder})
    }


def twins(connection: Connection, content_id: int, filename: str | None) -> Sequence[FileRow]:
    """Some of the images in folders that have a content. Those with the same file name come first."""
    likeliest = images.c.filename.is_distinct_from(filename), images.c.gone, images.c.revision
    return connection.execute(PLACED.where(images.c.content_id == content_id).order_by(*likeliest).limit(TWINS)).all()


def purged(connection: Connection, hashes: Collection[str], filenames: Collection[str]) -> Sequence[FileRow]:
    """The purged files that had one of the hashes; and those whose hash is not known, by their name."""
    known = images.c.purged_sha256
    either = known.in_(hashes) | (known.is_(None) & images.c.filename.in_(filenames))
    return connection.execute(PLACED.where(images.c.state == "purged", either)).all()


def resemblance(record: FileRow, location: str) -> int:
    """How many parts at the end of a location are those of a record's own, as they are after copying a folder."""
    own = locations.join(record.location, (record.folder or "") + (record.filename or ""))
    same = map(operator.eq, reversed(PurePath(own).parts), reversed(PurePath(location).parts))
    return sum(itertools.takewhile(bool, same))


def unique(connection: Connection, ids: Collection[int] | None = None, newer_than: int = 0) -> list[FileRow]:
    """The images in folders, present or deleted, whose content no other present image has."""
    query = PLACED.where(
        images.c.state.in_(("present", "deleted")), images.c.id > newer_than, ~exists().where(PRESENT_TWIN)
    )
    queries = [query] if ids is None else (query.where(images.c.id.in_(some)) for some in batched(ids))
    return [row for each in queries for row in connection.execute(each)]


def image_ids(connection: Connection, root_id: int) -> Sequence[int]:
    """A root's images in any state, less those whose file is known to be gone."""
    return connection.scalars(select(images.c.id).where(images.c.root_id == root_id, ~images.c.gone)).all()


def missing(connection: Connection, among: Collection[int] | None = None) -> Sequence[int]:
    chosen = [] if among is None else [images.c.id.in_(among)]
    return connection.scalars(select(images.c.id).where(images.c.state == "missing", *chosen)).all()


def still_at(connection: Connection, places: Mapping[int, Place]) -> list[int]:
    """Those of the images that have the place given for each."""
    query = select(*images.c["id", "root_id", "folder", "filename"])
    rows = (row for some in batched(places) for row in connection.execute(query.where(images.c.id.in_(some))))
    return [row.id for row in rows if places[row.id] == row[1:]]


def all_have_newer_twins(connection: Connection, root_id: int) -> bool:
    """Whether a root has images, and each was later indexed in another root too."""
    elsewhere = exists().where(PRESENT_TWIN, TWIN.c.root_id != root_id, TWIN.c.id > images.c.id)
    alone = select(images.c.id).where(PRESENT, images.c.root_id == root_id, ~elsewhere)
    return has_images(connection, root_id) and connection.scalar(alone.limit(1)) is None


def pass_on_labels(write: Write, ids: Collection[int], outside: int | None = None) -> None:
    """Give the labels of each of some images to the present copy of its file that it most resembles, if there is one.

    A deletion is not passed on, since people delete one of two copies in order to keep the other.
    """
    connection = write.connection
    for some in batched(ids):
        query = PLACED.where(images.c.id.in_(some), labels.HAS_LABELS, exists().where(PRESENT_TWIN))
        for row in connection.execute(query).all():
            heirs = [
                twin
                for twin in twins(connection, row.content_id, row.filename)
                if twin.state == "present" and not twin.gone and twin.root_id != outside and twin.id != row.id
            ]
            if heirs:
                path = locations.join(row.location, (row.folder or "") + (row.filename or ""))
                labels.inherit(write, max(heirs, key=lambda twin: resemblance(twin, path)).id, row.id)


def take_over(write: Write, old: FileRow, new: FileRow) -> None:
    """Give an old record the file of a new one, which is dropped."""
    columns = images.c["content_id", "root_id", "folder", "filename", "name", "size", "mtime", "job_id", "gone"]
    file = write.connection.execute(select(*columns).where(images.c.id == new.id)).one()
    labels.inherit(write, old.id, new.id)
    descriptions.take_over(write, old.id, new.id)
    labels.forget(write, [new.id])
    labels.set_columns(write, [old.id], **file._asdict())


def reject(
    write: Write, root_id: int, folder: str, filename: str, stamp: Stamp, reason: str | None, retry: bool
) -> None:
    place = {"root_id": root_id, "folder": folder, "filename": filename}
    write.connection.execute(insert(rejects).values(**place, **stamp._asdict(), reason=reason, retry=retry))


def forget_rejects(write: Write, root_id: int, folder: str, filenames: Collection[str]) -> None:
    place = rejects.c.root_id == root_id, rejects.c.folder == folder, rejects.c.filename.in_(filenames)
    write.connection.execute(delete(rejects).where(*place))
