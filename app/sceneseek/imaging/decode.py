"""Decodes a file to an upright sRGB picture, no larger than it needs to be."""

import contextlib
import functools
import re
import warnings
from collections.abc import Callable, Iterator
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError

from sceneseek.errors import SceneseekError, UnreadableImageError
from sceneseek.imaging import formats
from sceneseek.imaging.readers import heif, jpeg, jpeg_xl, pillow
from sceneseek.imaging.readers.picture import Picture, too_many_pixels
from sceneseek.imaging.readers.salvage import despite_metadata
from sceneseek.runtime.memory import LargeTaskError

# The least longer side to decode, in pixels. It is just under an eighth of a 12-megapixel JPEG's, and an eighth is the
# fastest scale to decode at.
RESOLUTION = 480
JPEG_XL_IN_DNG = 52546  # a TIFF compression
SHORTAGE = re.compile(r"out of memory|[iu]nsufficient ?memory|memory allocation|allocate|bad_alloc", re.IGNORECASE)
READERS: dict[str, Callable[[BinaryIO, int], Picture]] = {
    "JPEG": jpeg.read,
    "JPEG 2000": pillow.read_jpeg_2000,
    "JPEG XL": jpeg_xl.read,
    "PSD": pillow.read_psd,
    "AVIF": heif.read,
    "HEIF": heif.read,
}


def decode(file: BinaryIO, resolution: int = RESOLUTION) -> Picture:
    """Decode the first frame, with at least `resolution` pixels on its longer side and about half that on the other."""
    kind = formats.require_image(file.read(formats.HEADER))
    file.seek(0)
    with explained(kind):
        if kind in ("TIFF", "RAW"):
            return _tiff_or_raw(file, kind, resolution)
        read = READERS.get(kind, functools.partial(pillow.read, kind=kind))
        return despite_metadata(lambda source: read(source, resolution), file, kind)


@contextlib.contextmanager
def explained(kind: str) -> Iterator[None]:
    """Turn whatever the decoder of a format raises into an error that names the cause."""
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about damaged metadata, and the pixels are fine
            yield
    except (SceneseekError, LargeTaskError):
        raise
    except Image.DecompressionBombError:
        raise too_many_pixels() from None
    except UnidentifiedImageError:
        raise UnreadableImageError(f"the {kind} file is truncated, or its header is damaged or unsupported") from None
    except Exception as error:  # decoders raise anything from SyntaxError to struct.error
        if isinstance(error, MemoryError) or SHORTAGE.search(f"{type(error).__name__} {error}"):
            raise MemoryError from None
        raise UnreadableImageError(f"the {kind} file is truncated or damaged: {error}") from None


def _tiff_or_raw(file: BinaryIO, kind: str, resolution: int) -> Picture:
    from sceneseek.imaging.readers import camera_raw, tiff  # tifffile is slow to import

    if kind == "TIFF":
        with tiff.open_tiff(file) as opened:
            found = tiff.pages(opened)
            if not tiff.is_camera_raw(found):
                return tiff.read(file, found, tiff.main_page(found), resolution)
            if tiff.main_page(found).compression == JPEG_XL_IN_DNG:
                return camera_raw.read_tiff_pages(file, found, resolution)
    return camera_raw.read(file, resolution)
