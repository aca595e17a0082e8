"""Finds where one picture lies in another, after a crop, a quarter turn or a flip."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageFilter

TEMPLATE_AREA = 600  # the part is reduced to about this many pixels for the search
ZOOMS = [1.05**step for step in range(17)]  # these find crops down to 46% of each side
MARGIN = 1  # pixels by which the part may stick out of the whole
TURNS = (None, *Image.Transpose)  # the eight orientations, flips included


class Framing(NamedTuple):
    """Says where the part, after `turn`, lies in the whole."""

    correlation: float
    box: tuple[float, float, float, float]  # in shares of the whole
    turn: Image.Transpose | None


class Pyramid:
    """Holds a small high-pass copy of a picture at each zoom."""

    def __init__(self, image: Image.Image) -> None:
        self._gray = image.convert("L")
        self._gray.thumbnail((128, 128))

    @functools.cached_property
    def levels(self) -> list[NDArray[np.float32]]:
        return [np.pad(_high_pass(self._gray, zoom), MARGIN) for zoom in ZOOMS]

    @functools.cached_property
    def templates(self) -> list[NDArray[np.float32]]:
        """The smallest level in each of `TURNS`, with unit norm."""
        detail = _high_pass(self._gray, 1)
        unit = Image.fromarray(detail / (np.linalg.norm(detail) + 1e-6))
        return [np.asarray(turned(unit, turn)) for turn in TURNS]


def turned(image: Image.Image, turn: Image.Transpose | None) -> Image.Image:
    return image if turn is None else image.transpose(turn)


def locate(part: Pyramid, whole: Pyramid) -> Framing:
    """Find the framing at which two pictures correlate best, even if that best is poor."""
    return max(_framings(part, whole), key=lambda each: each.correlation, default=Framing(0, (0, 0, 1, 1), None))


def _framings(part: Pyramid, whole: Pyramid) -> Iterator[Framing]:
    """Yield the best framing at each zoom, once with the part in landscape and once in portrait."""
    for height, width in sorted({each.shape for each in part.templates}):
        turns = [n for n, each in enumerate(part.templates) if each.shape == (height, width)]
        templates = np.stack([part.templates[n].ravel() for n in turns], 1)
        for level in whole.levels:
            if height > level.shape[0] or width > level.shape[1]:
                continue
            windows = sliding_window_view(level, (height, width))
            rows = windows.reshape(-1, height * width)
            correlations = rows @ templates / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-6)
            top, left, turn = np.unravel_index(correlations.argmax(), (*windows.shape[:2], len(turns)))
            corners = np.array([left, top, left + width, top + height]) - MARGIN
            level_height, level_width = level.shape
            size = np.array([level_width, level_height, level_width, level_height]) - 2 * MARGIN
            yield Framing(float(correlations.max()), tuple((corners / size).clip(0, 1).tolist()), TURNS[turns[turn]])


def _high_pass(gray: Image.Image, zoom: float) -> NDArray[np.float32]:
    """Compute each pixel's difference from those around it. A square root compresses the strongest edges."""
    scale = zoom * math.sqrt(TEMPLATE_AREA / (gray.width * gray.height))
    small = gray.resize([max(2, round(side * scale)) for side in gray.size], Image.Resampling.BILINEAR)
    detail = np.asarray(small, np.float32) - np.asarray(small.filter(ImageFilter.GaussianBlur(1.5)))
    return np.asarray(detail / np.sqrt(np.abs(detail) + 2))
