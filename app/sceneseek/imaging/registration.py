"""Brings two versions of a picture, in RGB and of one size, to the same grade and the same position."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SAMPLE = 4  # one pixel in this many each way is used to fit a grade
ALIGNMENT_SIDES = (16, 16, 24, 32, 48, 96)  # the side, in pixels, at which each Gauss-Newton step is taken
LEAST_MOVE, MOST_MOVE = 0.001, 0.15  # in shares of the frame
CORNER = np.array([0.5, 0.5, 1])  # (x, y, 1) at a corner of the frame, where an affine move is largest


def in_one_grade(a: Image.Image, b: Image.Image) -> tuple[Image.Image, Image.Image]:
    """Give one picture the other's tones, and return both in gray.

    Clipped tones cannot be restored, so both directions are tried. The mapping is one curve on gray or a curve on each
    channel, whichever fits better.
    """
    fits = []
    for pair in ((a, b), (a.convert("L"), b.convert("L"))):
        samples = [image.resize((a.width // SAMPLE, a.height // SAMPLE), Image.Resampling.NEAREST) for image in pair]
        counts = [np.array(sample.histogram()).reshape(-1, 256) for sample in samples]
        for source, target in ((0, 1), (1, 0)):
            curves = np.concatenate(list(map(_matching_curve, counts[source], counts[target]))).tolist()
            error = np.square(_gray(samples[source].point(curves)) - _gray(samples[target])).mean()
            fits.append((error, pair[source], curves, pair[target]))
    _, changed, curves, kept = min(fits, key=lambda fit: fit[0])
    return changed.point(curves).convert("L"), kept.convert("L")


def _matching_curve(old: NDArray[np.int64], new: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Find the rising curve that turns one histogram into another. Beyond the tones that occur, its slope is 1."""
    present = np.flatnonzero(old)
    means = np.add.reduceat(np.repeat(np.arange(256), new), old.cumsum()[present] - old[present]) / old[present]
    levels = np.arange(256)
    shifts = np.interp(levels, present, means - present)
    return np.asarray((levels + shifts).round().clip(0, 255), np.uint8)


def aligned(a: Image.Image, b: Image.Image) -> tuple[Image.Image, Image.Image] | None:
    """Move `a` onto `b` by Lucas and Kanade's method, and keep what both show. None if no small affine move helps."""
    grays = [a.convert("L"), b.convert("L")]
    move = np.zeros((2, 3))  # takes (x, y, 1) to a shift, both in shares of the frame from its centre
    for side in ALIGNMENT_SIDES:
        source, target = (gray.resize((side, side), Image.Resampling.BILINEAR) for gray in grays)
        # The width of the rim to leave out, since a move brings empty pixels into it.
        edge = int(side * min(MOST_MOVE, (np.abs(move) @ CORNER).max())) + 1
        inner = slice(edge, -edge)
        moved, fixed = (_standardised(_gray(image)[inner, inner]) for image in (_moved(source, move), target))
        along = ((np.arange(side) + 0.5) / side - 0.5)[inner]
        places = np.stack(np.broadcast_arrays(along, along[:, None], 1))
        down, across = np.gradient((moved + fixed) / 2, 1 / side)
        slopes = np.array([across, down])
        jacobian = (slopes[:, None] * places).reshape(6, -1)
        error = np.ravel(fixed - moved)
        # Large errors get less weight, so that things which moved on their own are ignored.
        weighted = jacobian / (1 + (error / (3 * np.abs(error).mean() + 1e-6)) ** 2)
        move += np.linalg.solve(weighted @ jacobian.T + np.eye(6), weighted @ error).reshape(2, 3)
    furthest = np.abs(move) @ CORNER
    if not LEAST_MOVE < furthest.max() < MOST_MOVE:
        return None
    left, top = (furthest * a.size + 1).astype(int).tolist()
    shared = left, top, a.width - left, a.height - top
    return _moved(a, move).crop(shared), b.crop(shared)


def _moved(image: Image.Image, move: NDArray[np.float64]) -> Image.Image:
    to_shares = np.array([[1 / image.width, 0, -0.5], [0, 1 / image.height, -0.5], [0, 0, 1]])
    matrix = np.eye(2, 3) + np.array(image.size)[:, None] * move @ to_shares
    return image.transform(image.size, Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BILINEAR)


def _gray(image: Image.Image) -> NDArray[np.float32]:
    return np.asarray(image.convert("L"), np.float32)


def _standardised(tones: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray((tones - tones.mean()) / (tones.std() + 1))
