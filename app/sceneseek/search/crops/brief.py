"""Describes what a crop should hold, whether the search gives paint, examples or only an aspect."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sceneseek.schemas.grids import CELLS, GRID
from sceneseek.signals.paint import DETAIL, SUBJECT, Paint

EXAMPLE_WEIGHTS = np.array([2, 2, 2, 15], np.float32)[:, None]  # one for each map: subject, sky, ground and detail
SMALL_SUBJECT = 0.1  # the share of the frame below which an example's subject counts for less
# A subject in cells that were painted empty weighs this many times more, since a crop could have avoided it.
INTRUDING_SUBJECT_FACTOR = 3
HEADROOM_WEIGHT = 0.15  # the penalty on a subject in each cell of the top row, if none was painted in that row
# The cost of leaving out a subject that a phrase asked for. It is high, since the crop should still show that subject.
NAMED_SUBJECT_COST = 1.5
TOP_CUT_WEIGHT = 8  # how many times a part of the subject counts as lost if it is above the crop, where heads are
RIM = np.pad(np.zeros((GRID - 2, GRID - 2)), 1, constant_values=1).ravel()  # 1 for the cells along the edges


class Costs(NamedTuple):
    """The penalties on a crop for the parts of its picture that it leaves out."""

    zoom: float  # multiplies the share by which the crop is narrower than the largest possible crop
    lost_subject: float  # multiplies the share of the subject that is left out
    lost_detail: float  # multiplies the share of the detail that is left out
    relative: bool = False  # true if the penalties are multiplied by the norm of the shortfalls before they are added


PAINT_COSTS = Costs(zoom=0.08, lost_subject=0.6, lost_detail=0)
# For paint that has only empty cells. Without a penalty for lost detail, bare sky would always rank first.
SPACE_COSTS = PAINT_COSTS._replace(lost_detail=0.25)
# A crop that is the example itself has no shortfall, and so is found whatever it leaves out.
EXAMPLE_COSTS = Costs(zoom=0.25, lost_subject=2, lost_detail=0, relative=True)
KEEPING_COSTS = Costs(zoom=1, lost_subject=1, lost_detail=0.3)  # for a search that gives only an aspect


@dataclass(frozen=True, eq=False)
class Brief:
    """Targets for a 6×6 grid that is laid over a crop. `search.crops.windows.distances` says how they are scored."""

    weights: NDArray[np.float32]  # the weight of the squared error in each cell of each map, (4, 36)
    targets: NDArray[np.float32]  # the wanted value in each cell of each map, (4, 36)
    subject: NDArray[np.float32]  # 1 where a painted subject is to be, (36,)
    costs: Costs
    scale: float = 1.0  # the factor on the distance

    @property
    def places_subject(self) -> bool:
        return bool(self.subject.any())

    @classmethod
    def of_paint(cls, paint: Paint, has_phrase: bool = False) -> Self:
        """Ask for what was painted, with room above a subject that does not reach the top."""
        costs = PAINT_COSTS if paint.subject.any() or paint.targets.any() else SPACE_COSTS
        if has_phrase:
            costs = costs._replace(lost_subject=NAMED_SUBJECT_COST)
        weights = paint.weights.copy()
        weights[SUBJECT] *= INTRUDING_SUBJECT_FACTOR
        if paint.subject.any() and not paint.subject[:GRID].any():
            weights[SUBJECT, :GRID] += HEADROOM_WEIGHT
        return cls(weights, paint.targets, paint.subject, costs, paint.scale)

    @classmethod
    def of_example(cls, cells: NDArray[np.float32], mask: NDArray[np.float32] | None) -> Self:
        """Ask for an example's own maps, (4, 36), in all cells or in those where `mask` is 1."""
        counted = np.ones(CELLS, np.float32) if mask is None else mask
        weights = EXAMPLE_WEIGHTS * counted / counted.sum()
        weights[SUBJECT] /= np.average(cells[SUBJECT] ** 2, weights=counted) + SMALL_SUBJECT
        return cls(weights, cells, np.zeros(CELLS, np.float32), EXAMPLE_COSTS)

    @classmethod
    def keeping_the_subject(cls) -> Self:
        """Ask for the crop that loses least of the subject and then of the detail, with room around the subject."""
        weights, targets = np.zeros((2, DETAIL + 1, CELLS), np.float32)
        weights[SUBJECT] = 0.5 * RIM / RIM.sum()
        return cls(weights, targets, np.zeros(CELLS, np.float32), KEEPING_COSTS)

    def with_paint(self, paint: Paint) -> Self:
        """Add paint to an example's brief.

        A cell's two squared errors are merged into one, whose target is the weighted mean of their targets.
        """
        painted = self.of_paint(paint)
        weights = self.weights + painted.weights
        targets = (self.weights * self.targets + painted.weights * painted.targets) / weights.clip(min=1e-9)
        return replace(painted, weights=weights, targets=targets, costs=PAINT_COSTS, scale=self.scale)
