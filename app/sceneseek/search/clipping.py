"""Makes up for what a sketch loses when its coordinates are clipped to 4 bits.

An unusual picture has a sketch with a wide spread. If a share s of its coordinates is clipped, its inner product with
a probe shrinks by a factor of about 1 − s, and it would rank far below its place.
"""

import numpy as np
from numpy.typing import NDArray

# A sketch's parts are counted separately, since one signal's coordinates may be clipped and another's not.
PARTS = 4
USUAL_CLIPPED_SHARE = 0.03  # a sketch with up to this share at the two end levels counts as not clipped
MAX_CORRECTED_SHARE = 0.8  # limits the gain to 5


def clipped_shares(nibbles: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Measure the share of each part of each sketch that is at an end level, from 0 to 255: (N, d) -> (N, 4)."""
    at_an_end = (nibbles == 0) | (nibbles == 15)
    return np.asarray(255 * at_an_end.reshape(len(nibbles), PARTS, -1).mean(2), np.uint8)


def gains(probe: NDArray[np.float32], shares: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Give the factor on each sketch's product with a probe: (d,), (N, 4) -> (N,).

    The parts' clipped shares are averaged, weighted by the probe's energy in each part.
    """
    energies = np.square(probe).reshape(PARTS, -1).sum(1)
    clipped = shares @ (energies / (255 * energies.sum() + np.float32(1e-30)))
    return np.asarray(1 / (1 - (clipped - USUAL_CLIPPED_SHARE).clip(0, MAX_CORRECTED_SHARE)))
