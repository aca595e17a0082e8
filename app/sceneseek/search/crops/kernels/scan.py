"""The scan of every row for `search.crops.estimates`. Each lane is one coarse window."""

from typing import NamedTuple

import numpy as np

from sceneseek.runtime.simd.compiling import Array, inline, kernel
from sceneseek.runtime.simd.lanes import WIDTH, least_lane, load, maximum, minimum, splat, sqrt, stack

CELLS = 36
VECTORS = 2
WINDOWS = VECTORS * WIDTH
# Pictures are put in this many classes, in steps of the log of their aspect over the frame's.
SHAPES, SHAPE_STEP = 41, 0.1
SIZE, ACROSS, DOWN = range(3)  # the three coordinates of a window
OWN, LEAST, MOST = range(3)  # a coordinate's value, and the ends of the range that it stands for
NEGLIGIBLE = np.float32(0.002)  # a subject that covers less than this share of the picture counts as none
SUBJECT = 0  # the index of the subject's map
FORBIDDEN = np.float32(100)  # multiplies the share by which a window is under the least size

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


class Parameters(NamedTuple):
    """The scalars of a brief and its frame."""

    aspect: np.float32
    least_width: np.float32
    area: np.float32  # the five fields from here are the painted subject's outline; the area is 0 if none is painted
    x: np.float32
    y: np.float32
    width: np.float32
    height: np.float32
    zoom: np.float32  # the four fields from here are the brief's `Costs`
    lost_subject: np.float32
    lost_detail: np.float32
    relative: np.float32
    above: np.float32  # how many times a part of the subject that is above a window counts as lost


@kernel
def estimate(
    tables: tuple[Array, ...],
    parameters: Parameters,
    columns: tuple[Array, ...],
    rows: Array,
    bound: np.float32,
    out: Array,
) -> None:
    """Estimate some rows' distances, adding one map at a time.

    A row's estimate only grows, so work on the row stops once it is past `bound`. `tables` and `columns` are laid out
    by `search.crops.estimates.Estimator`.
    """
    maps, factors, constants, ranges = tables
    cells, subjects, sizes = columns
    # For each window: the subject's shortfall, the sum of the other maps' squared shortfalls, and the costs.
    of_subject, squares, costs = stack(VECTORS), stack(VECTORS), stack(VECTORS)
    for n in range(len(rows)):
        row = np.uintp(rows[n])
        wider = sizes[row, 0] / (sizes[row, 1] * parameters.aspect)
        width, height = min(ONE, ONE / wider), min(ONE, wider)
        out[n] = _by_size_alone(parameters, subjects[row, 0], width * height)
        if out[n] > bound:
            continue
        shape = min(max(int(np.log(wider) / SHAPE_STEP + SHAPES / 2), 0), SHAPES - 1)
        smallest = min(ONE, parameters.least_width / (width * sizes[row, 0]))
        for vector in range(VECTORS):
            at = vector * WIDTH + (9 * WINDOWS if shape >= SHAPES // 2 else 0)  # wide pictures' ranges come second
            of_subject[vector], costs[vector] = _framed(ranges, at, parameters, subjects, row, width, height, smallest)
            squares[vector] = splat(ZERO)
        out[n] = _least(parameters, of_subject, squares, costs)
        for k in range(len(maps)):
            if out[n] > bound:
                break
            first = second = splat(constants[k])
            if maps[k] != SUBJECT or subjects[row, 0] >= NEGLIGIBLE:
                at = (shape * len(maps) + k) * CELLS * 2 * WINDOWS
                for cell in range(CELLS):
                    value = np.float32(cells[row, np.uintp(maps[k] * CELLS + cell)])
                    first += (load(factors, at) * value + load(factors, at + WINDOWS)) * value
                    second += (load(factors, at + WIDTH) * value + load(factors, at + WINDOWS + WIDTH)) * value
                    at += 2 * WINDOWS
            if maps[k] == SUBJECT:
                of_subject[0] += first
                of_subject[1] += second
            else:
                squares[0] += first * first
                squares[1] += second * second
            out[n] = _least(parameters, of_subject, squares, costs)


@inline
def _by_size_alone(parameters: Parameters, area: np.float32, largest: np.float32) -> np.float32:
    """Give a lower bound on the distance, from how much too large or too small the subject is for the painted one."""
    if not parameters.area:
        return ZERO
    painted = parameters.area * largest
    match = min(np.float32(4) * area / painted, painted / (area + np.float32(1e-9)), ONE)  # half as wide is a quarter
    return (ONE - match) * (ONE - match)


@inline
def _least(parameters: Parameters, of_subject: Array, squares: Array, costs: Array) -> Array:
    """Give the least distance among all coarse windows, by the shortfalls that are known so far."""
    first = sqrt(of_subject[0] * of_subject[0] + squares[0])
    second = sqrt(of_subject[1] * of_subject[1] + squares[1])
    if parameters.relative:
        return least_lane(minimum(first + first * costs[0], second + second * costs[1]))
    return least_lane(minimum(first + costs[0], second + costs[1]))


@inline
def _framed(
    ranges: Array,
    at: int,
    parameters: Parameters,
    subjects: Array,
    row: np.uintp,
    width: np.float32,
    height: np.float32,
    smallest: np.float32,
) -> tuple[Array, Array]:
    """Move and resize each window within its range, to suit the subject.

    Returns each window's shortfall from the painted subject, and each window's costs.
    """
    area, x, y, wide, high = subjects[row, 0], subjects[row, 1], subjects[row, 2], subjects[row, 3], subjects[row, 4]
    size = _range(ranges, at, SIZE, OWN)
    wanted_x, wanted_y = HALF, HALF
    if parameters.area:
        size = _within(splat(np.sqrt(area / (parameters.area * width * height))), ranges, at, SIZE)
        wanted_x, wanted_y = parameters.x, parameters.y
    too_small = maximum(smallest - _range(ranges, at, SIZE, MOST), ZERO) * FORBIDDEN
    size = maximum(size, smallest)
    widths, heights = size * width, size * height
    costs = too_small + parameters.zoom * (ONE - size) + parameters.lost_detail * (ONE - widths * heights)
    if area < NEGLIGIBLE:
        return splat(ONE if parameters.area else ZERO), costs

    left = _start(x - wanted_x * widths, widths, ranges, at, ACROSS)
    top = _start(y - wanted_y * heights, heights, ranges, at, DOWN)

    kept_across = _shared(x, wide, left + HALF * widths, widths) / wide
    kept_down = _shared(y, high, top + HALF * heights, heights) / high
    above = minimum(maximum(top - (y - HALF * high), ZERO) / high, ONE)
    lost = ONE - kept_across * kept_down + (parameters.above - ONE) * above
    lost = minimum(lost * (area / (area + NEGLIGIBLE)), ONE)
    costs += parameters.lost_subject * lost
    if not parameters.area:
        return splat(ZERO), costs

    across = _shared(x, wide, left + parameters.x * widths, parameters.width * widths)
    down = _shared(y, high, top + parameters.y * heights, parameters.height * heights)
    overlap = across * down * min(area / (wide * high), parameters.area / (parameters.width * parameters.height))
    match = overlap / (area * kept_across * kept_down + parameters.area * widths * heights - overlap)
    gap = ONE - match * (ONE - lost)
    return gap * gap, costs


@inline
def _range(ranges: Array, at: int, measure: int, end: int) -> Array:
    return load(ranges, at + (3 * measure + end) * WINDOWS)


@inline
def _within(wanted: Array, ranges: Array, at: int, measure: int) -> Array:
    return minimum(maximum(wanted, _range(ranges, at, measure, LEAST)), _range(ranges, at, measure, MOST))


@inline
def _start(wanted: Array, extents: Array, ranges: Array, at: int, side: int) -> Array:
    """Where windows start along one side: as near to `wanted` as their ranges allow."""
    room = ONE - extents
    return minimum(maximum(wanted, _range(ranges, at, side, LEAST) * room), _range(ranges, at, side, MOST) * room)


@inline
def _shared(centre: np.float32, extent: np.float32, centres: Array, extents: Array) -> Array:
    """Give the length of the overlap of one span with each of several spans."""
    end = minimum(centre + HALF * extent, centres + HALF * extents)
    return maximum(end - maximum(centre - HALF * extent, centres - HALF * extents), ZERO)
