"""Uploads: the stored files that a job has yet to index."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from sceneseek.catalog.database import Write
from sceneseek.catalog.tables import uploads


@dataclass(frozen=True)
class StoredUpload:
    name: str
    sha256: str
    size: int
    archive: bool


class Listed(NamedTuple):
    name: str
    sha256: str
    archive_id: int | None  # that it came out of


def add(write: Write, job_id: int, new: Sequence[StoredUpload], archive_id: int | None) -> None:
    write.connection.execute(insert(uploads).values(job_id=job_id, archive_id=archive_id), list(map(asdict, new)))


def waiting(
    connection: Connection, job_id: int, *, archives: bool, after: int = 0, limit: int | None = None
) -> dict[int, StoredUpload]:
    """A job's archives, or its other files, by ascending id."""
    query = select(*uploads.c["id", "name", "sha256", "size", "archive"]).filter_by(job_id=job_id, archive=archives)
    rows = connection.execute(query.where(uploads.c.id > after).order_by(uploads.c.id).limit(limit))
    return {id: StoredUpload(*columns) for id, *columns in rows}


def listing(connection: Connection, job_id: int) -> dict[int, Listed]:
    """All that a job has waiting, by id."""
    query = select(*uploads.c["id", "name", "sha256", "archive_id"]).where(uploads.c.job_id == job_id)
    return {id: Listed(*columns) for id, *columns in connection.execute(query)}


def count_files(connection: Connection, job_id: int) -> int:
    """How many a job has waiting, without its archives."""
    return connection.execute(select(func.count()).where(uploads.c.job_id == job_id, ~uploads.c.archive)).scalar_one()


def drop(
    write: Write,
    job_id: int,
    *,
    ids: Collection[int] | None = None,
    names: Collection[str] | None = None,
    archive_id: int | None = None,
) -> list[str]:
    """Forget a job's uploads: all, or only those that pass the conditions given. Returns their hashes."""
    only: list[ColumnElement[bool]] = [uploads.c.job_id == job_id]
    if ids is not None:
        only.append(uploads.c.id.in_(ids))
    if names is not None:
        only.append(uploads.c.name.in_(names))
    if archive_id is not None:
        only.append(uploads.c.archive_id == archive_id)
    return list(write.connection.scalars(delete(uploads).where(*only).returning(uploads.c.sha256)))
