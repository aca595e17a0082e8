"""Tells whether a camera rendered the preview in a RAW file in Adobe RGB, which the preview itself seldom says."""

import contextlib
from typing import BinaryIO

from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from sceneseek.imaging.readers import boxes, exif

DNG_ADOBE_RGB = 3  # a value of PreviewColorSpace
NIKON_NOTE, NIKON_HEADER = b"Nikon\0\2", 10  # how its maker note begins, and the bytes before the TIFF structure in it
NIKON_COLOUR_SPACE = 0x1E
UUID_BYTES = 16


def is_adobe_rgb(file: BinaryIO) -> bool:
    """Read the setting from the file's own tags. LibRaw reads it too, but rawpy does not pass it on."""
    with contextlib.suppress(Exception):  # malformed metadata says nothing
        file.seek(4)
        if file.read(4) == b"ftyp":
            # Canon's value for Adobe RGB
            return _cr3_tags(file).get(Tag.ColorSpace) == exif.UNCALIBRATED
        tags = exif.of_tiff(file)
        if Tag.PreviewColorSpace in tags:  # a converter renders its own preview, and keeps the camera's EXIF
            return bool(tags[Tag.PreviewColorSpace] == DNG_ADOBE_RGB)
        return exif.says_adobe_rgb(tags) or _nikon_tags(tags).get(NIKON_COLOUR_SPACE) == exif.ADOBE_RGB
    return False


def _cr3_tags(file: BinaryIO) -> Image.Exif:
    canon = boxes.whole(file).child(b"moov").child(b"uuid")
    return exif.parsed(canon.child(b"CMT2", UUID_BYTES).read())


def _nikon_tags(tags: Image.Exif) -> Image.Exif:
    note = tags.get_ifd(IFD.Exif).get(Tag.MakerNote, b"")
    return exif.parsed(note[NIKON_HEADER:]) if note.startswith(NIKON_NOTE) else Image.Exif()
