"""Scores windows of a picture's maps against a brief, and finds each picture's best window.

The arrays have a row for each picture:

    maps     (N, 512)  its four 16×16 maps, in 4 bits a cell
    largest  (N, 2)    the width and height of its largest crop of the wanted shape, in shares of the picture
    windows  (N, 3)    a crop's size as a share of that largest crop's, and its place across and down, from 0 to 1
"""

import numpy as np
from numpy.typing import NDArray

from sceneseek.schemas.grids import CELLS, GRID, MAP_SIDE
from sceneseek.search.crops.brief import TOP_CUT_WEIGHT, Brief
from sceneseek.search.crops.frame import Floats
from sceneseek.search.crops.kernels import cpu
from sceneseek.search.outlines import unpack_maps
from sceneseek.signals.paint import DETAIL, SUBJECT

QUICK = cpu.Effort(sizes=3, stride=1 / 4, refinements=1)  # enough to tell which photos rank highest
THOROUGH = cpu.Effort(sizes=6, stride=1 / 8, refinements=3)

# A window's 6×6 grid gets a border of cells, which covers all of the picture that lies outside the window.
OUTSIDE = np.pad(np.zeros((GRID, GRID), np.float32), 1, constant_values=1)
# How much a part of the subject counts as lost, in each cell of that grid.
LOSSES = np.vstack([TOP_CUT_WEIGHT * OUTSIDE[:1], OUTSIDE[1:]])


def distances(brief: Brief, maps: NDArray[np.uint8], largest: Floats, windows: Floats) -> Floats:
    """Score one given window of each picture: -> (N,). The kernel `cpu.best_windows` computes the same for its search.

    Each map has a shortfall, the weighted squared error of the window's cells, as in `signals.paint`. The distance is
    the Euclidean norm of the four, plus the brief's costs for zooming in and for what is cut off. A painted subject's
    match is its intersection over union with the window's subject, times the share of the subject that is kept.
    """
    extents = windows[:, :1] * largest
    starts = windows[:, 1:] * (1 - extents)
    across, down = (overlaps(_lines(starts[:, axis], extents[:, axis]), MAP_SIDE) for axis in (0, 1))
    # How much of the picture each map covers within each cell of the bordered grid: (N, 4, 8, 8).
    amounts = down[:, None] @ unpack_maps(maps) @ across[:, None].swapaxes(2, 3)
    # Each map's mean in each cell of the window: (N, 4, 36).
    cells = amounts[:, :, 1:-1, 1:-1].reshape(len(maps), -1, CELLS) * (CELLS / extents.prod(1))[:, None, None]
    totals = amounts.sum((2, 3)) + cpu.NEGLIGIBLE
    lost_subject = np.minimum(1, (amounts[:, SUBJECT] * LOSSES).sum((1, 2)) / totals[:, SUBJECT])
    lost_detail = (amounts[:, DETAIL] * OUTSIDE).sum((1, 2)) / totals[:, DETAIL]

    shortfalls = (brief.weights * (cells - brief.targets) ** 2).sum(2)
    if brief.places_subject:
        subject = cells[:, SUBJECT]
        intersection = subject @ brief.subject
        match = intersection / (subject.sum(1) + brief.subject.sum() - intersection)
        shortfalls[:, SUBJECT] += (1 - match * (1 - lost_subject)) ** 2
    mismatch = np.linalg.norm(shortfalls, axis=1)
    costs = brief.costs
    cost = costs.zoom * (1 - windows[:, 0]) + costs.lost_subject * lost_subject + costs.lost_detail * lost_detail
    if costs.relative:
        cost *= mismatch
    off_centre = cpu.OFF_CENTRE * (np.abs(windows[:, 1:] - 0.5) * (1 - extents)).sum(1)
    return np.asarray(brief.scale * (mismatch + cost + off_centre))


def best(
    brief: Brief, maps: NDArray[np.uint8], largest: Floats, smallest: Floats, quick: bool = False
) -> tuple[Floats, Floats]:
    """Find each picture's best window: the distances, (N,), and the windows. `smallest` has each least size, (N,)."""
    found = np.empty((len(maps), 4), np.float32)
    parameters = cpu.Parameters(*np.array([brief.subject.sum(), *brief.costs], np.float32))
    limits = np.column_stack([largest, smallest]).astype(np.float32)
    cpu.best_windows(_tables(brief), parameters, QUICK if quick else THOROUGH, maps, limits, found)
    windows = found[:, 1:].astype(np.float64)
    windows[:, 0] = windows[:, 0].clip(smallest, 1)
    return brief.scale * found[:, 0], windows


def overlaps(lines: Floats, side: int) -> Floats:
    """Measure how much of each span between `lines` is in each of `side` equal cells: (..., L) -> (..., L-1, side)."""
    edges = np.arange(side + 1) / side
    return np.diff(lines[..., None].clip(edges[:-1], edges[1:]), axis=-2)


def _lines(starts: Floats, extents: Floats) -> Floats:
    """Give the lines of windows' grids along one axis, between the picture's own edges: (N, 9)."""
    inner = starts[:, None] + extents[:, None] * np.linspace(0, 1, GRID + 1)
    return np.pad(inner, ((0, 0), (1, 1)), constant_values=((0, 0), (0, 1)))


def _tables(brief: Brief) -> NDArray[np.float32]:
    """Lay a brief out for the kernel: by table, column, map and row."""
    tables = np.zeros((cpu.TABLES, DETAIL + 1, GRID + 2, GRID + 2), np.float32)
    inside = tables[:, :, 1:-1, 1:-1]
    inside[cpu.WEIGHTS] = brief.weights.reshape(-1, GRID, GRID)
    inside[cpu.TARGETS] = brief.targets.reshape(-1, GRID, GRID)
    inside[cpu.PAINTED, SUBJECT] = brief.subject.reshape(GRID, GRID)
    inside[cpu.INSIDE, SUBJECT] = 1
    tables[cpu.LOSSES, SUBJECT], tables[cpu.LOSSES, DETAIL] = LOSSES, OUTSIDE
    # Two SIMD masks, with which the kernel sums one map of the two in a vector. A column's first vector holds the
    # subject and the sky, so marking the subject keeps its first 8 lanes. Marking the detail keeps the second's last 8.
    tables[cpu.HALVES, [SUBJECT, DETAIL]] = 1
    return np.ascontiguousarray(tables.transpose(0, 3, 1, 2))
