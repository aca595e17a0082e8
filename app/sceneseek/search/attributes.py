"""What the index keeps in memory of each picture besides its sketch: for copies, paint, crops and filters."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sceneseek.catalog.changes import Change
from sceneseek.imaging import appearance, fingerprint
from sceneseek.runtime.workers import parallel_map
from sceneseek.schemas.grids import CELLS, MAP_CELLS, MAP_SIDE
from sceneseek.schemas.requests import Filters
from sceneseek.search import outlines, scans
from sceneseek.search.growing import with_room
from sceneseek.search.texts import RowTexts
from sceneseek.signals.dcm.cells import cell_means
from sceneseek.signals.paint import Paint

ROWS_PER_THREAD = 2**18
UNKNOWN = 2  # stored in "monochrome" for a picture that has no appearance yet
# For each array, its type and the shape of one row.
SHAPES: dict[str, tuple[Any, tuple[int, ...]]] = {
    "hashes": (np.uint8, (fingerprint.HASH_BYTES,)),  # the fingerprint's hash, or zeros if there is no fingerprint yet
    "cells": (np.uint8, (4 * CELLS,)),  # the subject, sky, ground and detail maps, each reduced to 6×6
    "maps": (np.uint8, (outlines.MAPS_BYTES,)),  # the same four maps at 16×16, packed in 4 bits a cell
    "outlines": (np.float32, (outlines.OUTLINE_LENGTH,)),  # the subject's area and rectangle
    "margins": (np.uint16, (4,)),  # the picture's four borders, as its appearance stores them
    "sizes": (np.float32, (2,)),  # the width and height inside the margins, in pixels
    "colours": (np.uint8, (appearance.SAMPLES,)),  # colour bins, each for an equal share of the picture
    "monochrome": (np.uint8, ()),  # 0, 1 or UNKNOWN
}
NO_APPEARANCE = bytes([255] * appearance.SAMPLES + [UNKNOWN])


class RowAttributes:
    """Holds one array for each name in `SHAPES`, and the rows' texts."""

    def __init__(self, saved: Mapping[str, NDArray[Any]] | None = None) -> None:
        self._arrays = {
            name: saved[name] if saved else np.zeros((0, *shape), dtype) for name, (dtype, shape) in SHAPES.items()
        }
        self._rows = len(self._arrays["hashes"])
        self.texts = RowTexts(saved)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self._rows]

    def saved(self) -> dict[str, NDArray[Any]]:
        return {name: self[name] for name in SHAPES} | self.texts.saved()

    def set(self, rows: Sequence[int], changes: Sequence[Change]) -> None:
        """Fill in each row from its image's latest change."""
        self._rows = max(self._rows, max(rows, default=-1) + 1)
        self._arrays = {name: with_room(array, self._rows, 0) for name, array in self._arrays.items()}
        stored = [change.appearance or NO_APPEARANCE for change in changes]
        appearances = _table(stored, appearance.LENGTH, filler=255)  # so unknown detail counts as busy
        self["colours"][rows] = appearances[:, appearance.COLOURS]
        self["monochrome"][rows] = appearances[:, appearance.MONOCHROME]
        self._set_maps(rows, [change.coverage or b"" for change in changes], appearances[:, appearance.DETAIL])
        self._set_frames(rows, changes)
        vectors = fingerprint.directions(change.fingerprint or bytes(fingerprint.LENGTH) for change in changes)
        self["hashes"][rows] = fingerprint.hashes(vectors)
        self.texts.set({row: change.texts for row, change in zip(rows, changes, strict=True)})

    def passing(self, filters: Filters) -> NDArray[np.bool_]:
        """Say which rows pass the filters `monochrome`, `colour` and `keyword`. The database applies the others."""
        passed = np.ones(self._rows, np.bool_)
        if filters.monochrome is not None:
            passed &= self["monochrome"] == filters.monochrome
        if filters.colour:
            matching_bins = torch.from_numpy(appearance.bins_like(filters.colour)).float()
            passed &= self._scan("colours", lambda rows: scans.table_sums(matching_bins, rows)) >= appearance.PROMINENT
            passed &= self["monochrome"] != UNKNOWN
        if filters.keyword:
            passed &= self.texts.containing(filters.keyword)
        return passed

    def colour_shares(self, colour: str) -> NDArray[np.float32]:
        """Give the share of every row's picture that has about this colour."""
        shares = torch.from_numpy(appearance.shares_of(colour))
        return self._scan("colours", lambda rows: scans.table_sums(shares, rows))

    def distances(self, paint: Paint) -> NDArray[np.float32]:
        """Give every row's distance from a painted frame."""
        weights, targets, subject = (
            torch.tensor(each.ravel()) for each in (paint.weights, paint.targets, paint.subject)
        )
        return self._scan("cells", lambda rows: scans.shortfalls(weights, targets, subject, rows).mul_(paint.scale))

    def _set_maps(self, rows: Sequence[int], coverages: list[bytes], detail: NDArray[np.uint8]) -> None:
        maps = np.hstack([_table(coverages, 3 * MAP_CELLS, filler=0), detail]).reshape(-1, 4, MAP_CELLS)
        levels = torch.from_numpy(maps).float()
        cells = torch.cat([cell_means(levels[:, :3]), cell_means(levels[:, 3:].square()).sqrt()], 1).round().byte()
        # Older weights give only a 6×6 subject map, which is used as it is.
        is_coarse = torch.tensor([len(each) == CELLS for each in coverages], dtype=torch.bool)
        cells[is_coarse, :3] = 0
        cells[is_coarse, 0] = torch.from_numpy(maps)[is_coarse, 0, :CELLS]
        self["cells"][rows] = cells.flatten(1).numpy()
        self["maps"][rows] = outlines.pack_maps(maps)
        self["outlines"][rows] = outlines.outlines(outlines.rounded(maps[:, 0]).reshape(-1, MAP_SIDE, MAP_SIDE))

    def _set_frames(self, rows: Sequence[int], changes: Sequence[Change]) -> None:
        """Store each picture's margins, and its size inside them."""
        stored = [(change.appearance or b"")[appearance.MARGINS] for change in changes]
        margins = _table(stored, appearance.LENGTH - appearance.MARGINS.start, filler=0).view(appearance.MARGIN_TYPE)
        areas = appearance.areas(margins)
        sizes = np.reshape([(change.width, change.height) for change in changes], (-1, 2))
        self["margins"][rows] = margins
        self["sizes"][rows] = sizes * (areas[:, 2:] - areas[:, :2])

    def _scan(self, name: str, function: Callable[[torch.Tensor], torch.Tensor]) -> NDArray[np.float32]:
        """Apply a function to all rows of one array, in parallel parts."""
        return torch.cat(parallel_map(function, torch.from_numpy(self[name]).split(ROWS_PER_THREAD))).numpy()


def _table(rows: list[bytes], width: int, filler: int) -> NDArray[np.uint8]:
    """Stack byte strings into an array (N, width), padding the short ones with `filler`."""
    return np.frombuffer(b"".join(row.ljust(width, bytes([filler])) for row in rows), np.uint8).reshape(-1, width)
