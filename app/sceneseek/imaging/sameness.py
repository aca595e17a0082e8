"""Tells whether two thumbnails show the same picture, which is a far stricter matter than being composed alike.

The two are brought to one size, position and grade. A copy then agrees with its original in every small window of
detail, while another product on the same backdrop, or another line of text, disagrees in at least one.
"""

import functools
import io
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sceneseek.imaging.borders import picture_area
from sceneseek.imaging.registration import aligned, in_one_grade

Map = NDArray[np.float32]

SIDE = 256  # pictures are compared with at most this many pixels on the longer side
COARSE_SIDE = 64  # that limit in a first, cheap comparison
LOOSE_SIDE = 128  # that limit for the frames of a burst, in which parts may have moved
SHAPE_TOLERANCE = 0.04  # the most that two aspect ratios may differ by, relatively
STEP = 4  # the stride of the windows, in pixels; a window is twice as wide
DETAILED = 25  # the energy of slopes above which a window has detail, in squared gray levels
LEAST_SHARE, MOST_SHARE = 0.07, 0.45  # the share of a window's energy that may differ, in clean and in noisy copies
OVERALL_SHARE = 0.15  # the share of the whole picture's energy that may differ
TINT = 32  # the largest change of colour, in levels of Cb and Cr, that a grade need not explain
BURST_SHARE = 0.55  # the share of the detailed windows that must agree between two frames of a burst


class Agreement(NamedTuple):
    worst: float  # the largest disagreement, as a multiple of what a copy may show
    share: float  # the share of the detailed windows that agree


@functools.lru_cache(64)  # files that differ only in their metadata have equal thumbnails
def mismatch(first: bytes, second: bytes) -> float:
    """Measure how far two thumbnails are from showing one picture: below 1 for copies, and infinite if one is lost."""
    if not (first and second):
        return math.inf
    if first == second:
        return 0
    small = open_thumbnail(first, COARSE_SIDE), open_thumbnail(second, COARSE_SIDE)
    coarse = next(_agreements(*small, COARSE_SIDE), None)
    if coarse and coarse.worst > 4 and coarse.share > 0.8:
        return coarse.worst  # the same backdrop, with plainly something else in front of it
    least = math.inf
    for a, b in _whole_and_trimmed(open_thumbnail(first, SIDE), open_thumbnail(second, SIDE)):
        for agreement in _agreements(a, b, SIDE):
            least = min(least, agreement.worst)
            if least < 1:
                return least
    return least


def mostly_agree(first: bytes, second: bytes, share: float) -> bool:
    """Whether at least `share` of the detail is the same, as between the frames of a burst."""
    if not (first and second):
        return False
    a, b = (open_thumbnail(thumbnail, LOOSE_SIDE) for thumbnail in (first, second))
    return any(each.share >= share or each.worst < 1 for each in _agreements(a, b, LOOSE_SIDE, tolerance=0.25))


def _whole_and_trimmed(*whole: Image.Image) -> Iterator[Sequence[Image.Image]]:
    """Yield the pictures as they are, and then without their borders, if any has some."""
    yield whole
    inside = [image.crop(picture_area(np.asarray(image.convert("L")))) for image in whole]
    if [image.size for image in inside] != [image.size for image in whole]:
        yield inside


def open_thumbnail(thumbnail: bytes, side: int) -> Image.Image:
    """Decode a thumbnail to RGB, no larger than a longer side of `side` needs."""
    image = Image.open(io.BytesIO(thumbnail), formats=["JPEG"])
    image.draft(None, (image.width * side // max(image.size) or 1, image.height * side // max(image.size) or 1))
    return image.convert("RGB")


def _agreements(a: Image.Image, b: Image.Image, side: int, tolerance: float = SHAPE_TOLERANCE) -> Iterator[Agreement]:
    """Compare two pictures as they are, and then with one aligned to the other, as after a crop or camera shake.

    Yields nothing if their aspect ratios differ by more than `tolerance`.
    """
    if abs(math.log(a.width * b.height / (a.height * b.width))) <= tolerance:
        scale = min(side, max(a.size), max(b.size)) / max(a.size)
        size = max(8 * STEP, round(a.width * scale)), max(8 * STEP, round(a.height * scale))
        a = a.resize(size, Image.Resampling.BILINEAR)
        b = b.resize(size, Image.Resampling.BILINEAR)
        yield _agreement(a, b)
        moved = aligned(a, b)
        if moved:
            yield _agreement(*moved)


def _agreement(a: Image.Image, b: Image.Image) -> Agreement:
    """Compare two pictures of one size, window by window."""
    colours = [np.asarray(image.reduce(2 * STEP).convert("YCbCr"), np.float32).reshape(-1, 3) for image in (a, b)]
    regraded = float(np.abs(colours[0] - colours[1]).sum(1).mean())  # in levels
    grays = in_one_grade(a, b) if regraded > 3 else (a.convert("L"), b.convert("L"))
    errors, energies = slope_errors(*grays)
    shares = (errors / (energies + 1e-3))[energies > DETAILED / 2]
    overall = (errors.sum(1) / (energies + DETAILED).sum(1)).max()
    # Compression disturbs all detail about equally, so the cleaner the rest is, the less one window may differ.
    # A new grade can also make or remove a faint edge between two colours.
    errors, energies = errors.sum(0), energies.sum(0)
    share = min(MOST_SHARE, LEAST_SHARE + 4 * _quantile(shares, 0.75))
    allowed = share * energies + 3 * _quantile(errors, 0.5) + 10 + min(regraded, 20) ** 2 / 5
    worst = max((errors / allowed).max(), overall / OVERALL_SHARE, _colour_error(*colours) / TINT)
    return Agreement(float(worst), int(np.count_nonzero(shares < OVERALL_SHARE)) / max(len(shares), 1))


def slope_errors(a: Image.Image, b: Image.Image) -> tuple[Map, Map]:
    """Measure how much the slopes of two gray pictures differ, and how much energy they have: (2, windows) twice.

    Slopes across and down are kept apart, since all pages of text agree in their lines and differ only along them.
    """
    tones = np.stack([np.asarray(a), np.asarray(b)]).astype(np.int16)
    rows = tones[:, :-2] + 2 * tones[:, 1:-1] + tones[:, 2:]
    smooth = rows[:, :, :-2] + 2 * rows[:, :, 1:-1] + rows[:, :, 2:]
    slopes = smooth[:, 1:-1, 2:] - smooth[:, 1:-1, :-2], smooth[:, 2:, 1:-1] - smooth[:, :-2, 1:-1]
    x, y = np.stack(slopes, 1) * np.float32(1 / 16)
    xx, yy, xy = (np.stack([_windows(each) for each in product]) for product in (x * x, y * y, x * y))
    gain = (xy / (xx + 1e-3)).clip(0.5, 2)  # resampling, sharpening and local contrast all scale detail
    return 2 * (yy - 2 * gain * xy + gain**2 * xx) / (1 + gain**2), xx + yy


def _windows(values: Map) -> Map:
    """The means of overlapping windows, in one row."""
    means = np.asarray(Image.fromarray(values).reduce(STEP))
    means = means[1:] + means[:-1]
    return np.asarray((means[:, 1:] + means[:, :-1]) / 4).ravel()


def _colour_error(a: Map, b: Map) -> float:
    """Find the largest change of colour that saturation and white balance do not explain: (N, 3) twice, in YCbCr."""
    tints = [each[:, 1:] - each[:, 1:].mean(0) for each in (a, b)]
    duller, richer = sorted(tints, key=lambda tint: np.vdot(tint, tint))
    saturation = max(0, np.vdot(duller, richer) / (np.vdot(richer, richer) + 1e-3))
    return float(np.hypot(*(duller - saturation * richer).T).max())


def _quantile(values: Map, share: float) -> float:
    return float(np.sort(values)[int(share * len(values))]) if len(values) else 0
