"""Tells black-and-white photos, also toned or yellowed ones, from those in colour.

A print's tint follows from its lightness. Age adds yellow, which varies slowly across the paper. Both are fitted, and a
picture is in colour if it has a tint that they do not explain. All limits are in 8-bit levels.
"""

import functools

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 24  # the picture is reduced to this many samples a side
NEUTRAL = 6  # the strongest tint that noise can give
FAINT, STRONGEST = 15, 70  # the strongest tint that a print may have if it is not warm in tone, and if it is
LEAST_CONTRAST = 40  # a tinted picture needs this tonal range, or any plain coloured surface would pass
STAIN, TYPICAL_STAIN = 18, 3.5  # the yellow that may be left unexplained: anywhere, and as a root mean square
# This many samples along each edge may be any shade of yellow, as a stain, a mount or a scanner's lid is.
MARGIN = 4
RED_IN_YELLOW = 0.3  # in yellowed paper, red minus green is about this share of red minus blue


def is_monochrome(small: Image.Image) -> bool:
    """Whether a picture is black and white. `small` is the picture as a square, whose side is a multiple of `SIDE`."""
    pixels = np.asarray(small.reduce(small.width // SIDE).convert("RGB"), np.float32)
    red, green, blue = pixels.reshape(-1, 3).T
    strongest = max(np.abs(red - green).max(), np.abs(blue - green).max())
    if strongest <= NEUTRAL:
        return True
    yellow = red - blue
    is_warm = yellow.min() > -NEUTRAL and (red - green).mean() > -NEUTRAL and (blue - green).mean() < 0
    if strongest > (STRONGEST if is_warm else FAINT) or np.ptp(green) <= LEAST_CONTRAST:
        return False

    lightness = green / 255
    tones = np.vander(lightness, 3)
    if np.abs(_residuals(red - green - RED_IN_YELLOW * yellow, tones)).max() > NEUTRAL:
        return False
    if not is_warm:
        return bool(np.abs(_residuals(yellow, tones)).max() <= NEUTRAL)
    causes = np.hstack([tones, _places(), _places() * lightness[:, None]])
    inner = np.pad(np.ones((SIDE - 2 * MARGIN,) * 2, np.bool_), MARGIN).ravel()
    stains = _residuals(yellow[inner], causes[inner])
    return bool(np.abs(stains).max() <= STAIN and stains.std() <= TYPICAL_STAIN)


def _residuals(tint: NDArray[np.float32], causes: NDArray[np.floating]) -> NDArray[np.floating]:
    """Fit a tint (N,) to some causes (N, K) by least squares, and return the residuals."""
    weights = np.linalg.solve(causes.T @ causes + 1e-3 * np.eye(causes.shape[1]), causes.T @ tint)
    return np.asarray(tint - causes @ weights)


@functools.cache
def _places() -> NDArray[np.float64]:
    """The ways in which yellowing varies: to one side, from the middle outwards, and along the edges. (SIDE², 5)."""
    axis = np.linspace(-1, 1, SIDE)
    y, x = np.repeat(axis, SIDE), np.tile(axis, SIDE)
    return np.stack([x, y, x**2, y**2, np.maximum(np.abs(x), np.abs(y)) ** 6], 1)
