"""The shape that is asked for, and the crops of that shape that a picture allows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MIN_WIDTH_SHARE = 0.5  # a crop is at least this share of the width of the largest crop of its aspect
ROUNDING_MARGIN = 0.01  # in pixels, so that no rounding takes a crop under the least size

Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Frame:
    """The aspect and the least size of the wanted crops.

    The methods take `sizes`, each picture's width and height inside its borders, in pixels: (N, 2).

    A crop is named by a window: its size as a share of the largest crop's, and its place across and down, from 0 at
    the left or top of the picture to 1 at the right or bottom.
    """

    aspect: float  # width over height
    min_width: int = 0
    min_height: int = 0

    @property
    def least_width(self) -> float:
        """The width in pixels at which a crop is both wide and high enough."""
        return max(self.min_width, self.min_height * self.aspect)

    def widest(self, sizes: Floats) -> Floats:
        """The width of each picture's largest crop, in pixels."""
        return np.asarray(np.minimum(sizes[:, 0], sizes[:, 1] * self.aspect))

    def fits(self, sizes: Floats) -> NDArray[np.bool_]:
        """Which pictures have a crop that is large enough."""
        return self.widest(sizes) >= self.least_width - ROUNDING_MARGIN

    def largest(self, sizes: Floats) -> Floats:
        """The width and height of each picture's largest crop, in shares of the picture's: (N, 2)."""
        return np.minimum(1, self.widest(sizes)[:, None] / (sizes * [1, self.aspect]))

    def smallest(self, sizes: Floats, areas: Floats) -> Floats:
        """The least size of each picture's windows. `areas` are the boxes that the pictures fill in their images."""
        with_borders = sizes / (areas[:, 2:] - areas[:, :2])
        least = np.maximum(MIN_WIDTH_SHARE * self.widest(with_borders), self.least_width + ROUNDING_MARGIN)
        return np.asarray(np.minimum(1, least / self.widest(sizes)))

    def boxes(self, windows: Floats, sizes: Floats, areas: Floats) -> Floats:
        """Turn a window of each picture, (N, 3), into a box in shares of the image as displayed, (N, 4)."""
        room = areas[:, 2:] - areas[:, :2]
        extents = windows[:, :1] * self.largest(sizes) * room
        starts = areas[:, :2] + windows[:, 1:] * (room - extents)
        return np.hstack([starts, np.minimum(starts + extents, areas[:, 2:])])
