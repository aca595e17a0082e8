"""What a crop should hold, in the one form that paint, examples and a bare shape all take."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sceneseek.signals.dcm.cells import CELLS, GRID
from sceneseek.signals.paint import DETAIL, SUBJECT, Paint

EXAMPLE_WEIGHTS = np.array([1, 2, 2, 15], np.float32)[:, None]  # of subject, sky, ground and detail
SMALL_SUBJECT = 0.1  # the share of the frame below which an example's subject counts for less
IN_THE_WAY = 3  # the factor on a subject in cells that were painted empty, since a crop could have avoided it
HEADROOM = 0.08  # the weight of a subject in each cell of the top row, if it was painted below that
RIM = np.pad(np.zeros((GRID - 2, GRID - 2)), 1, constant_values=1).ravel()  # 1 for the cells along the edges


class Costs(NamedTuple):
    """What is added to the length of a crop's shortfalls."""

    zoom: float  # for each share of the largest crop's width that it gives up
    lost_subject: float  # for leaving out all of the subject
    lost_detail: float  # for leaving out all of the detail


PAINT_COSTS = Costs(zoom=0.08, lost_subject=0.2, lost_detail=0)
SPACE_COSTS = PAINT_COSTS._replace(lost_detail=0.25)  # if only empty cells are painted, or bare sky would win
EXAMPLE_COSTS = Costs(zoom=0.02, lost_subject=0.02, lost_detail=0)
KEEPING_COSTS = Costs(zoom=1, lost_subject=1, lost_detail=0.3)


@dataclass(frozen=True, eq=False)
class Brief:
    """Wishes for a 6×6 grid that is laid over a crop. `search.crops.windows.distances` says how they are scored."""

    weights: NDArray[np.float32]  # on the squared difference in each cell of each map, (4, 36)
    targets: NDArray[np.float32]  # (4, 36)
    subject: NDArray[np.float32]  # 1 where a painted subject is to be, (36,)
    placement: float  # the weight of that wish, which is 0 without one
    costs: Costs
    scale: float = 1.0  # the factor on the distance

    @classmethod
    def of_paint(cls, paint: Paint) -> Self:
        costs = PAINT_COSTS if paint.subject.any() or paint.targets.any() else SPACE_COSTS
        weights = paint.weights.copy()
        weights[SUBJECT] *= IN_THE_WAY
        if paint.subject.any() and not paint.subject[:GRID].any():
            weights[SUBJECT, :GRID] += HEADROOM
        return cls(weights, paint.targets, paint.subject, float(paint.subject.any()), costs, paint.scale)

    @classmethod
    def of_example(cls, cells: NDArray[np.float32], mask: NDArray[np.float32] | None) -> Self:
        """Ask for an example's own maps, (4, 36), in all cells or in those where `mask` is 1."""
        counted = np.ones(CELLS, np.float32) if mask is None else mask
        weights = EXAMPLE_WEIGHTS * counted / counted.sum()
        weights[SUBJECT] /= np.average(cells[SUBJECT] ** 2, weights=counted) + SMALL_SUBJECT
        return cls(weights, cells, np.zeros(CELLS, np.float32), 0, EXAMPLE_COSTS)

    @classmethod
    def keeping_the_subject(cls) -> Self:
        """Ask for the crop that loses least of the subject and then of the detail, with room around the subject."""
        weights, targets = np.zeros((2, DETAIL + 1, CELLS), np.float32)
        weights[SUBJECT] = 0.5 * RIM / RIM.sum()
        return cls(weights, targets, np.zeros(CELLS, np.float32), 0, KEEPING_COSTS)

    def with_paint(self, paint: Paint, share: float) -> Self:
        """Add paint, with `share` of its weight. Two squares in one cell add up to one about their weighted mean."""
        weights = self.weights + share * paint.weights
        targets = (self.weights * self.targets + share * paint.weights * paint.targets) / weights.clip(min=1e-9)
        costs = Costs(*(own + share * more for own, more in zip(self.costs, PAINT_COSTS, strict=True)))
        placement = share if paint.subject.any() else 0
        return replace(self, weights=weights, targets=targets, subject=paint.subject, placement=placement, costs=costs)
