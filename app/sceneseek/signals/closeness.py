"""Turns a distance into a closeness from 0 to 1 that means the same in every mode, and with any mask.

Training measures how near unrelated photos come by chance. A closeness is then a statement of how rare a match is.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LAYOUT_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)  # the layout term's shares of a mode at which chance is measured
MASK_SIZES = (1, 4, 12, 36)  # the numbers of cells in a mask at which chance is measured
CHANCES = {0.25: 1 / 1000, 0.12: 1 / 50}  # the share of unrelated pairs that reach each closeness


@dataclass(frozen=True)
class Calibration:
    """The distances at which a match is as rare as `CHANCES` says, where unrelated photos are typically 1 apart."""

    distances: list[list[list[float]]]  # indexed by `LAYOUT_SHARES`, then `MASK_SIZES`, then `CHANCES`

    def curve(self, layout_share: float, cells: int) -> tuple[list[float], list[float]]:
        """Give the points between which closeness is linear: their distances, and the closeness at each."""
        by_size = _between(layout_share, LAYOUT_SHARES, np.array(self.distances))
        distances = _between(np.log(cells), np.log(MASK_SIZES), by_size)
        return [0, *distances, 1], [1, *CHANCES.keys(), 0]


def _between(
    point: float, points: "NDArray[np.float64] | tuple[float, ...]", rows: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Interpolate along the first axis."""
    place = float(np.interp(point, points, range(len(points))))
    before, after = rows[math.floor(place)], rows[math.ceil(place)]
    return np.asarray(before + place % 1 * (after - before))
