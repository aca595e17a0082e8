"""Finding an image's own file, in the store or in an indexed folder."""

import contextlib

from sceneseek.catalog import images, uploads
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.images import ImageRow
from sceneseek.errors import NotFoundError, SceneseekError
from sceneseek.imaging import locations
from sceneseek.imaging.canvas import Source
from sceneseek.imaging.files import hash_file
from sceneseek.imaging.locations import Stamp


def locate(catalog: Catalog, image: ImageRow) -> str:
    """Return where an image's file is, or raise if it is no longer the file that was indexed."""
    if image.root_id is None:
        return catalog.store.locate("originals", image.sha256)
    location = images.location(image)
    with contextlib.suppress(OSError):
        if location and is_unchanged(location, Stamp(image.size, image.mtime), image.sha256):
            # A link may have been put in the way since the scan.
            inside = locations.below(locations.resolve(location), image.location) is not None
            if inside or catalog.settings.follow_links:
                return location
    raise NotFoundError(f"the file of image {image.id} is offline, moved or changed since it was indexed")


def uploaded_raw(catalog: Catalog, image: ImageRow) -> uploads.UploadedFile | None:
    """Return the RAW file that was uploaded with an image, if one was."""
    with catalog.database.read() as connection:
        return next(iter(uploads.raws(connection, [image.id])[image.id]), None)


def locate_raw(catalog: Catalog, image: ImageRow) -> str:
    """Return where the RAW file that was uploaded with an image is stored."""
    raw = uploaded_raw(catalog, image)
    if raw is None:
        raise NotFoundError(f"no RAW file was uploaded with image {image.id}")
    return catalog.store.locate("originals", raw.sha256)


def is_unchanged(location: str, stamp: Stamp, sha256: str | None) -> bool:
    """Whether a file still has the same bytes. If only its time differs, as after a copy, it is hashed again."""
    now = locations.stamp(location)
    try:
        return now == stamp or (now.size == stamp.size and hash_file(location, now.size, now) == sha256)
    except SceneseekError:  # it is no image any more
        return False


def best_source(catalog: Catalog, image: ImageRow) -> Source:
    """Return an image's original, or its thumbnail when that is out of reach."""
    try:
        source = locations.source(locate(catalog, image))
        if not isinstance(source, bytes):
            source.open("rb").close()
    except (NotFoundError, OSError):
        return catalog.store.read("thumbnails", image.sha256)
    return source
