"""Sums up a picture's appearance in a few bytes: its colours, the detail in each cell, and the width of its borders.

Colours are counted in bins of lightness, chroma and hue in Oklab, Björn Ottosson's perceptual colour space.
"""

import collections
import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sceneseek.imaging.detail import SIDE, detail_map
from sceneseek.imaging.monochrome import is_monochrome
from sceneseek.schemas.grids import MAP_SIDE

SAMPLES = 24  # the number of colour bins that are kept; each stands for an equal share of the picture

# Where each part lies in the bytes of an appearance.
COLOURS = slice(0, SAMPLES)
MONOCHROME = COLOURS.stop
DETAIL = slice(MONOCHROME + 1, MONOCHROME + 1 + MAP_SIDE**2)
MARGINS = slice(DETAIL.stop, DETAIL.stop + 8)  # the borders at the left, top, right and bottom
LENGTH = MARGINS.stop

MARGIN_TYPE, MARGIN_UNITS = np.dtype("<u2"), 2**16 - 1  # a margin of MARGIN_UNITS is the whole width or height
PROMINENT = 3  # a colour is prominent from this many samples, which is an eighth of the picture

# The edges between the bins of lightness and of chroma, and the number of bins of hue.
LIGHTNESSES, CHROMAS, HUES = (0.3, 0.5, 0.68, 0.85), (0.025, 0.065, 0.12), 16
TO_CONES = np.array([[0.41222, 0.53633, 0.05145], [0.21190, 0.68070, 0.10740], [0.08830, 0.28172, 0.62998]], "f4")
TO_OKLAB = np.array([[0.21045, 0.79362, -0.00407], [1.97800, -2.42859, 0.45059], [0.02590, 0.78277, -0.80868]], "f4")


def appearance_of(image: Image.Image, area: Sequence[float]) -> bytes:
    """Measure the appearance of `image`, a picture without its borders. `area` is the box that it fills in the file."""
    small = image.resize((SIDE, SIDE), Image.Resampling.BOX)
    detail = detail_map(np.asarray(small.convert("L")))
    pixels = np.asarray(small.reduce(4).convert("RGB")).reshape(-1, 3)
    step = len(pixels) // SAMPLES
    colours = np.sort(_bin_of(pixels))[step // 2 :: step]  # evenly spaced quantiles of the pixels' bins
    left, top, right, bottom = area
    margins = np.ceil(MARGIN_UNITS * np.array([left, top, 1 - right, 1 - bottom])).astype(MARGIN_TYPE)
    return bytes(colours) + bytes([is_monochrome(small)]) + detail.tobytes() + bytes(margins)


def areas(margins: NDArray[np.uint16]) -> NDArray[np.float64]:
    """Turn appearances' margins into the boxes that lie inside them: (N, 4) -> (N, 4)."""
    shares = margins / MARGIN_UNITS
    return np.hstack([shares[:, :2], 1 - shares[:, 2:]])


def detail_of(appearance: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(appearance[DETAIL], np.uint8).reshape(MAP_SIDE, MAP_SIDE)


def bins_like(colour: str) -> NDArray[np.bool_]:
    """Mark the bins that people would call the colour `#rrggbb`: (256,).

    Duller shades count too, since photos are duller than swatches.
    """
    rgb = _rgb(colour)
    lightness, chroma, hue = _polar(rgb)
    lightnesses, chromas, hues = _polar(_centres())
    if chroma < CHROMAS[0]:
        alike = (chromas < CHROMAS[0]) & (np.abs(lightnesses - lightness) < 0.13)
    else:
        in_hue = np.abs((hues - hue + 0.5) % 1 - 0.5) < 0.85 / HUES
        in_chroma = (chromas > np.clip(0.45 * chroma, *CHROMAS[:2])) & (chromas < 2 * chroma + 0.02)
        alike = in_hue & in_chroma & (np.abs(lightnesses - lightness) < 0.22)
    alike[_bin_of(rgb)] = True
    return np.asarray(alike)


def shares_of(colour: str) -> NDArray[np.float32]:
    """Compute what a sample in each of the 256 bins adds to the share of a picture that has about this colour.

    A shade that is further from the colour adds slightly less. That breaks ties, and never outweighs a whole sample.
    """
    differences = np.linalg.norm(_oklab(_centres()) - _oklab(_rgb(colour)), axis=1)  # less than 1 for alike colours
    return np.asarray(np.where(bins_like(colour), (1 - differences / SAMPLES) / SAMPLES, 0), np.float32)


def prominent_colours(appearance: bytes) -> list[str]:
    """List a picture's main colours as `#rrggbb`, the commonest first. It passes the `colour` filter for each one."""
    samples = np.frombuffer(appearance[COLOURS], np.uint8)
    colours = [f"#{_centres()[bin].tobytes().hex()}" for bin, _ in collections.Counter(samples.tolist()).most_common()]
    return [colour for colour in colours if bins_like(colour)[samples].sum() >= PROMINENT][:6]


def _rgb(colour: str) -> NDArray[np.uint8]:
    return np.frombuffer(bytes.fromhex(colour.removeprefix("#")), np.uint8)


def _bin_of(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Look up the bin of one colour, (3,), or of many, (N, 3)."""
    red, green, blue = rgb.T >> 3
    return np.asarray(_bins()[red, green, blue])


def _oklab(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    encoded = rgb / np.float32(255)
    light = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    return np.asarray(np.cbrt(light @ TO_CONES.T) @ TO_OKLAB.T)


def _polar(rgb: NDArray[np.uint8]) -> tuple[NDArray[np.float32], ...]:
    """Oklab's lightness and chroma, and the hue in turns."""
    lightness, a, b = np.moveaxis(_oklab(rgb), -1, 0)
    return lightness, np.hypot(a, b), np.arctan2(b, a) / (2 * np.pi) % 1


@functools.cache
def _cube() -> NDArray[np.uint8]:
    """Every colour of 5 bits a channel: (32, 32, 32, 3)."""
    return np.asarray(np.moveaxis(np.indices((32, 32, 32)), 0, -1) * 8 + 4, np.uint8)


@functools.cache
def _bins() -> NDArray[np.uint8]:
    """The bin of each colour in `_cube`. Grays come first, and then each hue, so that alike colours sort together."""
    lightness, chroma, hue = _polar(_cube())
    strength = np.digitize(chroma, CHROMAS)
    tint = np.where(strength, (hue * HUES).astype(int) % HUES * len(CHROMAS) + strength, 0)
    return np.asarray(tint * (len(LIGHTNESSES) + 1) + np.digitize(lightness, LIGHTNESSES), np.uint8)


@functools.cache
def _centres() -> NDArray[np.uint8]:
    """The mean colour in each bin: (256, 3)."""
    sums = np.stack([np.bincount(_bins().ravel(), channel, 256) for channel in _cube().reshape(-1, 3).T], 1)
    return np.asarray(sums / np.bincount(_bins().ravel(), minlength=256).clip(1)[:, None], np.uint8)
