"""Hashes and reads a file for indexing. Both fail if the file has changed since a scan listed it."""

import hashlib
from collections.abc import Collection

from sceneseek.errors import TooLargeError
from sceneseek.imaging import formats, locations
from sceneseek.imaging.canvas import Canvas, Photo, read_photo
from sceneseek.imaging.locations import Stamp
from sceneseek.schemas.limits import MAX_FILE_BYTES


def hash_file(location: str, size: int, stamp: Stamp | None) -> str:
    """Compute the SHA-256 of an image. Any other file is refused after its first bytes."""
    with locations.open_file(location) as stream, locations.as_os_errors():
        header = stream.read(formats.HEADER)
        formats.require_image(header)
        if size > MAX_FILE_BYTES:
            raise TooLargeError(f"the file is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB")
        digest = hashlib.sha256(header)
        while block := stream.read(2**16):
            digest.update(block)
    locations.check_unchanged(location, stamp)
    return digest.hexdigest()


def read_file(location: str, stamp: Stamp | None, canvases: Collection[Canvas]) -> Photo:
    """Decode a file into a photo with its thumbnail."""
    try:
        return read_photo(locations.source(location), canvases, thumbnail=True)
    finally:
        locations.check_unchanged(location, stamp)
