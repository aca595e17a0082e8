"""From a file to an upright sRGB picture, decoded no larger than it needs to be."""

import contextlib
import io
import re
import warnings
from dataclasses import dataclass, replace
from datetime import datetime
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from sceneseek.errors import MissingExtraError, SceneseekError, TooLargeError, UnreadableImageError
from sceneseek.imaging import colour, formats
from sceneseek.schemas.limits import MAX_PIXELS

Image.MAX_IMAGE_PIXELS = MAX_PIXELS

DETAIL = 480  # the longer side to decode at least; an eighth of a 12-megapixel JPEG, which is the fastest decode
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
LIBRAW_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's number for each of LibRaw's
EXIF_TIME = "%Y:%m:%d %H:%M:%S"
SHORTAGE = re.compile(r"out of memory|[iu]nsufficient ?memory|memory allocation|allocate|bad_alloc", re.IGNORECASE)
FLOATING_POINT = 3  # a TIFF sample format


@dataclass(frozen=True)
class Picture:
    image: Image.Image  # upright, RGB or L, and perhaps reduced
    size: tuple[int, int]  # of the upright original
    taken: datetime | None


def decode(file: BinaryIO, detail: int = DETAIL) -> Picture:
    """The first frame, with at least `detail` pixels on its longer side and about half that on the other."""
    kind = formats.require_image(file.read(formats.HEADER))
    file.seek(0)
    try:
        with warnings.catch_warnings(action="ignore"):  # about damaged metadata, which costs no pixel
            return _decode(file, kind, detail)
    except SceneseekError:
        raise
    except Image.DecompressionBombError:
        raise _too_large() from None
    except UnidentifiedImageError:
        raise UnreadableImageError(f"the {kind} file is truncated, or its header is damaged or unsupported") from None
    except Exception as error:  # decoders raise anything from SyntaxError to struct.error
        if isinstance(error, MemoryError) or SHORTAGE.search(f"{type(error).__name__} {error}"):
            raise MemoryError from None
        raise UnreadableImageError(f"the {kind} file is truncated or damaged: {error}") from None


def _decode(file: BinaryIO, kind: str, detail: int) -> Picture:
    if kind == "TIFF":
        tags = formats.tiff_tags(file)
        if formats.is_camera_raw(tags):
            kind = "RAW"
        elif FLOATING_POINT in tags.get(Tag.SampleFormat, ()) and tags.get(Tag.SamplesPerPixel, 1) > 1:
            return _float_tiff(file, tags.get(Tag.Orientation), detail)
    if kind in ("RAW", "HEIF") and not formats.camera_support():
        raise MissingExtraError("HEIC" if kind == "HEIF" else "camera RAW", "camera")
    if kind == "RAW":
        return _camera_raw(file, detail)
    return _load(Image.open(file, formats=["AVIF", "HEIF"] if kind == "HEIF" else [kind]), detail)


def _load(image: Image.Image, detail: int, orientation: int | None = None) -> Picture:
    _check_size(*image.size)
    size, scale = image.size, min(1, max(detail / max(image.size), detail * 0.54 / min(image.size)))
    least = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
    drafted = image.draft(None, least)
    image.load()  # which turns a TIFF or HEIF upright, and clears its orientation
    size = size if drafted else image.size
    exif_orientation, taken = _exif(image)
    profile = image.info.get("icc_profile")
    image = colour.resamplable(image)
    image = image.reduce(max(1, min(image.size) // min(least) // 2))  # a copy, which no longer depends on its file
    image = colour.displayable(image, profile if isinstance(profile, bytes) else None)
    orientation = orientation or exif_orientation
    if orientation in UPRIGHT:
        image, size = image.transpose(UPRIGHT[orientation]), _turned(size, orientation)
    return Picture(image, size, taken)


def _exif(image: Image.Image) -> tuple[int, datetime | None]:
    """The orientation and the capture date, as far as they can be read."""
    orientation, taken = 1, None
    with contextlib.suppress(Exception):
        exif = image.getexif()
        orientation = int(exif.get(Tag.Orientation, 1))
        taken = datetime.strptime(exif.get_ifd(IFD.Exif)[Tag.DateTimeOriginal][:19], EXIF_TIME)
    return orientation, taken


def _float_tiff(file: BinaryIO, orientation: int | None, detail: int) -> Picture:
    """Pillow has no floating-point colour mode."""
    import tifffile

    with tifffile.TiffFile(file, name="photo.tif") as tiff:
        page = tiff.pages.first
        _check_size(page.imagewidth, page.imagelength)
        pixels = page.asarray()
    return _load(colour.eight_bit(pixels.transpose(1, 2, 0) if page.axes == "SYX" else pixels), detail, orientation)


def _camera_raw(file: BinaryIO, detail: int) -> Picture:
    """The camera's own embedded rendering, or a quick development where that is missing or only a thumbnail."""
    import rawpy

    with rawpy.imread(file) as raw:
        size, orientation = (raw.sizes.width, raw.sizes.height), LIBRAW_ORIENTATIONS[raw.sizes.flip & 7]
        image, taken = None, None
        with contextlib.suppress(rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            embedded = raw.extract_thumb().data
            image = (
                Image.open(io.BytesIO(embedded), formats=["JPEG"])
                if isinstance(embedded, bytes)
                else Image.fromarray(embedded)
            )
        if image is None or max(image.size) < min(DETAIL, max(size) // 2):
            image = Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0))
            taken = raw.other.timestamp  # only here, since it unpacks the sensor's data and frees the preview's
    with contextlib.suppress(Exception):  # where LibRaw puts the capture time in a preview that has no EXIF
        taken = taken or datetime.strptime(image.getexif()[Tag.DateTime][:19], EXIF_TIME)
    picture = _load(image, detail, orientation)
    taken = picture.taken or (taken if taken and taken.year > 1970 else None)
    return replace(picture, size=_turned(size, orientation), taken=taken)


def _turned(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation >= 5 else size


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large()


def _too_large() -> TooLargeError:
    return TooLargeError(f"the image has more than the limit of {MAX_PIXELS // 10**6} megapixels")
