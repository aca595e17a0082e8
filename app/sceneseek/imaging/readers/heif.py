"""HEIC and AVIF, which share a container."""

import re
from typing import BinaryIO

from PIL import Image

from sceneseek.imaging import colour, formats
from sceneseek.imaging.readers.common import load
from sceneseek.imaging.readers.picture import Picture, require_room

PROPERTIES_WITHIN = 2**18  # bytes
# Pillow does not say what these boxes hold.
TURNING = re.compile(rb"\0\0\0\x09(irot[\x01-\x03]|imir)")
COLOUR = re.compile(rb"\0\0\0\x13colrnclx\0(.)\0(.)", re.DOTALL)


def read(file: BinaryIO, detail: int) -> Picture:
    image, turn, hdr = inspect(file)
    require_room(image.size, 3, 11)
    if not hdr:
        return load(image, image.size, detail, turn)
    image.info.pop("icc_profile", None)
    picture = load(image, image.size, detail, turn)
    return Picture(colour.tone_mapped(picture.image, *hdr), picture.size)


def inspect(file: BinaryIO) -> tuple[Image.Image, int | None, tuple[int, int] | None]:
    """The unloaded image; an orientation that only its EXIF has; and for HDR, its transfer curve and primaries."""
    head = file.read(PROPERTIES_WITHIN)
    if b"avif" not in head[:64] and b"avis" not in head[:64]:
        formats.require_camera_support("HEIC")
    image = Image.open(file, formats=["AVIF", "HEIF"] if formats.camera_support() else ["AVIF"])
    turn = None if TURNING.search(head) else image.info.get("original_orientation")
    primaries, transfer = map(ord, first.groups()) if (first := COLOUR.search(head)) else (1, 1)
    return image, turn, (transfer, primaries) if transfer in (colour.PQ, colour.HLG) else None
