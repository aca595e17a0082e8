"""Tells from its header whether a file may have been misread by the decoders of a library before schema 0004."""

import contextlib

from tifffile import PHOTOMETRIC

from sceneseek.imaging import formats, locations
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.readers import heif, tiff

TIFF_SUFFIXES, HEIF_SUFFIXES = (".tif", ".tiff"), (".heic", ".heif", ".hif", ".avif")
PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR)


def is_unusual(location: str, name: str) -> bool:
    """Whether a file is a TIFF of any but the plainest kinds, or a HEIF that is HDR or turned only in its EXIF."""
    if suffix(name) not in TIFF_SUFFIXES + HEIF_SUFFIXES:
        return False
    with contextlib.suppress(Exception), locations.open_file(location, peeking=True) as file:
        if formats.identify(file.read(formats.HEADER)) != "TIFF":
            file.seek(0)
            header = heif.inspect(file)
            return header.is_hdr or header.turn not in (None, 1)
        with tiff.open_tiff(file) as opened:
            found = tiff.pages(opened)
            page = tiff.main_page(found)
            plain = page.photometric in PLAIN and page.sampleformat == page.planarconfig == 1
            return not (plain and page is found[0] and page.bitspersample in (8, 16))
    return False
