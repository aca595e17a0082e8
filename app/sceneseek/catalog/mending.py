"""Finds what the version that wrote schema 0005 may have stored wrongly, or refused wrongly."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, delete, exists, func, select

from sceneseek.catalog.database import Write
from sceneseek.catalog.folders import Place
from sceneseek.catalog.images import ROWS, ImageRow
from sceneseek.catalog.tables import images, rejects, unchecked

HAS_FILE = images.c.state.concat("") != "missing", ~images.c.gone  # the concatenation keeps SQLite to other indexes
UNDECODED = rejects.c.reason.like("the % file is truncated%")  # as it said of any file that a decoder gave up on


def to_check(connection: Connection, offline: Collection[int], after: int, limit: int) -> Sequence[int]:
    """The next unchecked contents that have a file: an upload, or one in a root that is not `offline`."""
    online = images.c.root_id.is_(None) | images.c.root_id.not_in(offline)
    has_file = exists().where(images.c.content_id == unchecked.c.content_id, *HAS_FILE, online)
    query = select(unchecked.c.content_id).where(has_file, unchecked.c.content_id > after)
    return connection.scalars(query.order_by(unchecked.c.content_id).limit(limit)).all()


def count_unchecked(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(unchecked)).scalar_one()


def mark_checked(write: Write, content_ids: Collection[int]) -> set[int]:
    """Returns those of a few hundred contents that were still unchecked."""
    marking = delete(unchecked).where(unchecked.c.content_id.in_(content_ids))
    return set(write.connection.scalars(marking.returning(unchecked.c.content_id)))


def undecoded(connection: Connection) -> list[Place]:
    """The files in folders that were rejected since a decoder gave up on them."""
    query = select(*rejects.c["root_id", "folder", "filename"]).where(UNDECODED)
    return [Place.of(row) for row in connection.execute(query)]


def forget_undecoded(write: Write) -> None:
    write.connection.execute(delete(rejects).where(UNDECODED))


def images_after(connection: Connection, after: int, limit: int) -> Sequence[ImageRow]:
    return connection.execute(ROWS.where(images.c.id > after).order_by(images.c.id).limit(limit)).all()
