"""What a decoder process does with a file that a scan has listed, provided that the file is still as it was then."""

import hashlib

from sceneseek import locations
from sceneseek.errors import TooLargeError
from sceneseek.imaging import formats
from sceneseek.imaging.canvas import Photo, read_photo
from sceneseek.limits import MAX_FILE_BYTES
from sceneseek.locations import Stamp


def hash_listed(location: str, size: int, stamp: Stamp | None) -> str:
    """The SHA-256 of an image. Of any other file only the first bytes are read."""
    with locations.open_file(location) as stream, locations.as_os_errors():
        formats.require_image(header := stream.read(formats.HEADER))
        if size > MAX_FILE_BYTES:
            raise TooLargeError(f"the file is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB")
        digest = hashlib.sha256(header)
        while block := stream.read(2**16):
            digest.update(block)
    locations.check_unchanged(location, stamp)
    return digest.hexdigest()


def read_listed(location: str, stamp: Stamp | None) -> Photo:
    """A photo with its thumbnail."""
    try:
        return read_photo(locations.source(location), thumbnail=True)
    finally:
        locations.check_unchanged(location, stamp)
