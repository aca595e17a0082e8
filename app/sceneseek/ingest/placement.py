"""Which record a file in a folder belongs to: its own, one that has moved, or a new one."""

from typing import Any

from sqlalchemy import Row, bindparam, insert, select

from sceneseek import locations
from sceneseek.catalog import labels
from sceneseek.catalog.database import Write
from sceneseek.catalog.tables import images, roots
from sceneseek.imaging.folders import Walk
from sceneseek.ingest.survey import Found

RECORDS = select(
    *images.c["id", "state", "content_id", "root_id", "folder", "filename", "size", "mtime"], roots.c.location
).join(roots)
AT = RECORDS.where(
    images.c.root_id == bindparam("root"),
    images.c.folder == bindparam("folder"),
    images.c.filename == bindparam("filename"),
)
TWINS_TRIED = 32

Record = Row[*tuple[Any, ...]]


def record_at(write: Write, found: Found, filename: str | None = None) -> Record | None:
    return write.connection.execute(
        AT, {"root": found.root.id, "folder": found.folder, "filename": filename or found.filename}
    ).first()


def place(write: Write, batch: list[tuple[Found, int]], job_id: int) -> list[int]:
    """Record files, each with the id of its content. Returns the images that are now present."""
    connection = write.connection
    held = set(
        connection.scalars(
            select(images.c.content_id).where(images.c.content_id.in_([content for _, content in batch]))
        )
    )
    taken = {
        (root, folder, filename)
        for root, folder in {(found.root.id, found.folder) for found, _ in batch}
        for filename in connection.scalars(
            select(images.c.filename).where(
                images.c.root_id == root,
                images.c.folder == folder,
                images.c.filename.in_([found.filename for found, _ in batch]),
            )
        )
    }
    present, new = [], []
    for found, content in batch:
        columns = {"content_id": content, "root_id": found.root.id, "folder": found.folder, "filename": found.filename}
        columns |= {"name": found.name, "size": found.stamp.size, "mtime": found.stamp.mtime, "job_id": job_id}
        own = record_at(write, found) if (found.root.id, found.folder, found.filename) in taken else None
        if own and own.state == "purged":  # named on its own, which brings it back as a new image
            labels.set_columns(write, [own.id], folder=None, filename=None)
            own = None
        record = own
        if content in held and not (own and own.content_id == content):
            record = _moved(write, found, content) or own
        if record is None and found.partner:
            record = record_at(write, found, found.partner)
        if record is None:
            new.append(
                columns
                | {"state": "present", "revision": write.revision, "collection": found.root.collection, "metadata": {}}
            )
            continue
        if own and own.id != record.id:  # displaced; if its own file has moved too, that will claim it
            labels.set_columns(
                write, [own.id], folder=None, filename=None, state="missing" if own.state == "present" else own.state
            )
        if record.state == "purged":
            columns |= {"content_id": None, "name": ""}
        state = "present" if record.state == "missing" else record.state
        labels.set_columns(write, [record.id], state=state, **columns)
        if state == "present":
            present.append(record.id)
    if new:
        present += connection.scalars(insert(images).returning(images.c.id), new)
    return present


def _moved(write: Write, found: Found, content: int) -> Record | None:
    """An image with the same bytes whose own file has left."""
    likeliest = (
        images.c.filename.is_distinct_from(found.filename),
        images.c.mtime != found.stamp.mtime,
        images.c.state != "missing",
        images.c.revision,
    )
    for twin in write.connection.execute(
        RECORDS.where(images.c.content_id == content).order_by(*likeliest).limit(TWINS_TRIED)
    ).all():
        if twin.state == "missing" or twin.folder is None:
            return twin
        try:
            # If another file has taken its place, only a kept time tells a move from an edit beside a copy.
            if (
                locations.stamp(locations.join(twin.location, twin.folder + twin.filename)) != (twin.size, twin.mtime)
                and twin.mtime == found.stamp.mtime
            ):
                return twin
        except (FileNotFoundError, NotADirectoryError):
            if twin.root_id == found.root.id or any(
                folder.files for folder in Walk(twin.location).folders()
            ):  # not just offline
                return twin
        except OSError:
            continue
    return None
