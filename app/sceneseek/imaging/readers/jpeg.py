"""JPEG, which is decoded at an eighth of its size where that is enough."""

import io
from typing import BinaryIO

from PIL import Image

from sceneseek.imaging import profiles
from sceneseek.imaging.readers import exif
from sceneseek.imaging.readers.picture import Picture, Size, least_size, require_room
from sceneseek.imaging.readers.pillow import load

END_OF_JPEG = b"\xff\xd9"
BLOCK = 2**18  # bytes that the decoder is given at once; Pillow's own 64 KiB make it start and stop more often


def read(file: BinaryIO, resolution: int, turn: int | None = None) -> Picture:
    """Decode a JPEG, also if it lacks the end marker, which some cameras leave out.

    Such a file is decoded twice, with and without extra bytes before the marker. It is whole if they change no pixel.
    """
    try:
        return load(*_open(file, resolution), resolution, turn)
    except OSError as error:
        if "truncated" not in str(error):
            raise
        file.seek(0)
        data = file.read()
        ended, padded = (io.BytesIO(data + filler + END_OF_JPEG) for filler in (b"", bytes(range(1, 255))))
        if _checksum(ended, resolution) != _checksum(padded, resolution):
            raise
    return load(*_open(ended, resolution), resolution, turn)


def _open(file: BinaryIO, resolution: int) -> tuple[Image.Image, Size]:
    image = Image.open(file, formats=["JPEG"])
    if not image.info.get("icc_profile") and exif.says_adobe_rgb(exif.of(image)):
        image.info["icc_profile"] = profiles.adobe_rgb()
    size, samples = image.size, [across * down for _, across, down, _ in getattr(image, "layer", ())]
    coefficients = 2 * sum(samples) / max(samples) if image.info.get("progressive") else 0
    image.decodermaxblock = BLOCK
    image.draft(None, least_size(size, resolution))
    require_room(size, len(samples), coefficients + 4 * (image.width / size[0]) ** 2)
    return image, size


def _checksum(file: BinaryIO, resolution: int) -> int:
    image, size = _open(file, resolution)
    if image.info.get("progressive"):  # the last scans of a progressive file show only at full size
        image, _ = _open(file, max(size))
    return hash(tuple(image.histogram()))
