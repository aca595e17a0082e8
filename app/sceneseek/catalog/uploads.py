"""Uploads: the stored files that a job has yet to index."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from sceneseek.catalog.database import Write
from sceneseek.catalog.tables import PRESENT, images, uploaded_raws, uploads


@dataclass(frozen=True)
class NewUpload:
    """A file that is being put in the store for a job."""

    name: str
    sha256: str
    size: int
    archive: bool


class UploadedFile(NamedTuple):
    """A stored upload: one that a job has waiting, or a RAW file that is kept with an image."""

    name: str
    sha256: str
    size: int
    archive_id: int | None = None  # the id of the uploaded archive that this file came out of


def add(write: Write, job_id: int, new: Sequence[NewUpload], archive_id: int | None) -> None:
    write.connection.execute(insert(uploads).values(job_id=job_id, archive_id=archive_id), list(map(asdict, new)))


def archives(connection: Connection, job_id: int) -> dict[int, NewUpload]:
    """Return a job's archives, by ascending id."""
    query = select(*uploads.c["id", "name", "sha256", "size", "archive"]).filter_by(job_id=job_id, archive=True)
    rows = connection.execute(query.order_by(uploads.c.id))
    return {id: NewUpload(*columns) for id, *columns in rows}


def listing(connection: Connection, job_id: int) -> dict[int, UploadedFile]:
    """Return all the uploads that a job has waiting, by id."""
    query = (
        select(*uploads.c["id", "name", "sha256", "size", "archive_id"]).filter_by(job_id=job_id).order_by(uploads.c.id)
    )
    return {id: UploadedFile(*columns) for id, *columns in connection.execute(query)}


def count_files(connection: Connection, job_id: int) -> int:
    """Count the uploads that a job has waiting, other than archives."""
    return connection.execute(select(func.count()).where(uploads.c.job_id == job_id, ~uploads.c.archive)).scalar_one()


def drop(
    write: Write,
    job_id: int,
    *,
    ids: Collection[int] | None = None,
    archive_id: int | None = None,
) -> list[str]:
    """Forget a job's uploads: all, or only those that pass the conditions given. Returns their hashes."""
    only: list[ColumnElement[bool]] = [uploads.c.job_id == job_id]
    if ids is not None:
        only.append(uploads.c.id.in_(ids))
    if archive_id is not None:
        only.append(uploads.c.archive_id == archive_id)
    return list(write.connection.scalars(delete(uploads).where(*only).returning(uploads.c.sha256)))


def indexed_names(connection: Connection, collection: str | None) -> dict[int, str]:
    """Return the names of the present uploads, by id. With `collection`, uploads in other collections are left out."""
    query = select(images.c.id, images.c.name).where(PRESENT, images.c.root_id.is_(None))
    if collection:
        query = query.where((images.c.collection == collection) | images.c.collection.is_(None))
    return dict(connection.execute(query).all())


def keep_raw(write: Write, image_id: int, raw: UploadedFile) -> None:
    """Keep the stored RAW file of a pair for as long as its image."""
    write.connection.execute(delete(uploaded_raws).filter_by(image_id=image_id, sha256=raw.sha256))
    write.connection.execute(
        insert(uploaded_raws).values(image_id=image_id, name=raw.name, sha256=raw.sha256, size=raw.size)
    )


def raws(connection: Connection, ids: Collection[int]) -> dict[int, list[UploadedFile]]:
    """Return the RAW files that were uploaded with each of some images."""
    found: dict[int, list[UploadedFile]] = {id: [] for id in ids}
    query = select(*uploaded_raws.c["image_id", "name", "sha256", "size"]).where(uploaded_raws.c.image_id.in_(ids))
    for image_id, *columns in connection.execute(query.order_by(uploaded_raws.c.name)):
        found[image_id].append(UploadedFile(*columns))
    return found


def raw_names(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(uploaded_raws.c.name)).all()
