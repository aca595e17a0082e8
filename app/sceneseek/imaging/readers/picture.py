"""What every reader gives, and the limits that it keeps to."""

import functools
from dataclasses import dataclass

import numpy as np
from PIL import Image

from sceneseek.errors import TooLargeError
from sceneseek.imaging import colour
from sceneseek.runtime import memory
from sceneseek.schemas.limits import MAX_DECODED_BYTES, MAX_DECODER_BYTES, MAX_PIXELS, MAX_SIDE

Size = tuple[int, int]

FULL_SIZE = MAX_SIDE  # pass this as a reader's `resolution` to reduce nothing
BAND = 2**22  # the number of pixels that are converted at once
# The transposition that undoes each EXIF orientation.
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Picture:
    stored: Image.Image  # in its own colours and not yet turned, in 8-bit channels, and perhaps reduced
    size: Size  # of the upright original
    orientation: int = 1  # as in EXIF
    profile: bytes | None = None

    @classmethod
    def of(cls, reduced: Image.Image, size: Size, orientation: object = 1, profile: object = None) -> "Picture":
        """Make a picture from the size as it is stored. An orientation or a profile that is not valid is ignored."""
        turn = orientation if isinstance(orientation, int) and orientation in UPRIGHT else 1
        return cls(reduced, upright_size(size, turn), turn, profile if isinstance(profile, bytes) else None)

    @functools.cached_property
    def image(self) -> Image.Image:
        """The picture as it is displayed: upright, and in sRGB or gray."""
        image = colour.displayable(self.stored, self.profile)
        return image.transpose(UPRIGHT[self.orientation]) if self.orientation in UPRIGHT else image


def upright_size(stored: Size, orientation: int) -> Size:
    """Give the size of a picture as it is displayed. EXIF's orientations from 5 on swap its sides."""
    width, height = stored
    return (height, width) if orientation >= 5 else (width, height)


def require_room(size: Size, decoded: float, held: float) -> None:
    """Refuse a picture that is past the limits, before it is decoded.

    `decoded` is the number of bytes in a decoded pixel, and `held` the bytes of memory that decoding needs per pixel.
    """
    pixels = size[0] * size[1]
    if pixels > MAX_PIXELS:
        raise too_many_pixels()
    if max(size) > MAX_SIDE:
        raise TooLargeError(f"a side of the image is longer than the limit of {MAX_SIDE:,} pixels")
    if pixels * decoded > MAX_DECODED_BYTES:
        raise TooLargeError(f"the image decodes to more than the limit of {MAX_DECODED_BYTES / 1e9:g} GB")
    if pixels * held > MAX_DECODER_BYTES:
        raise TooLargeError(
            f"decoding the image would take more than the limit of {MAX_DECODER_BYTES / 1e9:g} GB of memory: "
            "save it as a baseline JPEG, or as a TIFF in strips or tiles"
        )
    memory.declare(int(pixels * held), int(pixels * decoded))


def too_many_pixels() -> TooLargeError:
    return TooLargeError(f"the image has more than the limit of {MAX_PIXELS // 10**6} megapixels")


def least_size(size: Size, resolution: int) -> Size:
    """Find the size with at least `resolution` pixels on its longer side, and about half that on the other."""
    scale = min(1, max(resolution / max(size), resolution * 0.54 / min(size)))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def reduction(size: Size, resolution: int) -> int:
    """Find the whole factor of reduction that leaves twice `least_size`, so that resampling afterwards is smooth."""
    return max(1, min(size) // min(least_size(size, resolution)) // 2, max(size) // (16 * resolution))


def reduced(image: Image.Image, resolution: int) -> Image.Image:
    """Reduce a picture, into 8-bit channels. It goes band by band, so that a large picture is never held twice."""
    factor = reduction(image.size, resolution)
    is_plain = image.mode in ("L", "RGB", "CMYK") and not image.has_transparency_data
    # Other formats are copied even without a reduction, since Pillow's WebP reader fails once `colour.displayable` has
    # cleared the image's `info`.
    if is_plain and factor == 1 and (image.format in ("JPEG", "MPO") or resolution == FULL_SIZE):
        return image
    rows = max(1, BAND // image.width // factor) * factor
    bands = (image.crop((0, top, image.width, min(top + rows, image.height))) for top in range(0, image.height, rows))
    parts = [colour.resamplable(band).reduce(factor) for band in (bands if rows < image.height else [image])]
    whole = parts[0].crop((0, 0, parts[0].width, sum(part.height for part in parts)))
    for n, part in enumerate(parts[1:], 1):
        whole.paste(part, (0, n * rows // factor))
    return Image.fromarray(colour.eight_bit(np.asarray(whole), True)) if whole.mode == "F" else whole
