"""The image-text model's vectors, as sketches of their own. They arrive later than the rows that they belong to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sceneseek.imaging.vectors import unit_vectors
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.flat import FlatIndex
from sceneseek.search.growing import with_room
from sceneseek.signals.sketch import quantise
from sceneseek.signals.words import TextModel, rotation


class WordIndex:
    def __init__(
        self, choice: TextModel, flat: FlatIndex | None = None, saved: Mapping[str, NDArray[Any]] | None = None
    ) -> None:
        self.choice, self.flat = choice, flat or FlatIndex(choice.length)
        self._rows = saved["word_rows"] if saved else np.zeros(0, np.int32)  # in the main index, of each sketch
        self._count, self._seen = len(self._rows), np.zeros(self._rows.max(initial=-1) + 1, np.bool_)
        self._seen[self._rows] = True

    def saved(self) -> dict[str, NDArray[Any]]:
        return {"word_rows": self._rows[: self._count]}

    def add(self, vectors: Mapping[int, bytes]) -> None:
        self._seen = with_room(self._seen, max(vectors, default=-1) + 1, 0)
        rows = [row for row in vectors if not self._seen[row]]
        if not rows:
            return
        new = unit_vectors((vectors[row] for row in rows), self.choice.length)
        coordinates = torch.from_numpy(new) @ torch.from_numpy(rotation(self.choice.length))
        self.flat.add(quantise(coordinates * self.choice.length**0.5).numpy())
        end = self._count + len(rows)
        self._rows = with_room(self._rows, end, 0)
        self._rows[self._count : end] = rows
        self._seen[rows] = True
        self._count = end

    def unseen(self, flags: NDArray[np.bool_]) -> int:
        both = min(len(flags), len(self._seen))
        return int(np.count_nonzero(flags) - np.count_nonzero(flags[:both] & self._seen[:both]))

    def nearest(
        self, phrase: NDArray[np.float32], count: int, flags: NDArray[np.bool_]
    ) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """Rows of the main index, the likeliest first, with their estimated distances less a constant."""
        allowed = AllowedRows.of(with_room(flags, len(self._seen), 0).take(self._rows[: self._count]), True)
        if not allowed.size:
            return self._rows[:0], np.zeros(0, np.float32)
        turned = torch.from_numpy(phrase) @ torch.from_numpy(rotation(self.choice.length))
        probe = -turned.numpy() / self.choice.length**0.5
        found, estimates = self.flat.lowest(probe, min(count, allowed.size), allowed)
        return self._rows[found], estimates
