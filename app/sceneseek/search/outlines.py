"""What the index keeps of each picture so that it can be cropped: its maps in 4 bits, and an outline of its subject."""

import numpy as np
from numpy.typing import NDArray

LEVELS = 15  # the value of a full cell in a packed map
MAPS_BYTES = 4 * 16 * 16 // 2
OUTLINE_LENGTH = 5


def pack_maps(maps: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Round subject, sky, ground and detail to 4 bits: (N, 4, 256) -> (N, 512).

    Subject and sky are in the low halves of the bytes, and ground and detail in the high halves.
    """
    low, high = np.rint(maps * np.float32(LEVELS / 255)).astype(np.uint8).reshape(-1, 2, MAPS_BYTES).swapaxes(0, 1)
    return np.asarray(low | high << 4)


def unpack_maps(packed: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Undo `pack_maps`, to values from 0 to 1: (N, 512) -> (N, 4, 16, 16)."""
    return np.hstack([packed & 15, packed >> 4]).reshape(-1, 4, 16, 16) / LEVELS


def rounded(maps: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Give the values, from 0 to 1, that maps have after packing and unpacking."""
    return np.asarray(np.rint(maps * np.float32(LEVELS / 255)) / LEVELS)


def outlines(subjects: NDArray[np.float32]) -> NDArray[np.float32]:
    """Describe each map of a subject by the rectangle with the same centre and spread: (N, S, S) -> (N, 5).

    A row has the share of the frame that the subject covers, the rectangle's centre x and y, and its width and height.
    """
    side = subjects.shape[1]
    places = (np.arange(side, dtype=np.float32) + 0.5) / side
    profiles = np.stack([subjects.sum(1), subjects.sum(2)], 1)  # along x, and along y
    totals = profiles.sum(2, keepdims=True)
    shares = profiles / totals.clip(min=1e-6)
    centres = shares @ places
    variances = (shares @ places**2 - centres**2).clip(min=0)
    extents = np.sqrt(12 * variances + 1 / side**2)  # a cell has a width of its own
    return np.hstack([totals[:, 0] / side**2, centres, extents]).astype(np.float32)
