"""Reads camera RAW through its embedded preview, or develops it where that is missing or only a thumbnail."""

import contextlib
import io
from dataclasses import replace
from typing import Any, BinaryIO

from PIL import Image
from tifffile import PHOTOMETRIC, TiffPage

from sceneseek.imaging import formats, profiles
from sceneseek.imaging.readers import jpeg, preview_colours, tiff
from sceneseek.imaging.readers.picture import FULL_SIZE, Picture, Size, require_room, upright_size
from sceneseek.imaging.readers.pillow import load
from sceneseek.imaging.readers.salvage import despite_metadata

LIBRAW_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's number for each of LibRaw's
LEAST_PREVIEW = 480  # a preview is a mere thumbnail if its longer side is under both this and half the sensor's
FULL_PREVIEW = 0.95  # a preview counts as full size from this share of the sensor's longer side


def read(file: BinaryIO, resolution: int) -> Picture:
    preview_profile = profiles.adobe_rgb() if preview_colours.is_adobe_rgb(file) else None
    with opened(file) as raw:
        size = (raw.sizes.width, raw.sizes.height)
        turn = LIBRAW_ORIENTATIONS[raw.sizes.flip & 7]
        require_room(size, 2, 0)
        embedded, picture = preview(raw), None
        if isinstance(embedded, bytes):
            picture = despite_metadata(lambda source: jpeg.read(source, resolution, turn), io.BytesIO(embedded), "JPEG")
        elif embedded is not None:
            image = Image.fromarray(embedded)
            picture = load(image, image.size, resolution, turn)
        if picture and max(picture.size) < min(LEAST_PREVIEW, max(size) // 2):
            picture = None  # it is only a thumbnail
        if picture and not picture.profile:
            picture = replace(picture, profile=preview_profile)
        if resolution == FULL_SIZE and (picture is None or max(picture.size) < FULL_PREVIEW * max(size)):
            picture = load(_developed_in_full(raw, size, picture), size, resolution, turn)
        elif picture is None:
            require_room(size, 2, 10)
            image = Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0))
            picture = load(image, size, resolution, turn)
    return replace(picture, size=upright_size(size, turn))


def _developed_in_full(raw: Any, size: Size, shown: Picture | None) -> Image.Image:
    """Develop at full size. If `shown`, the preview, has another aspect, crop the middle to that aspect."""
    require_room(size, 2, 18)
    image = Image.fromarray(raw.postprocess(use_camera_wb=True, user_flip=0).squeeze())
    if shown is None:
        return image
    scale = min(image.width / shown.stored.width, image.height / shown.stored.height)
    width, height = round(shown.stored.width * scale), round(shown.stored.height * scale)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))


def read_tiff_pages(file: BinaryIO, found: list[TiffPage], resolution: int) -> Picture:
    """Read a DNG in JPEG XL, which LibRaw cannot: its largest preview, or else its linear data."""
    sensor = tiff.main_page(found)
    previews = [page for page in found if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)]
    usable = [page for page in previews if max(page.shape) >= min(LEAST_PREVIEW, max(sensor.shape) // 2)]
    picture = tiff.read(file, found, max(usable, key=lambda page: page.size, default=sensor), resolution)
    width, height = sensor.imagewidth, sensor.imagelength
    is_turned = (width > height) != (picture.size[0] > picture.size[1])
    return replace(picture, size=(height, width) if is_turned else (width, height))


def opened(file: BinaryIO) -> Any:
    formats.require_camera_support("camera RAW")
    import rawpy

    file.seek(0)
    return rawpy.imread(file)


def preview(raw: Any) -> Any:
    """Extract the camera's preview: a JPEG's bytes, an array of pixels, or None."""
    import rawpy

    with contextlib.suppress(rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
        return raw.extract_thumb().data
    return None
