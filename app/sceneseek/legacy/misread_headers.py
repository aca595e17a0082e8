"""Tells from its header whether a file was misread by the decoders that filled a library of schema 0005."""

import re
from typing import BinaryIO

from PIL import Image

from sceneseek.imaging import colour, formats, locations, profiles
from sceneseek.imaging.readers import exif, heif_items, jpeg_xl, preview_colours

# The old decoders searched the start of a HEIC or AVIF for these boxes, whichever item they belonged to.
SEARCHED = 2**18  # the bytes that they searched
TURNING = re.compile(rb"\0\0\0\x09(irot[\x01-\x03]|imir)")
COLOUR = re.compile(rb"\0\0\0\x13colrnclx\0.\0(?P<transfer>.)", re.DOTALL)


def was_misread(location: str) -> bool:
    """Whether the old decoders got a file's rotation or colours wrong. A wrong yes costs only one decoding."""
    with locations.open_file(location, peeking=True) as file:
        kind = formats.identify(file.read(formats.HEADER))
        file.seek(0)
        if kind in ("HEIF", "AVIF"):
            return _heif_was_misread(file)
        if kind in ("TIFF", "RAW"):  # a plain TIFF declares Adobe RGB in the same way as a RAW file
            return preview_colours.is_adobe_rgb(file)
        if kind == "JPEG XL":
            return jpeg_xl.has_own_colours(file)
        if kind == "JPEG":
            image = Image.open(file, formats=["JPEG"])
            return not image.info.get("icc_profile") and exif.says_adobe_rgb(exif.of(image))
    return False


def _heif_was_misread(file: BinaryIO) -> bool:
    """Compare the main image's true rotation and colours with what the old decoders' search would have found."""
    start = file.read(SEARCHED)
    actual, found = heif_items.main_properties(file), COLOUR.search(start)
    if actual.turned != bool(TURNING.search(start)):
        return True
    transfer = ord(found["transfer"]) if found else heif_items.BT_709
    if transfer in colour.HDR or actual.transfer in colour.HDR:
        return transfer != actual.transfer
    return actual.primaries in profiles.WIDE_GAMUTS
