"""A search's results as a list that also suits pandas and notebooks."""

import base64
import html
import io
import math
from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, SupportsIndex, overload

import PIL.Image

from sceneseek.errors import MissingExtraError, SceneseekError
from sceneseek.schemas.records import Match

SHOWN = 60  # the most thumbnails that a notebook shows


class Matches(list[Match]):
    """A list of `Match`, the best first.

    `next_offset` is the `offset` of the next page, or None at the end. `unseen` counts the photos that a search by
    words left out, since the image-text model has yet to embed them.
    """

    def __init__(self, matches: Iterable[Match] = (), unseen: int = 0, next_offset: int | None = None) -> None:
        super().__init__(matches)
        self.unseen, self.next_offset = unseen, next_offset
        self.thumbnail: Callable[[int], bytes] | None = None  # returns a JPEG for an id; the library sets it

    def __reduce__(self) -> tuple[Any, ...]:
        return Matches, (list(self), self.unseen, self.next_offset)

    @overload
    def __getitem__(self, position: SupportsIndex) -> Match: ...
    @overload
    def __getitem__(self, position: slice) -> "Matches": ...
    def __getitem__(self, position: SupportsIndex | slice) -> "Match | Matches":
        if not isinstance(position, slice):
            return super().__getitem__(position)
        part = Matches(super().__getitem__(position), self.unseen)
        part.thumbnail = self.thumbnail
        return part

    def to_pandas(self) -> Any:
        """Return a table with one row for each result, and one column for each field. It needs pandas."""
        if not find_spec("pandas"):
            raise MissingExtraError("`to_pandas`", "pandas")
        return import_module("pandas").DataFrame([match.model_dump() for match in self], columns=[*Match.model_fields])

    def _repr_html_(self) -> str:
        figures = "".join(
            f'<figure style="margin:0">{self._picture(match)}'
            f"<figcaption>{match.id}: {html.escape(match.name)}<br>{match.distance:.3f}</figcaption></figure>"
            for match in self[:SHOWN]
        )
        return f'<div style="display:flex;flex-wrap:wrap;gap:8px;font-size:small">{figures}</div>'

    def _picture(self, match: Match) -> str:
        try:
            data = self.thumbnail(match.id) if self.thumbnail else b""
        except SceneseekError:
            data = b""
        if not data:
            return ""
        if match.box:
            data = _cropped(data, match.box)
        return f'<img src="data:image/jpeg;base64,{base64.b64encode(data).decode()}" style="height:140px" alt="">'


def _cropped(thumbnail: bytes, box: tuple[float, float, float, float]) -> bytes:
    """Cut a box out of a JPEG, with at least one pixel."""
    picture, output = PIL.Image.open(io.BytesIO(thumbnail)), io.BytesIO()
    (x0, y0, x1, y1), (width, height) = box, picture.size
    pixels = int(x0 * width), int(y0 * height), math.ceil(x1 * width), math.ceil(y1 * height)
    picture.crop(pixels).save(output, "JPEG", quality=90)
    return output.getvalue()
