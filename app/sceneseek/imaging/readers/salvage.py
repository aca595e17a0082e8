"""Reads a picture whose metadata is malformed. Pillow and libavif parse that as they open a file, and give up."""

import contextlib
import io
import re
import struct
import zlib
from collections.abc import Callable
from typing import BinaryIO

from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from sceneseek.errors import SceneseekError
from sceneseek.imaging.readers import exif, heif_items
from sceneseek.imaging.readers.picture import Picture
from sceneseek.runtime.memory import LargeTaskError

JPEG_MARKER = re.compile(rb"\xff[\xc0-\xfe]")
APPLICATION_SEGMENTS, START_OF_SCAN = range(0xE0, 0xF0), 0xDA
# The segments that affect display: those that say what the colours are, if they have all their fixed fields; and XMP,
# which may have an orientation.
JPEG_DISPLAY = re.compile(rb"JFIF\0.{9}|ICC_PROFILE\0.{2}|Adobe.{7}|http://ns.adobe.com/xap/1.0/\0", re.DOTALL)
PNG_SIGNATURE = 8  # bytes
PNG_PICTURE, PNG_DISPLAY = (b"IHDR", b"PLTE", b"IDAT", b"IEND"), (b"tRNS", b"iCCP", b"eXIf")

TIFF_PICTURE = re.compile(
    "Image(Width|Length)|BitsPerSample|Compression|Photometric|FillOrder|Orientation|Sample|RowsPerStrip|Strip|Tile"
    "|Planar|Predictor|ExtraSamples|JPEG|YCbCr(Coefficients|SubSampling)|ReferenceBlackWhite|InterColorProfile"
)


def despite_metadata(read: Callable[[BinaryIO], Picture], file: BinaryIO, kind: str) -> Picture:
    """Read a file. If that fails, read a copy that keeps only the metadata needed to display it."""
    try:
        return read(file)
    except (SceneseekError, LargeTaskError, MemoryError, Image.DecompressionBombError):
        raise
    except Exception:
        if kind not in CLEANERS:
            raise
        file.seek(0)
        return read(io.BytesIO(CLEANERS[kind](file.read())))


def _clean_jpeg(data: bytes) -> bytes:
    kept, position = [data[:2]], 2
    while marker := JPEG_MARKER.search(data, position):
        _, code = marker[0]
        if code == START_OF_SCAN:
            break
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        contents = data[marker.end() + 2 : position]
        if code not in APPLICATION_SEGMENTS or JPEG_DISPLAY.match(contents):
            kept.append(data[marker.start() : position])
        elif contents.startswith(b"Exif\0\0"):
            essentials = _essentials(contents)
            kept.append(marker[0] + (len(essentials) + 2).to_bytes(2) + essentials)
    return b"".join([*kept, memoryview(data)[position:]])


def _essentials(data: bytes) -> bytes:
    """Rebuild damaged EXIF, with only its orientation and its colour space."""
    damaged, rebuilt = exif.parsed(data), Image.Exif()
    rebuilt[Tag.Orientation] = exif.orientation(damaged)
    if exif.says_adobe_rgb(damaged):
        rebuilt[IFD.Exif] = {Tag.ColorSpace: exif.ADOBE_RGB}
    return rebuilt.tobytes()


def _clean_png(data: bytes) -> bytes:
    kept: list[bytes | memoryview] = [data[:PNG_SIGNATURE]]
    file = io.BytesIO(data)
    parser = PngImagePlugin.PngStream(file)
    position = PNG_SIGNATURE
    while position < len(data):
        length = int.from_bytes(data[position : position + 4])
        kind = data[position + 4 : position + 8]
        chunk = memoryview(data)[position : position + length + 12]
        if kind in PNG_PICTURE:
            kept.append(chunk)
        elif kind in PNG_DISPLAY:
            with contextlib.suppress(Exception):
                parser.call(kind, file.seek(position + 8), length)
                kept += [chunk[:-4], zlib.crc32(chunk[4:-4]).to_bytes(4)]  # editors often leave the old checksum
        if kind == b"IEND":
            break
        position += len(chunk)
    return b"".join(kept)


def _clean_heif(data: bytes) -> bytes:
    """Give the metadata items an unknown type, which decoders pass over. The container has the orientation too."""
    cleaned = bytearray(data)
    for position, kind in heif_items.item_types(io.BytesIO(data)):
        if kind in (b"Exif", b"mime"):
            cleaned[position : position + 4] = b"skip"
    return bytes(cleaned)


def _clean_tiff(data: bytes) -> bytes:
    """Rewrite the first directory in its place, with only the tags that describe the pixels."""
    import tifffile  # imported here because it is slow to import

    with tifffile.TiffFile(io.BytesIO(data)) as opened:
        page, layout = opened.pages.first, opened.tiff
        kept = [data[tag.offset : tag.offset + layout.tagsize] for tag in page.tags if TIFF_PICTURE.match(tag.name)]
    directory = struct.pack(layout.tagnoformat, len(kept)) + b"".join(kept) + bytes(layout.offsetsize)
    return data[: page.offset] + directory + data[page.offset + len(directory) :]


CLEANERS = {"JPEG": _clean_jpeg, "PNG": _clean_png, "TIFF": _clean_tiff, "AVIF": _clean_heif, "HEIF": _clean_heif}
