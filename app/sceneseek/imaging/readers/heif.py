"""Reads HEIC and AVIF, which share a container."""

from typing import BinaryIO, NamedTuple

from PIL import Image

from sceneseek.imaging import colour, formats, profiles
from sceneseek.imaging.readers import heif_items
from sceneseek.imaging.readers.picture import Picture, require_room
from sceneseek.imaging.readers.pillow import load


class Header(NamedTuple):
    image: Image.Image  # not yet loaded
    # The orientation that is still to be applied. It is None for an AVIF, where Pillow puts that in the EXIF.
    turn: int | None
    properties: heif_items.Properties

    @property
    def is_hdr(self) -> bool:
        return self.properties.transfer in colour.HDR


def read(file: BinaryIO, resolution: int) -> Picture:
    header = inspect(file)
    image, properties = header.image, header.properties
    require_room(image.size, 3, 11)
    if header.is_hdr:
        image.info.pop("icc_profile", None)
        picture = load(image, image.size, resolution, header.turn)
        return Picture(colour.tone_mapped(picture.image, properties.transfer, properties.primaries), picture.size)
    if properties.primaries in profiles.WIDE_GAMUTS and not image.info.get("icc_profile"):
        image.info["icc_profile"] = profiles.wide_gamut(properties.primaries)
    return load(image, image.size, resolution, header.turn)


def inspect(file: BinaryIO) -> Header:
    """Read how a file is turned and what its colours are, without decoding it."""
    if not heif_items.is_avif(file):
        formats.require_camera_support("HEIC")
    properties = heif_items.main_properties(file)
    image = Image.open(file, formats=["AVIF", "HEIF"] if formats.camera_support() else ["AVIF"])
    if image.format == "AVIF":
        return Header(image, None, properties)
    # EXIF repeats the container's turn. It counts only where the container has none.
    return Header(image, 1 if properties.turned else image.info.get("original_orientation"), properties)
