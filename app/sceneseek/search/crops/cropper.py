"""Finds the best crops among the index's rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sceneseek.imaging import look
from sceneseek.imaging.canvas import Box
from sceneseek.runtime.workers import spread
from sceneseek.search.crops import windows
from sceneseek.search.crops.brief import Brief
from sceneseek.search.crops.estimates import Estimator
from sceneseek.search.crops.frame import Floats, Frame
from sceneseek.search.flat import Pool
from sceneseek.search.index import Index

SCANNED, SEARCHED = 2**15, 256  # rows that one thread estimates at once, and rows whose windows it searches
GLANCES = 8  # rows that get a glance, for the square root of the number in the pool
LEAST_GLANCES = 1500

Rows = NDArray[np.integer]


@dataclass(frozen=True, eq=False)
class Cropper:
    """One brief and one frame, put to an index."""

    index: Index
    frame: Frame
    brief: Brief

    def likeliest(self, pool: Pool, count: int) -> tuple[Rows, Floats]:
        """Give the `count` rows whose best crops are likely to be nearest, in order, with estimated distances.

        Every row gets a quick estimate, and the best by that get a glance at a few of their windows.
        """
        glances = max(2 * count, LEAST_GLANCES, round(GLANCES * math.sqrt(pool.size)))
        if glances < pool.size:
            rows = self.index.least_rows(self._estimates, pool, glances)
        else:
            rows = np.flatnonzero(pool.allowed)
        distances, _ = self.best_windows(rows, windows.GLANCE)
        order = np.lexsort([rows, distances])[:count]
        return rows[order], distances[order]

    def best_windows(self, rows: Rows, effort: windows.Effort = windows.THOROUGH) -> tuple[Floats, Floats]:
        """Give each row's least distance, and the window that has it."""

        def search(some: Rows) -> tuple[Floats, Floats]:
            maps, sizes, areas = self._pictures(some)
            return windows.best(self.brief, maps, self.frame.largest(sizes), self.frame.smallest(sizes, areas), effort)

        distances, found = zip(*spread(search, np.array_split(rows, len(rows) // SEARCHED + 1)), strict=True)
        return np.concatenate(distances), np.concatenate(found)

    def distances(self, rows: Rows, chosen: Floats) -> Floats:
        """Score one given window of each row."""
        maps, sizes, _ = self._pictures(rows)
        return windows.distances(self.brief, maps, self.frame.largest(sizes), chosen)

    def boxes(self, rows: Rows, chosen: Floats) -> list[Box]:
        """Turn one window of each row into a box."""
        _, sizes, areas = self._pictures(rows)
        return [Box(*box) for box in self.frame.boxes(chosen, sizes, areas).tolist()]

    def _pictures(self, rows: Rows) -> tuple[NDArray[np.uint8], Floats, Floats]:
        """The packed maps of some rows, their sizes inside their borders, and the areas that those leave."""
        with self.index.lock.reading():
            maps, sizes, margins = (self.index.facts[name].take(rows, 0) for name in ("maps", "sizes", "margins"))
        return maps, sizes.astype(np.float64), look.areas(margins)

    @cached_property
    def _estimates(self) -> NDArray[np.float32]:
        estimator = Estimator.of(self.brief, self.frame)
        with self.index.lock.reading():
            columns = [self.index.facts[name] for name in ("cells", "outlines", "sizes")]
            parts = [slice(start, start + SCANNED) for start in range(0, len(columns[0]), SCANNED)]
            return np.concatenate(spread(lambda part: estimator.distances(*(each[part] for each in columns)), parts))
