"""Deleting images, which can be undone, and purging them, which cannot."""

from sqlalchemy import select

from sceneseek.catalog import contents, images, labels, tables
from sceneseek.catalog.database import Write
from sceneseek.errors import NotFoundError
from sceneseek.records import Image

STATE = tables.images.c.state


def delete(write: Write, image_id: int) -> Image:
    if images.row(write.connection, image_id, state=None).state == "deleted":
        raise NotFoundError(f"image {image_id} is deleted")
    labels.set_columns(write, [image_id], state="deleted")
    return images.record(write.connection, image_id, state=None)


def restore(write: Write, image_id: int) -> Image:
    """One whose place another file has taken, or that has no code, is `missing` until a scan finds its file."""
    image = images.row(write.connection, image_id, state=None)
    displaced = image.root_id is not None and image.folder is None
    usable = not displaced and contents.encoded(write.connection, write.model_id, [image.sha256])
    labels.set_columns(write, [image_id], STATE == "deleted", state="present" if usable else "missing")
    return images.record(write.connection, image_id, state=None)


def purge(write: Write, missing: bool) -> list[str]:
    """Returns each purged image's hash."""
    states = ["deleted", "missing"] if missing else ["deleted"]
    query = select(tables.images.c.id, tables.contents.c.sha256).join(tables.contents).where(STATE.in_(states))
    hashes = dict(write.connection.execute(query).all())
    labels.purge(write, hashes)
    return list(hashes.values())
