"""Makes a picture's fingerprint: a short vector that a copy nearly shares, at any size and in any grade.

It only finds candidates. Different things on one backdrop share it too, so `imaging.sameness` decides.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sceneseek.imaging.borders import picture_area
from sceneseek.imaging.vectors import unit_vectors

SIDE, FREQUENCIES = 48, 16
LENGTH = FREQUENCIES**2  # bytes
HASH_BYTES = 16
# The cosine similarity that copies reach, and the most bits in which their hashes may differ.
ALIKE, ALIKE_BITS = 0.8, 30
DARK = 64  # borders are trimmed only if the top left pixel is below this gray level

_ORDERS = np.arange(FREQUENCIES, dtype=np.float32)
_COSINES = np.cos(np.outer(_ORDERS, np.arange(SIDE) + 0.5) * np.pi / SIDE).astype(np.float32)
_WHITENING = np.hypot(*np.meshgrid(_ORDERS, _ORDERS))  # a photo's amplitudes fall as 1 / frequency
# NumPy promises that this generator never changes, and saved indexes hold hashes that were made with it.
_PLANES = np.random.RandomState(0).standard_normal((LENGTH, 8 * HASH_BYTES)).astype(np.float32)


def fingerprint(gray: Image.Image) -> bytes:
    """Take the lowest frequencies of the picture's cosine transform, as signed bytes."""
    small = gray.resize((2 * SIDE, 2 * SIDE), Image.Resampling.BOX)
    pixels = np.asarray(small.resize((SIDE, SIDE), Image.Resampling.BILINEAR, _inside_borders(small)), np.float32)
    spectrum = _COSINES @ (pixels - pixels.mean()) @ _COSINES.T * _WHITENING
    return bytes((spectrum * (127 / (np.abs(spectrum).max() + 1e-3))).round().astype(np.int8))


def _inside_borders(small: Image.Image) -> tuple[int, int, int, int]:
    """Find what lies inside any dark bars. A pale margin stays, since it may be found in just one of two copies."""
    pixels = np.asarray(small)
    return picture_area(pixels) if pixels[0, 0] < DARK else (0, 0, *small.size)


def directions(fingerprints: Iterable[bytes]) -> NDArray[np.float32]:
    """Read fingerprints as unit vectors, whose inner product says how alike two pictures are: (N, 256)."""
    return unit_vectors(fingerprints, LENGTH)


def quarter_turned(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Give the directions of the same pictures after a quarter turn, which is a transposition and a flip: (N, 256)."""
    spectra = vectors.reshape(-1, FREQUENCIES, FREQUENCIES).transpose(0, 2, 1)
    return np.ascontiguousarray(spectra * (-1) ** _ORDERS).reshape(-1, LENGTH)


def hashes(vectors: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Hash vectors by the signs of random projections. More bits differ, the wider their angle: (N, 16)."""
    return np.packbits(vectors @ _PLANES > 0, axis=1)
