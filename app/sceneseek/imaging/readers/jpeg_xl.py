"""Reads JPEG XL, through libjxl."""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from sceneseek.imaging.readers.boxes import whole
from sceneseek.imaging.readers.picture import Picture, Size, require_room
from sceneseek.imaging.readers.samples import BlockMeans, as_image

CODESTREAM = b"\xff\x0a"  # its signature
SIZE_FIELD = 9  # bytes, at most
RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def read(file: BinaryIO, resolution: int) -> Picture:
    pixels = samples(file)
    height, width, channels = pixels.shape
    size, mode = (width, height), ["L", "LA", "RGB", "RGBA"][min(channels, 4) - 1]
    blocks = BlockMeans(size, len(mode), resolution)
    blocks.add(pixels)
    return Picture.of(as_image(blocks.means(), mode, None, pixels.dtype.kind != "f"), size)


def samples(file: BinaryIO) -> NDArray[Any]:
    """Decode the first frame, upright: (rows, columns, channels)."""
    import imagecodecs

    require_room(_size(_start_of_codestream(file)), 3, 16)
    file.seek(0)
    pixels = np.atleast_3d(imagecodecs.jpegxl_decode(file.read(), index=0, numthreads=1))
    return pixels.reshape(pixels.shape[-3:])


def _start_of_codestream(file: BinaryIO) -> bytes:
    """Read the codestream's first bytes. It is the whole file, one box, or boxes that each begin with their number."""
    wanted = len(CODESTREAM) + SIZE_FIELD
    start = file.read(wanted)
    if start.startswith(CODESTREAM):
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
    """Parse the picture's size from the codestream, since the decoder gives it only with the pixels."""
    if not start.startswith(CODESTREAM):
        raise ValueError("it has no codestream")
    header = int.from_bytes(start.removeprefix(CODESTREAM), "little")

    def take(bits: int) -> int:
        nonlocal header
        header, value = divmod(header, 2**bits)
        return int(value)

    def side() -> int:
        if small:
            return 8 * (take(5) + 1)
        bits = (9, 13, 18, 30)[take(2)]
        return take(bits) + 1

    small = take(1)
    height = side()
    ratio = take(3)
    if ratio == 0:  # the width follows
        return side(), height
    across, down = RATIOS[ratio - 1]
    return height * across // down, height
