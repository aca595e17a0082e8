"""JPEG XL, through libjxl."""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from sceneseek.imaging.readers.boxes import whole
from sceneseek.imaging.readers.picture import Picture, Size, require_room
from sceneseek.imaging.readers.samples import Blocks, as_image

CODESTREAM = b"\xff\x0a"  # its signature
SIZE_FIELD = 9  # bytes, at most
RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def read(file: BinaryIO, resolution: int) -> Picture:
    pixels = samples(file)
    height, width, channels = pixels.shape
    size, mode = (width, height), ["L", "LA", "RGB", "RGBA"][min(channels, 4) - 1]
    blocks = Blocks(size, len(mode), resolution)
    blocks.add(pixels)
    return Picture.of(as_image(blocks.means(), mode, None, pixels.dtype.kind != "f"), size)


def samples(file: BinaryIO) -> NDArray[Any]:
    """The first frame, upright: (rows, columns, channels)."""
    import imagecodecs

    require_room(_size(_start_of_codestream(file)), 3, 16)
    file.seek(0)
    pixels = np.atleast_3d(imagecodecs.jpegxl_decode(file.read(), index=0, numthreads=1))
    return pixels.reshape(pixels.shape[-3:])


def _start_of_codestream(file: BinaryIO) -> bytes:
    """The codestream is the whole file, one box, or a series of boxes that each begin with their number."""
    wanted = len(CODESTREAM) + SIZE_FIELD
    if (start := file.read(wanted)).startswith(CODESTREAM):
        return start
    start = b""
    for box in whole(file).children():
        if box.kind == b"jxlc":
            return box.read(wanted)
        if box.kind == b"jxlp":
            start += box.read(4 + wanted)[4:]
        if len(start) >= wanted:
            break
    return start


def _size(start: bytes) -> Size:
    """The first field of the codestream, which the decoder gives only with the pixels."""
    if not start.startswith(CODESTREAM):
        raise ValueError("it has no codestream")
    header = int.from_bytes(start.removeprefix(CODESTREAM), "little")

    def take(bits: int) -> int:
        nonlocal header
        header, value = divmod(header, 2**bits)
        return int(value)

    def side() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    small = take(1)
    height, ratio = side(), take(3)
    return height * RATIOS[ratio - 1][0] // RATIOS[ratio - 1][1] if ratio else side(), height
