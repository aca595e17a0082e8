"""A quick estimate of every picture's best crop, from its 6×6 cells and the outline of its subject.

Pictures of about one shape share a few coarse windows. A brief's squared differences in each of those are projected
onto the picture's own cells, once for the query. A painted subject and the picture's own are taken as rectangles, for
which the best size and place near each coarse window have a closed form.
"""

import functools
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sceneseek.schemas.grids import CELLS, GRID
from sceneseek.search.attributes import RowAttributes
from sceneseek.search.crops.brief import TOP_CUT_WEIGHT, Brief
from sceneseek.search.crops.frame import Frame
from sceneseek.search.crops.kernels import scan
from sceneseek.search.crops.windows import overlaps
from sceneseek.search.outlines import outlines
from sceneseek.signals.paint import SUBJECT

# For each size of coarse window: its size, the least and the most that it stands for, and its number of places along
# the side where the largest crop has room, and along the other.
COARSE = [(1.0, 0.88, 1.0, 8, 1), (0.78, 0.68, 0.88, 6, 2), (0.58, 0.5, 0.68, 4, 3)]
SOLID = 0.75  # the share of its rectangle that a painted subject must fill, to be taken for one


@dataclass(frozen=True, eq=False)
class Estimator:
    """A brief, laid out for the kernel."""

    maps: NDArray[np.intp]  # those that the brief has wishes for
    factors: NDArray[np.float32]  # by shape, map and cell, those on its square and on itself in each window
    constants: NDArray[np.float32]  # of each map
    parameters: scan.Parameters

    @classmethod
    def of(cls, brief: Brief, frame: Frame) -> Self:
        if is_ragged(brief):
            brief = _by_squares(brief)
        maps = np.flatnonzero(brief.weights.any(1))
        maps = maps[brief.weights[maps].sum(1).argsort()[::-1]]  # the weightiest first, which rules out most rows
        weights, targets = brief.weights[maps], brief.targets[maps]
        on_window = np.stack([weights / 255**2, -2 * weights * targets / 255], 1).reshape(-1, CELLS)
        on_picture = (on_window @ _projections()).reshape(len(maps), 2, scan.SHAPES, CELLS, scan.WINDOWS)
        [painted] = outlines(brief.subject.reshape(1, GRID, GRID))
        parameters = [frame.aspect, frame.least_width, *painted, *brief.costs, TOP_CUT_WEIGHT]
        return cls(
            maps,
            np.ascontiguousarray(on_picture.transpose(2, 0, 3, 1, 4), np.float32),
            (weights * targets**2).sum(1),
            scan.Parameters(*np.array(parameters, np.float32)),
        )

    def distances(
        self, attributes: RowAttributes, rows: NDArray[np.intp], bound: float = math.inf
    ) -> NDArray[np.float32]:
        """Estimate the distance of each row's best crop, unscaled. Of one past `bound`, it says only that it is."""
        out = np.empty(len(rows), np.float32)
        tables = self.maps, self.factors, self.constants, _ranges()
        columns = attributes["cells"], attributes["outlines"], attributes["sizes"]
        scan.estimate(tables, self.parameters, columns, rows, np.float32(bound), out)
        return out


def is_ragged(brief: Brief) -> bool:
    """Whether the painted subject is far from a rectangle, as two figures or a diagonal are."""
    [(area, _, _, width, height)] = outlines(brief.subject.reshape(1, GRID, GRID)).tolist()
    return bool(0 < area < SOLID * width * height)


def _by_squares(brief: Brief) -> Brief:
    """Wish for the painted subject by squared differences, which are coarser than an outline but follow any shape."""
    weights, targets = brief.weights.copy(), brief.targets.copy()
    added = 1 / brief.subject.sum()
    weights[SUBJECT] += added
    targets[SUBJECT] = (brief.weights[SUBJECT] * brief.targets[SUBJECT] + added * brief.subject) / weights[SUBJECT]
    return replace(brief, weights=weights, targets=targets, subject=np.zeros_like(brief.subject))


@functools.cache
def _windows() -> NDArray[np.float32]:
    """For a wide picture, each coarse window's size and its places across and down, each with its range: (3, 3, 32)."""
    windows = [
        (size, across, down)
        for *size, along, athwart in COARSE
        for across in _places(along)
        for down in _places(athwart)
    ]
    return np.array(windows, np.float32).transpose(1, 2, 0)


def _places(count: int) -> list[tuple[float, float, float]]:
    """Evenly spread places from 0 to 1, each with the least and the most that it stands for."""
    if count == 1:
        return [(0.5, 0, 1)]
    reach = 0.5 / (count - 1)
    return [(place, max(place - reach, 0), min(place + reach, 1)) for place in np.linspace(0, 1, count).tolist()]


@functools.cache
def _ranges() -> NDArray[np.float32]:
    """`_windows` for a picture that is taller than the frame, and for one that is wider: (2, 3, 3, 32)."""
    return np.ascontiguousarray([_windows()[[0, 2, 1]], _windows()])


@functools.cache
def _projections() -> NDArray[np.float32]:
    """The share of each cell of a window that lies in each cell of the picture: (36, shapes × 36 × windows)."""
    by_shape = []
    for shape in range(scan.SHAPES):
        wider = math.exp((shape - scan.SHAPES // 2) * scan.SHAPE_STEP)  # the picture's aspect over the frame's
        size, across, down = _ranges()[int(shape >= scan.SHAPES // 2), :, 0]
        columns, rows = _shares(across, size * min(1, 1 / wider)), _shares(down, size * min(1, wider))
        by_shape.append(np.einsum("wry,wcx->rcyxw", rows, columns).reshape(CELLS, -1))
    return np.hstack(by_shape).astype(np.float32)


def _shares(places: NDArray[np.float32], extents: NDArray[np.float32]) -> NDArray[np.floating]:
    """Along one side, the share of each of a window's cells in each of the picture's: (windows, 6, 6)."""
    lines = (places * (1 - extents))[:, None] + extents[:, None] * np.linspace(0, 1, GRID + 1)
    return overlaps(lines, GRID) * (GRID / extents)[:, None, None]
