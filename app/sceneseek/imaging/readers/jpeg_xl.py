"""Reads JPEG XL, through libjxl."""

from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sceneseek.imaging import colour, profiles
from sceneseek.imaging.readers.picture import Picture, require_room
from sceneseek.imaging.readers.samples import BlockMeans, as_image

SRGB_PRIMARIES, LINEAR, SRGB_CURVE = 1, 8, 13  # as ITU-T H.273 numbers them, which JPEG XL follows
# JPEG XL numbers Display P3's primaries differently, since it gives the white point apart
JPEG_XL_P3, DISPLAY_P3 = 11, 12


class Colours(NamedTuple):
    """What a file's samples mean."""

    # `primaries` and `transfer` are 0 if the file has only a profile. A gray file has no primaries either..
    primaries: int
    transfer: int
    profile: bytes | None  # None for plain sRGB or gray


def read(file: BinaryIO, resolution: int) -> Picture:
    pixels, colours = samples(file)
    height, width, channels = pixels.shape
    size = (width, height)
    mode = ["L", "LA", "RGB", "RGBA"][min(channels, 4) - 1]
    blocks = BlockMeans(size, len(mode), resolution)
    blocks.add(pixels)
    means = blocks.means()
    profile = colours.profile
    is_float = pixels.dtype.kind == "f"
    # Linear light may be brighter than white, and 8 bits would lose its shadows. So it is scaled and encoded as sRGB.
    if is_float and colours.transfer == LINEAR:
        light = means[:, :, : len(mode.removesuffix("A"))]
        light[:] = colour.as_srgb(light / max(1, float(np.quantile(light, 0.995)))) / 255
        profile = profiles.wide_gamut(colours.primaries) if colours.primaries in profiles.WIDE_GAMUTS else None
    image = as_image(means, mode, None, whole_numbers=not is_float)
    if colours.transfer in colour.HDR:
        return Picture.of(colour.tone_mapped(image, colours.transfer, colours.primaries), size)
    return Picture.of(image, size, profile=profile)


def samples(file: BinaryIO) -> tuple[NDArray[Any], Colours]:
    """Decode the first frame, upright: (rows, columns, channels)."""
    import imagecodecs

    file.seek(0)
    data = file.read()
    info = imagecodecs.jpegxl_info(data)
    height, width = info["shape"][1:3] if info["frames"] > 1 else info["shape"][:2]
    require_room((width, height), 3, 16)
    pixels = np.atleast_3d(imagecodecs.jpegxl_decode(data, index=0, numthreads=1))
    return pixels.reshape(pixels.shape[-3:]), _colours(info)


def has_own_colours(file: BinaryIO) -> bool:
    """Whether a file is in anything but plain sRGB or gray."""
    import imagecodecs

    return _colours(imagecodecs.jpegxl_info(file.read())).profile is not None


def _colours(info: dict[str, Any]) -> Colours:
    primaries = DISPLAY_P3 if info["primaries"] == JPEG_XL_P3 else int(info["primaries"] or 0)
    is_plain = info["transfer"] == SRGB_CURVE and primaries in (0, SRGB_PRIMARIES)
    return Colours(primaries, int(info["transfer"] or 0), None if is_plain else info["iccprofile"])
