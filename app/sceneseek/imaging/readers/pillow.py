"""Reads the formats that Pillow decodes whole: PNG, WebP, GIF, BMP, JPEG 2000 and PSD."""

import contextlib
from typing import Any, BinaryIO, cast

from PIL import Image, PngImagePlugin

from sceneseek.errors import UnreadableImageError
from sceneseek.imaging.readers import exif
from sceneseek.imaging.readers.picture import Picture, Size, reduced, reduction, require_room
from sceneseek.schemas.limits import MAX_PIXELS

Image.MAX_IMAGE_PIXELS = MAX_PIXELS
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY = 2**26  # Photoshop's history can be tens of megabytes

PSD_VERSION_INFO = 1057  # a resource, whose fifth byte says whether the layers were also saved merged


def read(file: BinaryIO, resolution: int, kind: str) -> Picture:
    image = Image.open(file, formats=[kind])
    if kind == "WEBP":
        held = 14  # bytes of memory per pixel
    elif image.mode in ("1", "L", "P"):
        held = 1
    else:
        held = 4
    require_room(image.size, len(image.getbands()), held)
    return load(image, image.size, resolution)


def load(image: Image.Image, size: Size, resolution: int, turn: int | None = None) -> Picture:
    """Decode an opened image, and reduce it. `turn` is an orientation that overrides the image's own."""
    image.load()
    turn = turn or exif.orientation(exif.of(image))
    return Picture.of(reduced(image, resolution), size, turn, image.info.get("icc_profile"))


def read_jpeg_2000(file: BinaryIO, resolution: int) -> Picture:
    """Decode only the coarser levels of the wavelet transform, if the file has them."""
    size = Image.open(file, formats=["JPEG2000"]).size
    spare_levels = reduction(size, resolution).bit_length() if max(size) >= 2 * resolution else 0
    for dropped in range(min(spare_levels, 5), 0, -1):
        with contextlib.suppress(OSError):
            return load(_coarse_levels(file, dropped), size, resolution)
    return load(_coarse_levels(file, 0), size, resolution)


def _coarse_levels(file: BinaryIO, dropped: int) -> Image.Image:
    image: Any = Image.open(file, formats=["JPEG2000"])
    bands = len(image.getbands())
    require_room(image.size, bands, 1 + (4 + 6 * bands) / 4**dropped)
    # Pillow rounds the reduced size to the nearest pixel, while its decoder needs it rounded up.
    image._size = tuple(side + -side % 2**dropped for side in image.size)
    image.reduce = dropped
    image.load()
    return cast(Image.Image, image.copy())


def read_psd(file: BinaryIO, resolution: int) -> Picture:
    """Read the merged picture that Photoshop saves beside the layers."""
    depth = int.from_bytes(file.read(24)[22:])
    if depth > 8:
        raise UnreadableImageError(f"a PSD with {depth} bits a channel is not supported: save it as a TIFF")
    image = Image.open(file, formats=["PSD"])
    if any(id == PSD_VERSION_INFO and data[4:5] == b"\0" for id, _, data in getattr(image, "resources", ())):
        raise UnreadableImageError("the PSD has no merged picture: save it with Maximize Compatibility")
    require_room(image.size, len(image.getbands()), 4)
    return load(image, image.size, resolution)
