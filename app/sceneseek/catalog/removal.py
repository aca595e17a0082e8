"""Deleting images, which can be undone, and purging them, which cannot."""

from sceneseek.catalog import backfills, codes, images, jobs, labels, pairs, tables
from sceneseek.catalog.database import Write
from sceneseek.catalog.images import ImageRow
from sceneseek.catalog.models import StoredModel
from sceneseek.errors import NotFoundError
from sceneseek.imaging import locations
from sceneseek.imaging.folders import has_files
from sceneseek.schemas.records import Image


def delete(write: Write, image_id: int) -> Image:
    if images.row(write.connection, image_id, state=None).state == "deleted":
        raise NotFoundError(f"image {image_id} is deleted")
    labels.set_columns(write, [image_id], state="deleted", horizon=images.highest_id(write.connection))
    return images.record(write.connection, image_id, state=None)


def restore(write: Write, model: StoredModel, image_id: int) -> Image:
    """Undo a deletion. An image that has lost its code is `missing` until a scan reads its file."""
    image = images.row(write.connection, image_id, state=None)
    if image.state != "present" and image.root_id is not None and _has_gone(image):
        raise NotFoundError(
            f"image {image_id} cannot be restored, since its file {image.name} is gone: "
            "put the file back, or scan the folder that it is in now"
        )
    usable = codes.encoded(write.connection, model, [image.sha256])
    labels.set_columns(write, [image_id], if_state="deleted", state="present" if usable else "missing")
    return images.record(write.connection, image_id, state=None)


def _has_gone(image: ImageRow) -> bool:
    """Whether an image's file no longer exists, as opposed to being on a drive that is not mounted."""
    location = images.location(image)
    if not location:
        return True
    try:
        locations.stamp(location)
    except FileNotFoundError:
        return bool(image.gone) or has_files(image.location)
    except OSError:
        pass
    return False


def purge(write: Write, missing: bool) -> list[str]:
    """Purge the deleted images, and with `missing` those whose file is gone. Returns their hashes."""
    states = ["deleted", "missing"] if missing else ["deleted"]
    query = images.ROWS.where(tables.images.c.state.in_(states))
    purged = write.connection.execute(query).all()
    jobs.forget_names(write, (image.name for image in purged))
    labels.purge(write, [image.id for image in purged])
    pairs.forget_unused(write)
    backfills.add(write, "sweep")
    return [image.sha256 for image in purged]
