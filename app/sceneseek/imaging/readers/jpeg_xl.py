"""JPEG XL, through libjxl."""

import re
from typing import BinaryIO

import numpy as np

from sceneseek.imaging.readers.picture import Picture, Size, require_room
from sceneseek.imaging.readers.samples import Blocks, as_image

CODESTREAM = re.compile(rb"(?:^|jxlc(?:.{8})??|jxlp.{4})\xff\x0a(.{0,9})", re.DOTALL)
RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def read(file: BinaryIO, detail: int) -> Picture:
    import imagecodecs

    data = file.read()
    require_room(_size(data), 3, 16)
    pixels = np.atleast_3d(imagecodecs.jpegxl_decode(data, index=0, numthreads=1))  # upright
    height, width, channels = pixels.shape[-3:]
    size, mode = (width, height), ["L", "LA", "RGB", "RGBA"][min(channels, 4) - 1]
    blocks = Blocks(size, len(mode), detail)
    blocks.add(pixels.reshape(height, width, channels))
    return Picture.of(as_image(blocks.means(), mode, None, pixels.dtype.kind != "f"), size)


def _size(data: bytes) -> Size:
    """The first field of the codestream, which the decoder gives only with the pixels."""
    if not (found := CODESTREAM.search(data)):
        raise ValueError("it has no codestream")
    header = int.from_bytes(found[1], "little")

    def take(bits: int) -> int:
        nonlocal header
        header, value = divmod(header, 2**bits)
        return int(value)

    def side() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    small = take(1)
    height, ratio = side(), take(3)
    return height * RATIOS[ratio - 1][0] // RATIOS[ratio - 1][1] if ratio else side(), height
