"""The few bytes of each row that are scanned whole: for copies, paint, crops, colours and keywords."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sceneseek.catalog.changes import Change
from sceneseek.imaging import appearance, fingerprint
from sceneseek.runtime.workers import spread
from sceneseek.schemas.grids import CELLS, MAP_CELLS, MAP_SIDE
from sceneseek.schemas.requests import Filters
from sceneseek.search import keywords, outlines, scans
from sceneseek.search.kernels.cpu import keep_with_text
from sceneseek.signals.dcm.cells import cell_means
from sceneseek.signals.paint import Paint

PART = 2**18  # rows that one thread scans
UNKNOWN = 2  # in place of whether a picture is monochrome, until it has an appearance
SHAPES: dict[str, tuple[Any, tuple[int, ...]]] = {
    "hashes": (np.uint8, (fingerprint.HASH_BYTES,)),  # zeros until it has a fingerprint
    "cells": (np.uint8, (4 * CELLS,)),  # of subject, sky, ground and detail
    "maps": (np.uint8, (outlines.MAPS_BYTES,)),  # the same four at their full size
    "outlines": (np.float32, (outlines.OUTLINE_LENGTH,)),  # of the subject
    "margins": (np.uint16, (4,)),
    "sizes": (np.float32, (2,)),  # the width and height inside the margins, in pixels
    "colours": (np.uint8, (appearance.SAMPLES,)),
    "monochrome": (np.uint8, ()),
    "segments": (np.int32, ()),  # of the text
}
NO_APPEARANCE = bytes([255] * appearance.SAMPLES + [UNKNOWN])


class Facts:
    """Text is kept in one run of bytes. A row whose text changes gets a new segment, and its old one is wiped."""

    def __init__(self, saved: Mapping[str, NDArray[Any]] | None = None) -> None:
        empty = {name: np.zeros((0, *shape), kind) for name, (kind, shape) in SHAPES.items()}
        arrays = saved or empty | {"text": np.zeros(0, np.uint8), "ends": np.zeros(1, np.int64)}
        self._arrays = {name: arrays[name] for name in SHAPES}
        self._text, self._ends = arrays["text"], arrays["ends"]  # the first segment is empty
        self._rows, self._segments = len(arrays["hashes"]), len(self._ends)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self._rows]

    def saved(self) -> dict[str, NDArray[Any]]:
        ends = self._ends[: self._segments]
        return {name: self[name] for name in SHAPES} | {"text": self._text[: ends[-1]], "ends": ends}

    def set(self, rows: Sequence[int], changes: Sequence[Change]) -> None:
        self._rows = max(self._rows, max(rows, default=-1) + 1)
        self._arrays = {name: grown(array, self._rows, 0) for name, array in self._arrays.items()}
        appearances = _table(
            [change.appearance or NO_APPEARANCE for change in changes], appearance.LENGTH, filler=255
        )  # unknown is busy
        self._set_maps(rows, [change.coverage or b"" for change in changes], appearances[:, appearance.DETAIL])
        self._set_frames(rows, changes)
        self["colours"][rows], self["monochrome"][rows] = (
            appearances[:, appearance.COLOURS],
            appearances[:, appearance.MONOCHROME],
        )
        marks = fingerprint.directions(change.fingerprint or bytes(fingerprint.LENGTH) for change in changes)
        self["hashes"][rows] = fingerprint.hashes(marks)
        texts = (keywords.folded("\0".join(filter(None, change.texts))) + b"\0" for change in changes)
        self._set_texts({row: text for row, text in zip(rows, texts, strict=True) if text != self._own(row).tobytes()})

    def wipe(self, row: int) -> None:
        self._own(row)[:] = 0

    def passing(self, filters: Filters) -> NDArray[np.bool_]:
        """The rows that pass the filters that are not the database's to apply."""
        passed = np.ones(self._rows, np.bool_)
        if filters.monochrome is not None:
            passed &= self["monochrome"] == filters.monochrome
        if filters.colour:
            alike = torch.from_numpy(appearance.bins_like(filters.colour)).float()
            passed &= self._scan("colours", lambda rows: scans.table_sums(alike, rows)) >= appearance.PROMINENT
            passed &= self["monochrome"] != UNKNOWN
        if filters.keyword:
            found = np.ones(self._segments, np.bool_)
            found[0] = False  # which is empty
            for word in keywords.words(filters.keyword):
                keep_with_text(np.frombuffer(bytearray(word), np.uint8), self._text, self._ends[: len(found)], found)
            passed &= found.take(self["segments"])
        return passed

    def colour_shares(self, colour: str) -> NDArray[np.float32]:
        shares = torch.from_numpy(appearance.shares_of(colour))
        return self._scan("colours", lambda rows: scans.table_sums(shares, rows))

    def distances(self, paint: Paint) -> NDArray[np.float32]:
        weights, targets, subject = (
            torch.tensor(each.ravel()) for each in (paint.weights, paint.targets, paint.subject)
        )
        return self._scan("cells", lambda rows: scans.shortfalls(weights, targets, subject, rows).mul_(paint.scale))

    def _set_maps(self, rows: Sequence[int], coverages: list[bytes], detail: NDArray[np.uint8]) -> None:
        maps = np.hstack([_table(coverages, 3 * MAP_CELLS, filler=0), detail]).reshape(-1, 4, MAP_CELLS)
        levels = torch.from_numpy(maps).float()
        cells = torch.cat([cell_means(levels[:, :3]), cell_means(levels[:, 3:].square()).sqrt()], 1).round().byte()
        coarse = torch.tensor([len(each) == CELLS for each in coverages], dtype=torch.bool)  # from older weights
        cells[coarse, :3] = 0
        cells[coarse, 0] = torch.from_numpy(maps)[coarse, 0, :CELLS]
        self["cells"][rows], self["maps"][rows] = cells.flatten(1).numpy(), outlines.pack_maps(maps)
        self["outlines"][rows] = outlines.outlines(outlines.rounded(maps[:, 0]).reshape(-1, MAP_SIDE, MAP_SIDE))

    def _set_frames(self, rows: Sequence[int], changes: Sequence[Change]) -> None:
        stored = [(change.appearance or b"")[appearance.MARGINS] for change in changes]
        margins = _table(stored, appearance.LENGTH - appearance.MARGINS.start, filler=0).view(appearance.MARGIN_TYPE)
        areas, sizes = (
            appearance.areas(margins),
            np.reshape([(change.width, change.height) for change in changes], (-1, 2)),
        )
        self["margins"][rows], self["sizes"][rows] = margins, sizes * (areas[:, 2:] - areas[:, :2])

    def _scan(self, name: str, function: Callable[[torch.Tensor], torch.Tensor]) -> NDArray[np.float32]:
        return torch.cat(spread(function, torch.from_numpy(self[name]).split(PART))).numpy()

    def _own(self, row: int) -> NDArray[np.uint8]:
        segment = self._arrays["segments"][row]
        return self._text[self._ends[max(segment - 1, 0)] : self._ends[segment]]

    def _set_texts(self, texts: Mapping[int, bytes]) -> None:
        for row in texts:
            self.wipe(row)
        added, first = np.frombuffer(b"".join(texts.values()), np.uint8), self._segments
        start = self._ends[first - 1]
        self._segments += len(texts)
        self._text, self._ends = grown(self._text, start + len(added), 0), grown(self._ends, self._segments, 0)
        self._text[start : start + len(added)] = added
        self._ends[first : self._segments] = start + np.cumsum([*map(len, texts.values())])
        self["segments"][list(texts)] = range(first, self._segments)


def grown(array: NDArray[Any], size: int, filler: int) -> NDArray[Any]:
    """The same array, or a longer one with some room to spare."""
    if size <= len(array):
        return array
    return np.concatenate([array, np.full((size - len(array) + size // 8, *array.shape[1:]), filler, array.dtype)])


def _table(rows: list[bytes], width: int, filler: int) -> NDArray[np.uint8]:
    """Stack rows of bytes, and fill up those that are short."""
    return np.frombuffer(b"".join(row.ljust(width, bytes([filler])) for row in rows), np.uint8).reshape(-1, width)
