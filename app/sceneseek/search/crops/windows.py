"""The distance from a brief to a window of a picture's maps, and the search for each picture's best window."""

import numpy as np
from numpy.typing import NDArray

from sceneseek.schemas.grids import CELLS, GRID, MAP_SIDE
from sceneseek.search.crops.brief import ABOVE, Brief
from sceneseek.search.crops.frame import Floats
from sceneseek.search.crops.kernels import cpu
from sceneseek.search.outlines import unpack_maps
from sceneseek.signals.paint import DETAIL, SUBJECT

QUICK = cpu.Effort(sizes=3, stride=1 / 4, refinements=1)  # enough to tell which photos lead
THOROUGH = cpu.Effort(sizes=6, stride=1 / 8, refinements=3)

# A window's grid has a ring of cells around it, which reach to the picture's edges and hold all that it leaves out.
OUTSIDE = np.pad(np.zeros((GRID, GRID), np.float32), 1, constant_values=1)
LOSSES = np.vstack([ABOVE * OUTSIDE[:1], OUTSIDE[1:]])  # how much a part of the subject counts as lost in each cell


def distances(brief: Brief, maps: NDArray[np.uint8], largest: Floats, windows: Floats) -> Floats:
    """Score one window of each picture: (N, 512) packed maps, (N, 2) and (N, 3) -> (N,). The kernel does the same.

    The distance is the length of the four maps' shortfalls, as in `signals.paint`, with the brief's costs. A painted
    subject's match is its intersection over union with the window's, times the share of the subject that is kept.
    """
    extents = windows[:, :1] * largest
    starts = windows[:, 1:] * (1 - extents)
    across, down = (overlaps(_lines(starts[:, axis], extents[:, axis]), MAP_SIDE) for axis in (0, 1))
    amounts = down[:, None] @ unpack_maps(maps) @ across[:, None].swapaxes(2, 3)  # in shares of the picture
    cells = amounts[:, :, 1:-1, 1:-1].reshape(len(maps), -1, CELLS) * (CELLS / extents.prod(1))[:, None, None]
    totals = amounts.sum((2, 3)) + cpu.TRACE
    lost_subject = np.minimum(1, (amounts[:, SUBJECT] * LOSSES).sum((1, 2)) / totals[:, SUBJECT])
    lost_detail = (amounts[:, DETAIL] * OUTSIDE).sum((1, 2)) / totals[:, DETAIL]

    shortfalls = (brief.weights * (cells - brief.targets) ** 2).sum(2)
    if brief.places_subject:
        seen = cells[:, SUBJECT]
        both = seen @ brief.subject
        match = both / (seen.sum(1) + brief.subject.sum() - both)
        shortfalls[:, SUBJECT] += (1 - match * (1 - lost_subject)) ** 2
    length = np.linalg.norm(shortfalls, axis=1)
    costs = brief.costs
    cost = costs.zoom * (1 - windows[:, 0]) + costs.lost_subject * lost_subject + costs.lost_detail * lost_detail
    if costs.relative:
        cost *= length
    off_centre = cpu.OFF_CENTRE * (np.abs(windows[:, 1:] - 0.5) * (1 - extents)).sum(1)
    return np.asarray(brief.scale * (length + cost + off_centre))


def best(
    brief: Brief, maps: NDArray[np.uint8], largest: Floats, smallest: Floats, quick: bool = False
) -> tuple[Floats, Floats]:
    """Find each picture's best window, no smaller than its `smallest`: the distances, (N,), and the windows, (N, 3)."""
    found = np.empty((len(maps), 4), np.float32)
    numbers = cpu.Numbers(*np.array([brief.subject.sum(), *brief.costs], np.float32))
    limits = np.column_stack([largest, smallest]).astype(np.float32)
    cpu.best_windows(_tables(brief), numbers, QUICK if quick else THOROUGH, maps, limits, found)
    windows = found[:, 1:].astype(np.float64)
    windows[:, 0] = windows[:, 0].clip(smallest, 1)
    return brief.scale * found[:, 0], windows


def overlaps(lines: Floats, side: int) -> Floats:
    """How much of each span between `lines` is in each of `side` equal cells: (..., L) -> (..., L-1, side)."""
    edges = np.arange(side + 1) / side
    return np.diff(lines[..., None].clip(edges[:-1], edges[1:]), axis=-2)


def _lines(starts: Floats, extents: Floats) -> Floats:
    """The lines of windows' grids along one axis, between the picture's own edges: (N, 9)."""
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
    # The low half of a column's first vector, and the high half of its second.
    tables[cpu.HALVES, [SUBJECT, DETAIL]] = 1
    return np.ascontiguousarray(tables.transpose(0, 3, 1, 2))
