"""Reads the orientation and the colour space from EXIF. Where that fails, a picture is shown as it is stored."""

import contextlib
from typing import BinaryIO

from PIL import Image
from PIL.ExifTags import IFD, Interop
from PIL.ExifTags import Base as Tag

SRGB, ADOBE_RGB, UNCALIBRATED = 1, 2, 0xFFFF  # values of ColorSpace. The second is not standard, but cameras write it
DCF_OPTION_FILE = "R03"


def parsed(data: bytes) -> Image.Exif:
    exif = Image.Exif()
    with contextlib.suppress(Exception):
        exif.load(data)
    return exif


def of(image: Image.Image) -> Image.Exif:
    with contextlib.suppress(Exception):
        return image.getexif()
    return Image.Exif()


def of_tiff(file: BinaryIO) -> Image.Exif:
    exif = Image.Exif()
    with contextlib.suppress(Exception):
        file.seek(0)
        exif.load_from_fp(file)
    return exif


def orientation(exif: Image.Exif) -> int:
    """Read the orientation, from 1, which is upright, to 8."""
    with contextlib.suppress(Exception):
        number = int(exif[Tag.Orientation])
        if 1 <= number <= 8:
            return number
    return 1


def says_adobe_rgb(exif: Image.Exif) -> bool:
    """Whether the camera was set to Adobe RGB. It then embeds no profile, and marks its file uncalibrated and R03."""
    with contextlib.suppress(Exception):
        space = exif.get_ifd(IFD.Exif).get(Tag.ColorSpace)
        if space in (SRGB, ADOBE_RGB):
            return bool(space == ADOBE_RGB)
        index = exif.get_ifd(IFD.Interop)[Interop.InteropIndex]
        return (index.decode() if isinstance(index, bytes) else index).startswith(DCF_OPTION_FILE)
    return False
