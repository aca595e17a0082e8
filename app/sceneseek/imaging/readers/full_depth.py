"""Reads the samples of a TIFF, a JPEG XL or a 16-bit PNG at their own depth. The other readers keep only 8 bits."""

from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sceneseek.imaging.readers import jpeg_xl, pillow
from sceneseek.imaging.readers.picture import UPRIGHT, require_room
from sceneseek.imaging.readers.salvage import CLEANERS, despite_metadata

PNG_DEPTH = 24  # the offset of the byte that gives a PNG's bit depth


class Samples(NamedTuple):
    """A picture's samples, and what they mean in the terms of TIFF."""

    pixels: NDArray[Any]  # (rows, columns, channels)
    photometric: int
    extra_samples: tuple[int, ...]
    orientation: int
    profile: bytes | None


def read_samples(file: BinaryIO, kind: str) -> Samples | None:
    """Read a file's samples, or return None if it is of another kind."""
    file.seek(0)
    if kind == "TIFF":
        return _from_tiff(file)
    if kind == "JPEG XL":
        pixels, colours = jpeg_xl.samples(file)
        return _gray_or_rgb(pixels, 1, colours.profile)
    if kind == "PNG" and file.read(PNG_DEPTH + 1)[-1] == 16:
        return _from_png(file)
    return None


def _from_tiff(file: BinaryIO) -> Samples | None:
    """Read a TIFF in gray, RGB, CMYK or Lab, with samples of whole bytes. Any other gives None."""
    from tifffile import COMPRESSION, PHOTOMETRIC

    from sceneseek.imaging.readers import tiff  # tifffile is slow to import

    channels = {PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3, PHOTOMETRIC.CIELAB: 3, PHOTOMETRIC.SEPARATED: 4}
    with tiff.open_tiff(file) as opened:
        found = tiff.pages(opened)
        page = tiff.main_page(found)
        photometric: Any = page.photometric
        if photometric == PHOTOMETRIC.YCBCR and page.compression in tiff.JPEGS:
            photometric = PHOTOMETRIC.RGB  # as its decoder gives it
        plain = channels.get(photometric) == page.samplesperpixel - len(page.extrasamples)
        whole_bytes = page.dtype is not None and page.bitspersample == 8 * page.dtype.itemsize
        if page.compression == COMPRESSION.OJPEG or not (plain and whole_bytes):
            return None
        pixel_bytes = page.nbytes / (page.imagewidth * page.imagelength)
        require_room((page.imagewidth, page.imagelength), pixel_bytes, pixel_bytes)
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # (planes, rows, columns, channels)
        pixels = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
        turn = tiff.orientation(found, page)
        return Samples(pixels, photometric, page.extrasamples, turn if turn in UPRIGHT else 1, tiff.profile(file, page))


def _from_png(file: BinaryIO) -> Samples:
    import imagecodecs

    picture = despite_metadata(lambda source: pillow.read(source, 64, "PNG"), file, "PNG")  # for its metadata
    require_room(picture.size, 8, 8)
    file.seek(0)
    pixels = imagecodecs.png_decode(CLEANERS["PNG"](file.read()))
    return _gray_or_rgb(np.atleast_3d(pixels), picture.orientation, picture.profile)


def _gray_or_rgb(pixels: NDArray[Any], orientation: int, profile: bytes | None) -> Samples:
    """Describe pixels by their number of channels. A second or a fourth one is transparency."""
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    pixels = pixels[..., :4]
    photometric = PHOTOMETRIC.RGB if pixels.shape[2] >= 3 else PHOTOMETRIC.MINISBLACK
    extra = (EXTRASAMPLE.UNASSALPHA,) if pixels.shape[2] in (2, 4) else ()
    return Samples(pixels, photometric, extra, orientation, profile)
