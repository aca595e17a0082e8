"""Finds a picture's best window, from tables of its maps' running sums.

A window has 8×8 cells: its own 6×6, and a ring for what it leaves out. One column of those is two vectors of 16 lanes,
the first with 8 rows of the subject and 8 of the sky, and the second with the ground and the detail.
"""

import math
from typing import NamedTuple

import numpy as np

from sceneseek.runtime.simd.compiling import Array, inline, kernel
from sceneseek.runtime.simd.lanes import WIDTH, add_lanes, load, load_transposed, splat, stack, store

MAPS, SIDE, LEVELS = 4, 16, 15  # the number of packed maps, their cells a side, and the value of a full cell
# The grid lines around and between a map's cells, and a spare line that is read with a weight of 0.
LINES = SIDE + 2
GRID, RINGED = 6, 8  # cells a side, without and with the ring
COLUMN = MAPS * RINGED  # the number of floats in one column of a ringed window
TABLES = 6  # the number of tables that `search.crops.windows` makes of a brief; the next line names them
WEIGHTS, TARGETS, PAINTED, INSIDE, LOSSES, HALVES = range(TABLES)

MOST_PLACES = 16  # the most places that a window is tried at, along one side
NEGLIGIBLE = 0.002  # a share of the picture that is added to a map's total, so that losing a mere trace costs little
OFF_CENTRE = 0.002  # the cost that settles ties, for a window as far from the centre as the picture is wide

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


class Parameters(NamedTuple):
    """The scalars of a brief."""

    painted: np.float32  # the number of cells that are painted as subject
    zoom: np.float32  # the last four fields are the brief's `Costs`
    lost_subject: np.float32
    lost_detail: np.float32
    relative: np.float32


class Effort(NamedTuple):
    """How many windows are tried."""

    sizes: int  # the number of sizes in the first pass, from the largest to the smallest
    stride: float  # the longest step in the first pass, as a share of the window's side
    refinements: int  # the number of further passes around the best window, each with steps half as long


@kernel
def best_windows(tables: Array, parameters: Parameters, effort: Effort, maps: Array, limits: Array, out: Array) -> None:
    """Search each picture's windows: first on a coarse grid, and then in ever smaller steps around the best.

    A row of `limits` has the largest window's width and height, and the least size. A row of `out` gets the best
    window's distance, size, place across and place down.
    """
    sums = np.zeros((MAPS, LINES, SIDE), np.float32)
    bands, offsets = np.empty((COLUMN, SIDE), np.float32), np.arange(COLUMN).reshape(2, WIDTH) * SIDE
    scratch = sums, bands, offsets[0], offsets[1]
    for row in range(len(maps)):
        _running_sums(maps, row, sums)
        width, height, smallest = limits[row, 0], limits[row, 1], limits[row, 2]
        best = (np.float32(np.inf), ONE, HALF, HALF)
        size_step = (ONE - smallest) / np.float32(effort.sizes - 1)
        for n in range(effort.sizes if size_step > 0 else 1):
            size = ONE - np.float32(n) * size_step
            # Skip a size whose zoom penalty alone reaches the best distance so far.
            if parameters.relative or parameters.zoom * (ONE - size) < best[0]:
                xs, ys = _all_places(size * width, effort.stride), _all_places(size * height, effort.stride)
                best = _sweep(tables, parameters, scratch, width, height, size, xs, ys, best)
        for n in range(effort.refinements):
            shrink = HALF ** np.float32(n + 1)
            _, middle, across, down = best
            for change in range(-1, 2):
                size = middle + np.float32(change) * shrink * size_step
                if change == 0 or smallest <= size <= ONE:
                    xs = _places_around(across, middle * width, size * width, shrink * np.float32(effort.stride))
                    ys = _places_around(down, middle * height, size * height, shrink * np.float32(effort.stride))
                    best = _sweep(tables, parameters, scratch, width, height, size, xs, ys, best)
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = best


Places = tuple[np.float32, np.float32, int]  # the first place along one side, the step, and the number of places
Best = tuple[np.float32, np.float32, np.float32, np.float32]  # a distance, and a window's size and two places


@inline
def _all_places(extent: np.float32, stride: float) -> Places:
    """Spread a window's places from one edge of the picture to the other."""
    steps = min(math.ceil((1 - extent) / (stride * extent) - 1e-4), MOST_PLACES - 1)
    if steps < 1:
        return HALF, ZERO, 1
    return ZERO, ONE / np.float32(steps), steps + 1


@inline
def _places_around(place: np.float32, extent: np.float32, new_extent: np.float32, stride: np.float32) -> Places:
    """Give the place at which a resized window keeps its centre, and one step to either side."""
    room = ONE - new_extent
    if room < 1e-4:
        return HALF, ZERO, 1
    centred = (place * (ONE - extent) + HALF * (extent - new_extent)) / room
    step = min(stride * new_extent / room, HALF)
    return min(max(centred, step), ONE - step) - step, step, 3


@inline
def _running_sums(maps: Array, row: int, sums: Array) -> None:
    """Make `sums[map, y, x]` the share of the picture that a map covers above line y, up to and with column x."""
    unit = np.float32(1 / (LEVELS * SIDE * SIDE))
    for half in range(2):
        for y in range(SIDE):
            low, high = 0, 0
            for x in range(SIDE):
                packed = maps[row, (half * SIDE + y) * SIDE + x]
                low, high = low + (packed & 15), high + (packed >> 4)
                sums[half, y + 1, x], sums[half + 2, y + 1, x] = low, high
    for map in range(MAPS):
        above = splat(ZERO)
        for y in range(1, SIDE + 1):
            at = (map * LINES + y) * SIDE
            above += load(sums, at) * unit
            store(sums, at, above)


@kernel
def _sweep(
    tables: Array,
    parameters: Parameters,
    scratch: tuple[Array, ...],
    width: np.float32,
    height: np.float32,
    size: np.float32,
    xs: Places,
    ys: Places,
    best: Best,
) -> Best:
    """Try windows of one size at each pair of places. Returns the best window, which may still be `best`."""
    sums, bands, first_offsets, second_offsets = scratch
    width, height = size * width, size * height
    first, second = stack(LINES), stack(LINES)  # the two vectors of a column, summed up to each line across
    first[0], second[0], first[SIDE + 1], second[SIDE + 1] = splat(ZERO), splat(ZERO), splat(ZERO), splat(ZERO)
    totals = sums[0, SIDE, SIDE - 1] + np.float32(NEGLIGIBLE), sums[3, SIDE, SIDE - 1] + np.float32(NEGLIGIBLE)
    for j in range(ys[2]):
        down = min(ys[0] + np.float32(j) * ys[1], ONE)
        _cut_bands(sums, down * (ONE - height), height, bands)
        load_transposed(bands, first_offsets, 0, first, 1)
        load_transposed(bands, second_offsets, 0, second, 1)
        for i in range(xs[2]):
            across = min(xs[0] + np.float32(i) * xs[1], ONE)
            length, cost = _score(tables, parameters, first, second, across * (ONE - width), width, height, totals)
            cost += parameters.zoom * (ONE - size)
            if parameters.relative:
                cost *= length
            off_centre = abs(across - HALF) * (ONE - width) + abs(down - HALF) * (ONE - height)
            distance = length + cost + np.float32(OFF_CENTRE) * off_centre
            if distance < best[0]:
                best = distance, size, across, down
    return best


@inline
def _line(n: int, start: np.float32, extent: np.float32) -> tuple[np.intp, np.float32]:
    """Find where the nth row or column of a ringed window ends, as whole cells of a map and a fraction of a cell."""
    end = np.float32(SIDE) * (start + extent * np.float32(n / GRID)) if n <= GRID else np.float32(SIDE)
    whole = np.int32(end)
    return np.intp(whole), end - np.float32(whole)


@inline
def _cut_bands(sums: Array, top: np.float32, height: np.float32, bands: Array) -> None:
    """Sum each map over each row of a ringed window, up to each column of the map."""
    before = stack(MAPS)
    for map in range(MAPS):
        before[map] = splat(ZERO)
    for n in range(RINGED):
        y, part = _line(n, top, height)
        for map in range(MAPS):
            at = (map * LINES + y) * SIDE
            above = load(sums, at) * (ONE - part) + load(sums, at + SIDE) * part
            store(bands, (map * RINGED + n) * SIDE, above - before[map])
            before[map] = above


@inline
def _score(
    tables: Array,
    parameters: Parameters,
    first: Array,
    second: Array,
    left: np.float32,
    width: np.float32,
    height: np.float32,
    totals: tuple[np.float32, np.float32],
) -> tuple[np.float32, np.float32]:
    """Give the norm of one window's shortfalls, and the cost of the subject and detail that it leaves out.

    `totals` are the whole picture's subject and detail. Names in _1 and _2 are for a column's two vectors.
    """
    subject, detail = totals
    to_means = np.float32(GRID * GRID) / (width * height)
    before_1 = before_2 = squares_1 = squares_2 = lost_1 = lost_2 = overlap = inside = splat(ZERO)
    for n in range(RINGED):
        x, part = _line(n, left, width)
        up_to_1 = first[x] * (ONE - part) + first[x + 1] * part
        up_to_2 = second[x] * (ONE - part) + second[x + 1] * part
        amounts_1, amounts_2, before_1, before_2 = up_to_1 - before_1, up_to_2 - before_2, up_to_1, up_to_2
        lost_1 += amounts_1 * _table(tables, LOSSES, n, 0)
        lost_2 += amounts_2 * _table(tables, LOSSES, n, 1)
        if 0 < n <= GRID:
            means_1, means_2 = amounts_1 * to_means, amounts_2 * to_means
            gaps_1, gaps_2 = means_1 - _table(tables, TARGETS, n, 0), means_2 - _table(tables, TARGETS, n, 1)
            squares_1 += gaps_1 * gaps_1 * _table(tables, WEIGHTS, n, 0)
            squares_2 += gaps_2 * gaps_2 * _table(tables, WEIGHTS, n, 1)
            overlap += means_1 * _table(tables, PAINTED, n, 0)
            inside += means_1 * _table(tables, INSIDE, n, 0)
    low, high = _table(tables, HALVES, 0, 0), _table(tables, HALVES, 0, 1)  # masks for the first 8 lanes and the last 8
    lost_subject = min(add_lanes(lost_1) / subject, ONE)
    subject_error, sky_error = add_lanes(squares_1 * low), add_lanes(squares_1 * high)
    ground_error, detail_error = add_lanes(squares_2 * low), add_lanes(squares_2 * high)
    if parameters.painted:
        intersection = add_lanes(overlap)
        match = intersection / (add_lanes(inside) + parameters.painted - intersection)
        subject_error += (ONE - match * (ONE - lost_subject)) ** 2
    length = np.sqrt(subject_error**2 + sky_error**2 + ground_error**2 + detail_error**2)
    lost_detail = add_lanes(lost_2) / detail
    return np.float32(length), np.float32(parameters.lost_subject * lost_subject + parameters.lost_detail * lost_detail)


@inline
def _table(tables: Array, table: int, column: int, vector: int) -> Array:
    return load(tables, (table * RINGED + column) * COLUMN + vector * WIDTH)
