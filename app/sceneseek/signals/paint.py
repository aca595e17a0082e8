"""Turns a painted frame into a distance, from each cell's weighted squared error in each map.

Each map has a shortfall, which is 0 for a photo that does all that its brush asks and 1 for one that does none of it.
The distance is the Euclidean norm of the shortfalls, so a photo that does half of everything comes before one that does
all of just one thing.

A painted subject's shortfall is 1 minus the squared cosine between its cells and the photo's. So a subject of the
wrong size in the right place comes before none at all, which squared differences would prefer.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sceneseek.errors import InvalidRequestError
from sceneseek.schemas.grids import CELLS, GRID

SUBJECT, SKY, GROUND, DETAIL = range(4)  # the maps, in the order in which the index keeps their cells
# The marks that need a map from the model, and the name of that map.
BRUSHES = {"s": "subject", "k": "sky", "g": "ground"}
# The mean of a cell of each map over ordinary photos, and the mean of its square.
ORDINARY_MEANS = np.array([0.2, 0.15, 0.25, 0.53])[:, None]
ORDINARY_SQUARES = np.array([0.1, 0.13, 0.2, 0.33])[:, None]
ORDINARY_MISPLACEMENT = 0.85  # the shortfall of an ordinary photo from a painted subject
BUSY = 0.45  # a cell with this much squared detail has a shortfall of 1 from being empty
# Closeness is linear between these points, whose keys are norms of the shortfalls. For a crop, they include its costs.
CLOSENESS = {0.0: 1.0, 0.38: 0.25, 0.6: 0.12, 1.0: 0.0}
CROP_CLOSENESS = {0.0: 1.0, 0.5: 0.25, 0.8: 0.12, 1.0: 0.0}
WEIGHT_BESIDE_EXAMPLES = 0.5  # the weight of paint in a search with examples, in distances between unrelated photos


@dataclass(frozen=True, eq=False)
class Paint:
    """What a painted frame asks of the 36 cells of each of the four maps, whose values run from 0 to 1."""

    weights: NDArray[np.float32]  # the weight of the squared error in each cell of each map, (4, 36)
    targets: NDArray[np.float32]  # the wanted value in each cell of each map, (4, 36)
    subject: NDArray[np.float32]  # 1 where the subject is to be, (36,)
    scale: float  # the factor on the norm of the shortfalls, which puts an ordinary photo about 1 away

    @classmethod
    def of(cls, cells: str, maps: Collection[str], mirrored: bool = False) -> Self:
        """Read the 36 marks in `cells`. `maps` names the maps that the library's model gives."""
        for mark, name in BRUSHES.items():
            if mark in cells and name not in maps:
                raise InvalidRequestError(
                    f"this library's model does not see the {name}, so `paint` cannot have `{mark}`. "
                    "To convert the library, run `sceneseek reindex --model default`"
                )
        grid = np.array(list(cells)).reshape(GRID, GRID)
        marks = (np.fliplr(grid) if mirrored else grid).ravel()
        weights, targets = np.zeros((2, DETAIL + 1, CELLS), np.float32)
        subject = marks == "s"
        # Older weights, which have no sky map, find a subject of the same strength in every picture. For them, a
        # painted subject is scored by squared errors instead of the cosine.
        if subject.any() and "sky" not in maps:
            weights[SUBJECT] = 1 / subject.sum()  # in every cell, since a subject anywhere else counts against a photo
            targets[SUBJECT, subject] = 1
            subject = np.zeros_like(subject)
        for row, painted in ((SKY, marks == "k"), (GROUND, marks == "g")):
            if painted.any():
                weights[row, painted] = 1 / painted.sum()
                targets[row, painted] = 1
        empty = marks == "e"
        if empty.any():
            weights[DETAIL, empty] = 1 / (BUSY * empty.sum())
            if "subject" in maps:
                weights[SUBJECT, empty] += 1 / empty.sum()
        ordinary_squares = ORDINARY_SQUARES - 2 * ORDINARY_MEANS * targets + targets**2
        ordinary = np.sum(weights * ordinary_squares, 1)
        if subject.any():
            ordinary[SUBJECT] += ORDINARY_MISPLACEMENT
        return cls(weights, targets, subject.astype(np.float32), 1 / float(np.linalg.norm(ordinary)))

    def times(self, factor: float) -> Self:
        return replace(self, scale=self.scale * factor)

    def closeness(self, distance: float, cropped: bool = False) -> float:
        """Say how well a photo or a crop at this distance does what was painted, from 0 to 1."""
        points = CROP_CLOSENESS if cropped else CLOSENESS
        return float(np.interp(distance / self.scale, list(points), list(points.values())))
