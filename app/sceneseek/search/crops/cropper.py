"""Finds the best crops among the index's rows."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sceneseek.imaging import appearance
from sceneseek.imaging.canvas import Box
from sceneseek.runtime.abandoning import stop_if_abandoned
from sceneseek.runtime.workers import parallel_map
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.crops import windows
from sceneseek.search.crops.brief import Brief
from sceneseek.search.crops.estimates import Estimator, is_ragged
from sceneseek.search.crops.frame import Floats, Frame
from sceneseek.search.index import Index

SCAN_CHUNK = 2**14  # the number of rows that one thread estimates at once
SEARCH_CHUNK = 128  # the number of rows whose windows one thread searches at once
CANDIDATES = 24  # the number of candidates is this times the cube root of the number of allowed rows
CANDIDATES_IN_SAMPLE = 24  # a scan takes its bound from a sample that should hold this many candidates

Rows = NDArray[np.integer]


@dataclass(frozen=True, eq=False)
class Cropper:
    """Finds the crops of one shape that suit one brief."""

    index: Index
    frame: Frame
    brief: Brief
    exact: bool = False  # true to search the windows of every row, and thoroughly
    breadth: int = 1  # the factor on the number of candidates

    def likeliest(self, allowed: AllowedRows, count: int) -> Rows:
        """Choose the rows whose windows are worth searching for the best `count`, by a quick estimate of every row."""
        rows = np.flatnonzero(allowed.flags)
        wanted = max(2 * count, round(self.breadth * CANDIDATES * len(rows) ** (1 / 3)))
        if is_ragged(self.brief):
            wanted *= 2
        if self.exact or len(rows) <= wanted:
            return rows
        estimator = Estimator.of(self.brief, self.frame)
        with self.index.lock.read_lock():
            step = math.ceil(wanted / CANDIDATES_IN_SAMPLE)
            sample = np.sort(estimator.distances(self.index.attributes, rows[::step].copy()))
            # About twice the wanted number of rows lie within this bound. The scan stops early on all other rows.
            bound = sample[min(2 * CANDIDATES_IN_SAMPLE, len(sample) - 1)]
            parts = np.array_split(rows, len(rows) // SCAN_CHUNK + 1)
            estimates = np.concatenate(
                parallel_map(lambda part: estimator.distances(self.index.attributes, part, bound), parts)
            )
        near = np.flatnonzero(estimates <= bound)
        if len(near) < wanted:
            near = np.arange(len(rows))
        return rows[np.sort(near[estimates[near].argsort(kind="stable")[:wanted]])]

    def best_windows(self, rows: Rows, quick: bool = False) -> tuple[Floats, Floats]:
        """Give each row's least distance, (N,), and the window that has it, (N, 3).

        With `quick`, fewer windows are tried, unless the cropper is `exact`.
        """

        def search(some: Rows) -> tuple[Floats, Floats]:
            stop_if_abandoned()
            maps, sizes, areas = self._pictures(some)
            largest, smallest = self.frame.largest(sizes), self.frame.smallest(sizes, areas)
            return windows.best(self.brief, maps, largest, smallest, quick and not self.exact)

        parts = np.array_split(rows, len(rows) // SEARCH_CHUNK + 1)
        # An exhaustive search keeps to one core, to leave the rest to other searches.
        distances, found = zip(*(map(search, parts) if self.exact else parallel_map(search, parts)), strict=True)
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
        """Give some rows' packed maps, their sizes inside their borders, and the boxes inside those borders."""
        with self.index.lock.read_lock():
            maps, sizes, margins = (self.index.attributes[name].take(rows, 0) for name in ("maps", "sizes", "margins"))
        return maps, sizes.astype(np.float64), appearance.areas(margins)
