"""Indexes the image-text model's vectors, which are computed later than the rows that they belong to."""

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
    """Holds a sketch of each vector in order of arrival, and the main index's row for each sketch."""

    def __init__(
        self, choice: TextModel, flat: FlatIndex | None = None, saved: Mapping[str, NDArray[Any]] | None = None
    ) -> None:
        self.choice, self.flat = choice, flat or FlatIndex(choice.length)
        self._rows = saved["word_rows"] if saved else np.zeros(0, np.int32)  # each sketch's row in the main index
        self._count, self._has_vector = len(self._rows), np.zeros(self._rows.max(initial=-1) + 1, np.bool_)
        self._has_vector[self._rows] = True

    def saved(self) -> dict[str, NDArray[Any]]:
        return {"word_rows": self._rows[: self._count]}

    def add(self, vectors: Mapping[int, bytes]) -> None:
        """Add vectors, given by their rows in the main index. A row that has a vector already is skipped."""
        self._has_vector = with_room(self._has_vector, max(vectors, default=-1) + 1, 0)
        rows = [row for row in vectors if not self._has_vector[row]]
        if not rows:
            return
        new = unit_vectors((vectors[row] for row in rows), self.choice.length)
        coordinates = torch.from_numpy(new) @ torch.from_numpy(rotation(self.choice.length))
        self.flat.add(quantise(coordinates * self.choice.length**0.5).numpy())
        end = self._count + len(rows)
        self._rows = with_room(self._rows, end, 0)
        self._rows[self._count : end] = rows
        self._has_vector[rows] = True
        self._count = end

    def unseen(self, flags: NDArray[np.bool_]) -> int:
        """Count the flagged rows that have no vector yet."""
        shared_length = min(len(flags), len(self._has_vector))
        return int(np.count_nonzero(flags) - np.count_nonzero(flags[:shared_length] & self._has_vector[:shared_length]))

    def nearest(
        self, phrase: NDArray[np.float32], count: int, flags: NDArray[np.bool_]
    ) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """Find the main index's rows that best match a phrase, best first, with their distances up to a constant."""
        allowed = AllowedRows.of(with_room(flags, len(self._has_vector), 0).take(self._rows[: self._count]), True)
        if not allowed.size:
            return self._rows[:0], np.zeros(0, np.float32)
        rotated = torch.from_numpy(phrase) @ torch.from_numpy(rotation(self.choice.length))
        probe = -rotated.numpy() / self.choice.length**0.5
        found, estimates = self.flat.lowest(probe, min(count, allowed.size), allowed)
        return self._rows[found], estimates
