"""Reads TIFF through tifffile, a strip or tile at a time."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops
from PIL.ExifTags import Base as Tag
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from sceneseek.errors import UnreadableImageError
from sceneseek.imaging import colour, profiles
from sceneseek.imaging.readers import exif
from sceneseek.imaging.readers.picture import BAND, Picture, require_room
from sceneseek.imaging.readers.pillow import load
from sceneseek.imaging.readers.salvage import despite_metadata
from sceneseek.imaging.readers.samples import BlockMeans, as_image

MODES: dict[int, str] = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.PALETTE: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "RGB",  # as its JPEG decoder gives it
    PHOTOMETRIC.CIELAB: "LAB",
    PHOTOMETRIC.ICCLAB: "LAB",
    PHOTOMETRIC.LINEAR_RAW: "RGB",
}
SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
JPEGS = (COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.JPEGXL_DNG)
REDUCED_IMAGE = 1  # the bit of NewSubfileType that marks a thumbnail
PAGES = 8  # the most directories that are looked at, and the most sub-directories of each
THUMBNAIL = 320  # a first page up to this size may be a thumbnail without being marked as one


def open_tiff(file: BinaryIO) -> TiffFile:
    file.seek(0)
    return TiffFile(file, name="photo.tif", is_ome=False, is_lsm=False, is_ndpi=False, is_scanimage=False)


def pages(tiff: TiffFile) -> list[TiffPage]:
    """List the first directories, each followed by its sub-directories."""
    main = [page.aspage() for page in itertools.islice(tiff.pages, PAGES)]
    if not main:
        raise ValueError("it has no directory")
    return [each.aspage() for page in main for each in (page, *itertools.islice(page.pages or (), PAGES))]


def is_camera_raw(found: list[TiffPage]) -> bool:
    """Whether a TIFF is a RAW file. Most have a thumbnail first, and the sensor's data in a sub-directory."""
    first = found[0]
    if Tag.DNGVersion in first.tags or any(page.photometric in SENSOR_DATA for page in found):
        return True
    thumbnail_first = first.subfiletype & REDUCED_IMAGE or Tag.ImageWidth not in first.tags
    return bool(Tag.SubIFDs in first.tags and thumbnail_first and not _says_its_colours(main_page(found)))


def _says_its_colours(page: TiffPage) -> bool:
    return Tag.PhotometricInterpretation in page.tags


def main_page(found: list[TiffPage]) -> TiffPage:
    """Find the first picture that is not a thumbnail."""
    first = found[0]
    largest = max(found, key=lambda page: page.imagewidth * page.imagelength)
    scales = (largest.imagewidth / (first.imagewidth or 1), largest.imagelength / (first.imagelength or 1))
    starts_with_thumbnail = max(first.shape, default=0) <= THUMBNAIL and min(scales) >= max(3, 0.9 * max(scales))
    candidates = found[1:] if starts_with_thumbnail else found
    return next((page for page in candidates if not page.subfiletype & REDUCED_IMAGE), largest)


def read(file: BinaryIO, found: list[TiffPage], page: TiffPage, resolution: int) -> Picture:
    size = page.imagewidth, page.imagelength
    if page.compression == COMPRESSION.OJPEG or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression not in JPEGS
    ):
        require_room(size, 3, 8)  # only libtiff reads these
        return despite_metadata(lambda source: _read_with_libtiff(source, resolution), file, "TIFF")
    if page.photometric not in MODES or page.dtype is None or page.dtype.kind == "c":
        raise UnreadableImageError("the TIFF holds a kind of sample that is not a picture's")
    streamed = page.is_final  # uncompressed and in one run, however it is divided
    held = (BAND if streamed else _segment_memory(page)) / math.prod(size)
    require_room(size, page.samplesperpixel * page.imagedepth * page.bitspersample / 8, held)
    lengths = [page.nbytes] if streamed else page.databytecounts
    if max(map(sum, zip(page.dataoffsets, lengths, strict=False))) > page.parent.filehandle.size:
        raise ValueError("it ends before its pixels do")
    mode = _mode(page)
    blocks = BlockMeans(size, Image.getmodebands(mode), resolution)
    for piece, plane, top, left in _rows(page) if streamed else _segments(page):
        rows = max(1, BAND // piece.shape[1])
        for start in range(0, len(piece), rows):
            blocks.add(_as_amounts(page, piece[start : start + rows], plane), top + start, left, plane)
    return Picture.of(_image(page, blocks.means(), mode), size, orientation(found, page), profile(file, page))


def orientation(found: list[TiffPage], page: TiffPage) -> Any:
    return page.tags.valueof(Tag.Orientation, found[0].tags.valueof(Tag.Orientation))


def profile(file: BinaryIO, page: TiffPage) -> bytes | None:
    return page.iccprofile or (profiles.adobe_rgb() if exif.says_adobe_rgb(exif.of_tiff(file)) else None)


def _segment_memory(page: TiffPage) -> int:
    """Work out the bytes that decoding one strip or tile takes. Undoing a predictor needs one more copy of it."""
    copies = 3 if page.predictor > 1 else 2
    return copies * math.prod(page.chunks) * np.dtype(page.dtype).itemsize + max(page.databytecounts)


def _read_with_libtiff(file: BinaryIO, resolution: int) -> Picture:
    image = Image.open(file, formats=["TIFF"])
    image.load()  # loading turns a TIFF upright
    return load(image, image.size, resolution)


def _mode(page: TiffPage) -> str:
    """Choose the channels to keep. Extra ones are dropped, unless the first is transparency."""
    mode = MODES[page.photometric]
    if page.photometric != PHOTOMETRIC.PALETTE and page.samplesperpixel < len(mode):
        return "L"
    if mode == "L" and page.samplesperpixel == 3 and not page.extrasamples:
        return "RGB"
    alpha = page.extrasamples[0] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
    if alpha == EXTRASAMPLE.UNSPECIFIED or mode not in ("L", "RGB") or page.samplesperpixel <= len(mode):
        return mode
    return mode + ("a" if alpha == EXTRASAMPLE.ASSOCALPHA else "A")


def _rows(page: TiffPage) -> Iterator[tuple[NDArray[Any], int, int, int]]:
    """Read an uncompressed page in bands. Each comes with its plane, top and left."""
    planes, depth, height, width, samples = page.shaped
    dtype = np.dtype(page.dtype).newbyteorder(page.parent.byteorder)
    handle = page.parent.filehandle
    rows = max(1, BAND // (width * samples))
    row_bytes = width * samples * dtype.itemsize
    for plane, top in itertools.product(range(min(planes, 4)), range(0, height, rows)):
        handle.seek(page.dataoffsets[0] + (plane * depth * height + top) * row_bytes)
        data = handle.read(min(rows, height - top) * row_bytes)
        yield np.frombuffer(data, dtype).reshape(-1, width, samples), plane, top, 0


def _segments(page: TiffPage) -> Iterator[tuple[NDArray[Any], int, int, int]]:
    """Decode a page's strips or tiles. Each comes with its plane, top and left."""
    for piece, (plane, depth, top, left, _), _ in page.segments(maxworkers=1, buffersize=BAND):
        if piece is not None and not depth:
            yield piece[0], plane, top, left


def _as_amounts(page: TiffPage, piece: NDArray[Any], plane: int) -> NDArray[Any]:
    """Convert samples so that they can be averaged: a palette's indices to colours, and Lab's a and b to unsigned."""
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = page.colormap >> (8 if page.colormap.max() > 255 else 0)  # some writers leave it at 8 bits
        return np.asarray(palette.T.astype(np.uint8)[piece[:, :, 0].astype(np.uint16)])
    if page.photometric == PHOTOMETRIC.CIELAB:
        sign_bit = 2 ** (page.bitspersample - 1)
        unsigned = f"u{piece.itemsize}"
        signs = [sign_bit if plane + n in (1, 2) else 0 for n in range(piece.shape[2])]  # the channels a and b
        return np.asarray(piece.astype(unsigned) ^ np.array(signs, unsigned))
    return piece


def _image(page: TiffPage, means: NDArray[np.float32], mode: str) -> Image.Image:
    kind = np.dtype(page.dtype).kind
    bits = 8 if page.photometric == PHOTOMETRIC.PALETTE else page.bitspersample
    if page.photometric == PHOTOMETRIC.LINEAR_RAW:
        return Image.fromarray(colour.as_srgb(means / (np.quantile(means, 0.995) or 1)).squeeze())
    exact = kind in "ub" and (bits <= 8 or mode in ("LAB", "CMYK"))
    image = as_image(means, "RGB" if mode == "LAB" else mode, 2**bits - 1 if exact else None, kind != "f")
    if mode == "LAB":
        return Image.merge("LAB", image.split()).convert("RGB")
    image = image.convert(mode.upper())
    if page.photometric == PHOTOMETRIC.MINISWHITE and _says_its_colours(page):
        gray, *alpha = image.split()
        return Image.merge(image.mode, [ImageChops.invert(gray), *alpha])
    return image
