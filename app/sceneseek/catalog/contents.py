"""Contents, which are distinct files by their bytes."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from itertools import batched

from sqlalchemy import Connection, bindparam, delete, exists, insert, select, update

from sceneseek.catalog import fingerprints
from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.tables import contents, images, pending_files, uploaded_raws, uploads
from sceneseek.signals.content import Content

UPLOADED = select(contents.c.sha256, images.c.name, images.c.size).join(images).where(images.c.root_id.is_(None))
RAWS = select(*uploaded_raws.c["sha256", "name", "size"])


def add(write: Write, new: Collection[Content]) -> dict[str, int]:
    """Insert those contents that are not there yet. Returns the id of each, by hash."""
    unique = {content.sha256: content for content in new}
    find = select(contents.c.sha256, contents.c.id).where(contents.c.sha256.in_(unique))
    known = set(write.connection.scalars(find))
    rows = [
        {"sha256": sha256, "width": each.size[0], "height": each.size[1], "blank": each.blank, "taken": each.taken}
        for sha256, each in unique.items()
        if sha256 not in known
    ]
    if rows:
        write.connection.execute(insert(contents), rows)
    ids = dict(write.connection.execute(find).all())
    fingerprints.add(write, {id: (unique[sha256].fingerprint, unique[sha256].appearance) for sha256, id in ids.items()})
    return ids


def hashes(connection: Connection) -> Iterable[str]:
    return connection.scalars(select(contents.c.sha256)).all()


def stored_originals(connection: Connection) -> dict[str, tuple[str, int]]:
    """Return the name and size of each file that the store should have, by hash: uploads, indexed or waiting."""
    wanted = UPLOADED.union(RAWS, select(*uploads.c["sha256", "name", "size"]))
    return {sha256: (name, size) for sha256, name, size in connection.execute(wanted)}


def remove_unused(write: Write) -> list[str]:
    """Delete the contents that no image has and no scan is about to use, and return their hashes."""
    unused = [~exists().where(table.c.content_id == contents.c.id) for table in (images, pending_files)]
    return list(write.connection.scalars(delete(contents).where(*unused).returning(contents.c.sha256)))


def unneeded_originals(write: Write, hashes: Collection[str]) -> set[str]:
    """Return the given hashes that no uploaded image, kept RAW file or waiting upload has."""
    needed: set[str] = set()
    for some in batched(hashes, IN_LIST_SIZE):
        needed.update(write.connection.scalars(UPLOADED.where(contents.c.sha256.in_(some))))
        for table in (uploaded_raws, uploads):
            needed.update(write.connection.scalars(select(table.c.sha256).where(table.c.sha256.in_(some))))
    return set(hashes) - needed


def fill_in_times(write: Write, times: Mapping[str, datetime]) -> None:
    """Give a capture time to those contents that have none. `times` is by hash."""
    lacking = update(contents).where(contents.c.sha256 == bindparam("hash"), contents.c.taken.is_(None))
    if times:
        write.connection.execute(lacking, [{"hash": sha256, "taken": time} for sha256, time in times.items()])
