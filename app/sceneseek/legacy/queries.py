"""The SQL that only the backfills need."""

import secrets
from collections.abc import Collection, Iterator, Mapping

from sqlalchemy import Connection, bindparam, delete, exists, select, update

from sceneseek.catalog import fingerprints, labels
from sceneseek.catalog.backlog import Backlog
from sceneseek.catalog.database import Write
from sceneseek.catalog.duplicates import comparable
from sceneseek.catalog.file_labels import STALE
from sceneseek.catalog.folders import Place
from sceneseek.catalog.images import ROWS
from sceneseek.catalog.models import StoredModel
from sceneseek.catalog.tables import (
    contents,
    duplicates,
    images,
    pending_files,
    rejects,
    sketches,
    unchecked,
    unindexed,
)

ALL_IMAGES = Backlog(ROWS)
MISSING_IMAGES = Backlog(select(images.c.id).where(images.c.state == "missing"))
UNREAD_UPLOADS = Backlog(ROWS.where(images.c.root_id.is_(None), images.c.sidecars.is_(None)))
STALE_UPLOADS = Backlog(ROWS.where(images.c.root_id.is_(None), images.c.sidecars == STALE))
WITHOUT_FINGERPRINT = Backlog(fingerprints.LACKING)
UNCHECKED = Backlog(select(unchecked.c.content_id.label("id")))

# Schema 0005's version gave this reason for any file that a decoder gave up on.
UNDECODED = rejects.c.reason.like("the % file is truncated%")


def without_coverage(model: StoredModel) -> Backlog:
    """Select the contents whose layout sketch has no subject, sky and ground beside it."""
    is_layout = sketches.c.signal_id == model.signal_ids["layout"]
    return Backlog(select(sketches.c.content_id.label("id")).where(is_layout, sketches.c.coverage.is_(None)))


def set_coverage(write: Write, model: StoredModel, by_content: Mapping[int, bytes]) -> None:
    is_layout = sketches.c.signal_id == model.signal_ids["layout"]
    rows = [{"content": content, "coverage": coverage} for content, coverage in by_content.items()]
    if rows:
        write.connection.execute(update(sketches).where(is_layout, sketches.c.content_id == bindparam("content")), rows)
        labels.touch_contents(write, by_content)


def grouped_images(connection: Connection) -> Iterator[tuple[int, ...]]:
    """List the images that are in a stored group of duplicates, as `comparable` does."""
    members = select(images.c.id).join(contents).join(duplicates, duplicates.c.image_id == images.c.id)
    return comparable(connection, members)


def checkable(offline_roots: Collection[int], never_read: bool = False) -> Backlog:
    """Select the unchecked contents that have a file: an upload, or one in a root that is online.

    With `never_read`, that file's labels must never have been read, as in a library from before schema 0004.
    """
    has_file = exists().where(
        images.c.content_id == unchecked.c.content_id,
        unindexed(images.c.state) != "missing",
        ~images.c.gone,
        images.c.root_id.is_(None) | images.c.root_id.not_in(offline_roots),
    )
    if never_read:
        has_file = has_file.where(images.c.sidecars.is_(None))
    return Backlog(select(unchecked.c.content_id.label("id")).where(has_file))


def mark_checked(write: Write, content_ids: Collection[int]) -> set[int]:
    """Mark up to a page of contents as checked, and return the ids of the ones that were still unchecked."""
    marking = delete(unchecked).where(unchecked.c.content_id.in_(content_ids))
    return set(write.connection.scalars(marking.returning(unchecked.c.content_id)))


def set_aside(write: Write, content_id: int) -> None:
    """Give a content a random hash, which frees its true hash for the content that is to replace it."""
    write.connection.execute(update(contents).where(contents.c.id == content_id).values(sha256=secrets.token_hex(32)))


def replace_content(write: Write, old_id: int, new_id: int) -> None:
    """Point the images and pending files of the old content at the new one, and delete the old content."""
    execute = write.connection.execute
    execute(update(images).where(images.c.content_id == old_id).values(content_id=new_id, revision=write.revision))
    execute(update(pending_files).where(pending_files.c.content_id == old_id).values(content_id=new_id))
    execute(delete(contents).where(contents.c.id == old_id))


def undecoded(connection: Connection) -> list[Place]:
    """List the files in folders that were rejected because a decoder gave up on them."""
    query = select(*rejects.c["root_id", "folder", "filename"]).where(UNDECODED)
    return [Place.of(row) for row in connection.execute(query)]


def forget_undecoded(write: Write) -> None:
    write.connection.execute(delete(rejects).where(UNDECODED))
