"""Quickly estimates the distance of every picture's best crop, from its 6×6 cells and the outline of its subject.

Pictures are put in classes by their aspect, and each class has 32 coarse windows. For each window, the brief's squared
errors are rewritten in terms of the picture's own cells, once for the whole query. The painted subject and the
picture's subject are taken as rectangles, so the best size and place near each coarse window have a closed form.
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

# One row for each size of coarse window: the size; the least and the greatest size that it stands for; the number of
# places along the side where the largest crop has room to move; and the number along the other side.
COARSE = [(1.0, 0.88, 1.0, 8, 1), (0.78, 0.68, 0.88, 6, 2), (0.58, 0.5, 0.68, 4, 3)]
SOLID = 0.75  # a painted subject counts as a rectangle if it fills this share of its outline


@dataclass(frozen=True, eq=False)
class Estimator:
    """A brief, laid out for the kernel."""

    maps: NDArray[np.intp]  # the indices of the maps that have any weight in the brief
    # The coefficients of each cell's square and of the cell itself: (shapes, maps, 36, 2, windows).
    factors: NDArray[np.float32]
    constants: NDArray[np.float32]  # the constant term of each map's shortfall
    parameters: scan.Parameters

    @classmethod
    def of(cls, brief: Brief, frame: Frame) -> Self:
        if is_ragged(brief):
            brief = _by_squares(brief)
        maps = np.flatnonzero(brief.weights.any(1))
        # The map with most weight comes first, since it rules out most rows.
        maps = maps[brief.weights[maps].sum(1).argsort()[::-1]]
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
        """Estimate the distance of each row's best crop, without the brief's `scale`.

        For a row that is past `bound`, the result is only some value past `bound`.
        """
        out = np.empty(len(rows), np.float32)
        tables = self.maps, self.factors, self.constants, _ranges()
        columns = attributes["cells"], attributes["outlines"], attributes["sizes"]
        scan.estimate(tables, self.parameters, columns, rows, np.float32(bound), out)
        return out


def is_ragged(brief: Brief) -> bool:
    """Say whether the painted subject is far from a rectangle, as two figures or a diagonal are."""
    [(area, _, _, width, height)] = outlines(brief.subject.reshape(1, GRID, GRID)).tolist()
    return bool(0 < area < SOLID * width * height)


def _by_squares(brief: Brief) -> Brief:
    """Turn a painted subject into squared errors, which are coarser than an outline but follow any shape."""
    weights, targets = brief.weights.copy(), brief.targets.copy()
    added = 1 / brief.subject.sum()
    weights[SUBJECT] += added
    targets[SUBJECT] = (brief.weights[SUBJECT] * brief.targets[SUBJECT] + added * brief.subject) / weights[SUBJECT]
    return replace(brief, weights=weights, targets=targets, subject=np.zeros_like(brief.subject))


@functools.cache
def _windows() -> NDArray[np.float32]:
    """List the coarse windows of a picture that is wider than the frame: (3, 3, 32).

    The first axis is size, place across and place down. The second is the value, and the two ends of its range.
    """
    windows = [
        (size, across, down)
        for *size, along, sideways in COARSE
        for across in _places(along)
        for down in _places(sideways)
    ]
    return np.array(windows, np.float32).transpose(1, 2, 0)


def _places(count: int) -> list[tuple[float, float, float]]:
    """Spread places evenly from 0 to 1. Each comes with the two ends of the range that it stands for."""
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
