"""Tells which files are photos. Content decides the format; a name only says what a file was meant to be."""

import functools
from importlib.util import find_spec

from PIL import Image

from sceneseek.errors import MissingExtraError, UnknownFormatError

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".mrw",
     ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw"}
)  # fmt: skip
JPEG_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"})
IMAGE_SUFFIXES = RAW_SUFFIXES | JPEG_SUFFIXES | {
    ".png", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".hif",
    ".jxl", ".jp2", ".j2k", ".jpf", ".jpx", ".psd",
}  # fmt: skip
SIDECAR_SUFFIXES = frozenset({".xmp", ".aae", ".json", ".pp3", ".dop", ".mov"})

HEADER = 16  # the number of first bytes that `identify` needs
SIGNATURES = (  # an offset, the bytes that may stand there, and the format. The first match counts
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
    (0, (b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"), "JPEG XL"),
    (0, (b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  \r\n\x87\n"), "JPEG 2000"),
    (0, (b"8BPS\0\1",), "PSD"),
    (4, (b"ftypcrx ",), "RAW"),
    (4, (b"ftypavif", b"ftypavis"), "AVIF"),
    (
        4,
        (b"ftypheic", b"ftypheix", b"ftypheim", b"ftypheis", b"ftyphevc", b"ftyphevx", b"ftypmif1", b"ftypmsf1"),
        "HEIF",
    ),
)


def identify(header: bytes) -> str | None:
    """Name the format that a file's first bytes announce."""
    if header.startswith(b"BM") and header[15:16] == b"\0":  # text may start with "BM" too
        return "BMP"
    return next((name for offset, marks, name in SIGNATURES if header.startswith(marks, offset)), None)


def require_image(header: bytes) -> str:
    """Name the format, or raise if the file is no image."""
    if not header:
        raise UnknownFormatError("the file is empty")
    kind = identify(header)
    if not kind:
        formats = "JPEG, PNG, WebP, AVIF, GIF, BMP, TIFF, JPEG XL, JPEG 2000, PSD, HEIC and camera RAW"
        raise UnknownFormatError(f"not an image: the formats are {formats}")
    return kind


@functools.cache
def camera_support() -> bool:
    """Whether the extra `camera` is installed. Registers its HEIF decoder with Pillow if so."""
    if not (find_spec("pillow_heif") and find_spec("rawpy")):
        return False
    import pillow_heif

    Image.init()
    pillow_heif.register_heif_opener(thumbnails=False)
    return True


def require_camera_support(need: str) -> None:
    if not camera_support():
        raise MissingExtraError(need, "camera")
