"""Which files are photos. Content decides the format; a name only says what a file was meant to be."""

import functools
import warnings
from importlib.util import find_spec
from typing import BinaryIO

from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from sceneseek.errors import UnknownFormatError

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".mrw",
     ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw"}
)  # fmt: skip
JPEG_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"})
IMAGE_SUFFIXES = (
    RAW_SUFFIXES | JPEG_SUFFIXES | {".png", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".hif"}
)
SIDECAR_SUFFIXES = frozenset({".xmp", ".aae", ".json", ".pp3", ".dop", ".mov"})

HEADER = 16  # bytes that `identify` needs
SIGNATURES = (
    (0, (b"\xff\xd8\xff",), "JPEG"),
    (0, (b"\x89PNG\r\n\x1a\n",), "PNG"),
    (8, (b"WEBP",), "WEBP"),
    (0, (b"GIF87a", b"GIF89a"), "GIF"),
    (
        0,
        (b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILMCCD-RAW", b"\0MRM", b"II\x1a\0\0\0HEAP", b"II*\0\x10\0\0\0CR"),
        "RAW",
    ),
    (0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "TIFF"),
    (4, (b"ftypcrx ",), "RAW"),
    (4, (b"ftypavif", b"ftypavis"), "AVIF"),
    (
        4,
        (b"ftypheic", b"ftypheix", b"ftypheim", b"ftypheis", b"ftyphevc", b"ftyphevx", b"ftypmif1", b"ftypmsf1"),
        "HEIF",
    ),
)
SENSOR_DATA = (32803, 34892)  # photometric interpretations: colour filter array, linear raw


def identify(header: bytes) -> str | None:
    """The format that a file's first bytes announce."""
    if header.startswith(b"BM") and header[15:16] == b"\0":  # text may start with "BM" too
        return "BMP"
    return next((name for offset, marks, name in SIGNATURES if header.startswith(marks, offset)), None)


def require_image(header: bytes) -> str:
    if kind := identify(header):
        return kind
    formats = "JPEG, PNG, WebP, AVIF, GIF, BMP, TIFF, HEIC and camera RAW"
    raise UnknownFormatError(f"not an image: the formats are {formats}" if header else "the file is empty")


def tiff_tags(file: BinaryIO) -> TiffImagePlugin.ImageFileDirectory_v2:
    """The first directory of a TIFF file, whether or not Pillow can decode its pixels."""
    file.seek(0)
    header = file.read(HEADER)
    tags = TiffImagePlugin.ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8])
    file.seek(tags.next)
    with warnings.catch_warnings(action="ignore"):
        tags.load(file)
    file.seek(0)
    return tags


def is_camera_raw(tags: TiffImagePlugin.ImageFileDirectory_v2) -> bool:
    """Most RAW files are TIFFs whose first image is a thumbnail, with the sensor's data in a sub-directory."""
    thumbnail_first = tags.get(Tag.NewSubfileType, 0) & 1 or Tag.ImageWidth not in tags
    sensor_first = tags.get(Tag.PhotometricInterpretation) in SENSOR_DATA
    return Tag.DNGVersion in tags or sensor_first or bool(Tag.SubIFDs in tags and thumbnail_first)


@functools.cache
def camera_support() -> bool:
    """Whether the extra `camera` is installed. Registers its HEIF decoder with Pillow if so."""
    if not (find_spec("pillow_heif") and find_spec("rawpy")):
        return False
    import pillow_heif

    Image.init()
    pillow_heif.register_heif_opener(thumbnails=False)
    return True
