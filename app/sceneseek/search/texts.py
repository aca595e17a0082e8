"""The text of every row of the index, which the filter `keyword` searches."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sceneseek.search import keywords
from sceneseek.search.growing import with_room
from sceneseek.search.kernels.cpu import keep_with_text


class RowTexts:
    """Keeps all texts in one array of bytes, as a segment for each row.

    A row whose text changes gets a new segment, and its old one is erased. Segment 0 is empty, for rows without text.
    """

    def __init__(self, saved: Mapping[str, NDArray[Any]] | None = None) -> None:
        self._text = saved["text"] if saved else np.zeros(0, np.uint8)
        self._ends = saved["ends"] if saved else np.zeros(1, np.int64)  # where each segment ends in the text
        self._segment_of = saved["segments"] if saved else np.zeros(0, np.int32)  # each row's segment
        self._rows, self._segments = len(self._segment_of), len(self._ends)

    def saved(self) -> dict[str, NDArray[Any]]:
        ends = self._ends[: self._segments]
        return {"text": self._text[: ends[-1]], "ends": ends, "segments": self._segment_of[: self._rows]}

    def set(self, texts_by_row: Mapping[int, Sequence[str | None]]) -> None:
        """Store each row's texts, such as its name, caption and tags."""
        self._rows = max(self._rows, max(texts_by_row, default=-1) + 1)
        self._segment_of = with_room(self._segment_of, self._rows, 0)
        changed = {}
        for row, texts in texts_by_row.items():
            joined = keywords.folded("\0".join(text for text in texts if text)) + b"\0"
            if joined != self._segment(row).tobytes():
                self.erase(row)
                changed[row] = joined
        self._append(changed)

    def erase(self, row: int) -> None:
        self._segment(row)[:] = 0

    def containing(self, phrase: str) -> NDArray[np.bool_]:
        """Say for each row whether its text has every word of a phrase."""
        found = np.ones(self._segments, np.bool_)
        found[0] = False
        for word in keywords.words(phrase):
            keep_with_text(np.frombuffer(bytearray(word), np.uint8), self._text, self._ends[: self._segments], found)
        return found.take(self._segment_of[: self._rows])

    def _segment(self, row: int) -> NDArray[np.uint8]:
        segment = self._segment_of[row]
        return self._text[self._ends[max(segment - 1, 0)] : self._ends[segment]]

    def _append(self, texts: Mapping[int, bytes]) -> None:
        added = np.frombuffer(b"".join(texts.values()), np.uint8)
        first, start = self._segments, self._ends[self._segments - 1]
        self._segments += len(texts)
        self._text = with_room(self._text, start + len(added), 0)
        self._text[start : start + len(added)] = added
        self._ends = with_room(self._ends, self._segments, 0)
        self._ends[first : self._segments] = start + np.cumsum([len(text) for text in texts.values()])
        self._segment_of[list(texts)] = range(first, self._segments)
