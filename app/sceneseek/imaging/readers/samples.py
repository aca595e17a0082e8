"""Reduces samples of any depth as they arrive, piece by piece, and then makes an 8-bit image of them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sceneseek.imaging import colour
from sceneseek.imaging.readers.picture import BAND, FULL_SIZE, Size, reduction, require_room

LARGEST = 1e30  # a float beyond this marks a pixel without data


class BlockMeans:
    """Reduces a picture by taking the mean of each square block of its pixels."""

    def __init__(self, size: Size, channels: int, resolution: int) -> None:
        if resolution == FULL_SIZE:
            require_room(size, channels, 8 + 13 * channels)  # the sums, and what `as_image` makes of them
        self._size, self._factor = size, reduction(size, resolution)
        columns, rows = (math.ceil(side / self._factor) for side in size)
        self._sums = np.zeros((rows, columns, channels), np.float32)

    def add(self, piece: NDArray[Any], top: int = 0, left: int = 0, channel: int = 0) -> None:
        """Add (rows, columns, channels) at a place. What lies beyond the picture or its channels is left out."""
        piece = piece[: self._size[1] - top, : self._size[0] - left, : max(0, self._sums.shape[2] - channel)]
        rows, columns, channels = piece.shape
        if not channels:
            return
        factor = self._factor
        step = max(1, BAND // 4 // columns // factor) * factor  # rows at a time
        margins = left % factor, -(left + columns) % factor  # the padding at left and right that completes the blocks
        for start in range(0, rows, step):
            band, first = piece[start : start + step], top + start
            if band.dtype.kind == "f":
                band = np.where(np.abs(band) < min(LARGEST, float(np.finfo(band.dtype).max)), band, 0)
            blocks = np.split(band, range(factor - first % factor, len(band), factor))
            lines = np.pad(np.stack([block.sum(0, np.float32) for block in blocks]), ((0, 0), margins, (0, 0)))
            sums = sum(lines[:, offset::factor] for offset in range(factor))
            place = self._sums[first // factor :, left // factor :, channel:]
            place[: len(lines), : lines.shape[1] // factor, :channels] += sums

    def means(self) -> NDArray[np.float32]:
        across, down = (np.minimum(self._factor, np.arange(side, 0, -self._factor)) for side in self._size)
        self._sums /= np.outer(down, across)[:, :, None]
        return self._sums


def as_image(means: NDArray[np.float32], mode: str, white: int | None, whole_numbers: bool) -> Image.Image:
    """Scale samples to 8 bits. `white` is their largest value, where pictures are known to use the whole range."""
    height, width, _ = means.shape
    colours = Image.getmodebands(mode)
    if mode.endswith(("A", "a")):
        colours -= 1
    parts = [part for part in np.split(means, [colours], 2) if part.size]  # alpha has a range of its own
    scaled = [
        (part * (255 / white)).round().astype(np.uint8) if white else colour.eight_bit(part, whole_numbers)
        for part in parts
    ]
    return Image.frombytes(mode, (width, height), np.dstack(scaled).tobytes())
