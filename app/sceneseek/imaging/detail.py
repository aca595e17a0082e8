"""Measures how busy each part of a picture is, whatever its exposure or grade."""

import numpy as np
from numpy.typing import NDArray

from sceneseek.schemas.grids import MAP_SIDE

SIDE = 96  # detail is measured on a square with this many pixels a side
# Detail is at its most from this mean difference between neighbouring pixels, in standard deviations of the picture.
BUSIEST = 1.3
# Equalising stretches one standard deviation of gray levels over at most this share of the tonal range.
STEEPEST = 1.5
NOISE = 1.0  # gray levels added to the standard deviation, so that a blank picture's grain does not count as detail


def detail_map(gray: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Map the detail, from 0 for a plain cell to 255 for the busiest: (96, 96) gray levels -> (16, 16)."""
    tones = _even_tones(gray)
    down = np.abs(np.diff(tones, axis=0, append=tones[-1:]))
    across = np.abs(np.diff(tones, axis=1, append=tones[:, -1:]))
    cell = SIDE // MAP_SIDE
    steps = (down + across).reshape(MAP_SIDE, cell, SIDE).sum(1).reshape(MAP_SIDE, MAP_SIDE, cell).sum(2) / cell**2
    return np.asarray(255 * np.sqrt(steps / BUSIEST).clip(max=1), np.uint8)


def _even_tones(gray: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Equalise the histogram, which undoes any tone curve, and scale to a standard deviation of about 1.

    The curve's slope is limited, since a plain sky that fills the frame would otherwise be stretched into noise.
    """
    shares = np.bincount(gray.ravel(), minlength=256) / gray.size
    spread = _spread(np.arange(256.0), shares)
    slopes = shares.clip(max=STEEPEST / (spread + NOISE))
    curve = slopes.cumsum() - slopes / 2
    curve *= spread / (spread + NOISE) / (_spread(curve, shares) + 1e-9)
    return np.asarray(curve, np.float32).take(gray)


def _spread(values: NDArray[np.float64], shares: NDArray[np.float64]) -> float:
    """The standard deviation of values that occur in these shares."""
    return float(np.sqrt(shares @ (values - shares @ values) ** 2))
