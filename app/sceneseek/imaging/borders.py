"""Finds letterbox bars and plain scan borders, which would otherwise dominate the layout.

A border is flat, has one colour on opposite sides, and ends in a straight, sharp edge.
So a night sky is kept, since it has no match along the bottom. So is a studio backdrop, since its subject has no
straight outline.
"""

import numpy as np
from numpy.typing import NDArray

Gray = NDArray[np.int16]

TOLERANCE = 10  # a flat line may vary by this many gray levels, for paper grain and compression
BLUR = 2  # the number of pixels that resampling smears an edge over
WIDEST_BAR = 0.38  # as a share of the frame; upright video in a wide frame has bars of 0.34
WIDEST_MARGIN = 0.22  # the same limit for a margin that goes all round


def picture_area(pixels: NDArray[np.uint8]) -> tuple[int, int, int, int]:
    """Find the left, top, right and bottom of what lies inside the borders of a gray picture."""
    height, width = pixels.shape
    gray = pixels.astype(np.int16)
    top, bottom = _flat_ends(gray)
    left, right = _flat_ends(gray.T)
    if top and left:  # a margin all round, of which three sides must end in a sharp edge
        rows = gray[:, left : width - right]
        columns = gray[top : height - bottom].T
        sides = (rows, top), (rows[::-1], bottom), (columns, left), (columns[::-1], right)
        is_narrow = all(run <= WIDEST_MARGIN * len(lines) for lines, run in sides)
        if is_narrow and sum(_is_edge(lines, run) for lines, run in sides) >= 3:
            return left + 1, top + 1, width - right - 1, height - bottom - 1
        return 0, 0, width, height
    top, bottom = _bars(gray, top, bottom)
    left, right = _bars(gray.T, left, right)
    return left, top, width - right, height - bottom


def _flat_ends(lines: Gray) -> tuple[int, int]:
    """Count the lines at each end that have the colour of the first. Both are 0 unless both ends have some."""

    def flat(some: Gray) -> NDArray[np.bool_]:
        return np.asarray(np.count_nonzero(np.abs(some - colour) > TOLERANCE, axis=1) <= some.shape[1] // 50)

    if len(lines) < 32:
        return 0, 0
    colour = np.sort(lines[0])[lines.shape[1] // 2]
    if not flat(lines[[0, -1]]).all():
        return 0, 0
    plain = flat(lines)
    return int(plain.argmin()), int(plain[::-1].argmin())


def _bars(lines: Gray, first: int, last: int) -> tuple[int, int]:
    """Measure a pair of bars, from the numbers of flat lines at the two ends. Returns (0, 0) if they are no bars.

    A bar that merges with a dark or pale part of the picture is taken to be as wide as the other bar.
    """
    ends = (lines, first), (lines[::-1], last)
    widths = [run for side, run in ends if run <= WIDEST_BAR * len(lines) and _is_edge(side, run)]
    if len(widths) == 2:
        return first + 1, last + 1
    if widths and widths[0] <= min(first, last) + BLUR:
        return widths[0] + 1, widths[0] + 1
    return 0, 0


def _is_edge(lines: Gray, run: int) -> bool:
    """Whether the tone changes sharply after `run` lines, along most of their length."""
    if not 0 < run < len(lines) - BLUR:
        return False
    step = np.abs(lines[run + BLUR] - lines[max(run - BLUR, 0)])
    return bool(np.mean(step > TOLERANCE) > 0.6)
