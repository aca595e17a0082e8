"""Finding an image's own file, in the store or in an indexed folder."""

import contextlib

from sceneseek.catalog import images
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.images import ImageRow
from sceneseek.errors import NotFoundError, SceneseekError
from sceneseek.imaging import locations
from sceneseek.imaging.canvas import Source
from sceneseek.imaging.files import hash_file


def locate(catalog: Catalog, image: ImageRow) -> str:
    """Where an image's file is, provided that it is still the file that was indexed."""
    if image.root_id is None:
        return catalog.store.locate("originals", image.sha256)
    location = images.location(image)
    with contextlib.suppress(OSError, SceneseekError):
        if location and _is_unchanged(location, image):
            # A link may have been put in the way since the scan.
            inside = locations.below(locations.resolve(location), image.location) is not None
            if inside or catalog.settings.follow_links:
                return location
    raise NotFoundError(f"the file of image {image.id} is offline, moved or changed since it was indexed")


def _is_unchanged(location: str, image: ImageRow) -> bool:
    """Copying a folder, or a change of clocks, gives files new times and leaves their bytes alone."""
    stamp = locations.stamp(location)
    return bool(stamp.size == image.size) and bool(
        stamp.mtime == image.mtime or hash_file(location, stamp.size, stamp) == image.sha256
    )


def best_source(catalog: Catalog, image: ImageRow) -> Source:
    """The original, or the thumbnail when that is out of reach."""
    try:
        source = locations.source(locate(catalog, image))
        if not isinstance(source, bytes):
            source.open("rb").close()
    except (NotFoundError, OSError):
        return catalog.store.read("thumbnails", image.sha256)
    return source
