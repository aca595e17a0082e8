"""A search's results as a list that also suits pandas and notebooks."""

import base64
import html
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from sceneseek.errors import SceneseekError
from sceneseek.schemas.records import Match

SHOWN = 60  # thumbnails in a notebook


class Matches(list[Match]):
    """`unseen` counts the photos that a search by words left out, since that model has yet to see them."""

    def __init__(self, matches: Iterable[Match] = (), unseen: int = 0) -> None:
        super().__init__(matches)
        self.unseen = unseen
        self.thumbnail: Callable[[int], bytes] | None = None  # the library's, which gives one by id

    def __reduce__(self) -> tuple[Any, ...]:
        return Matches, (list(self), self.unseen)

    def to_pandas(self) -> Any:
        """A table with one row for each result, and one column for each field. It needs pandas."""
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
        source = f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
        return f'<img src="{source}" style="height:140px" alt="">' if data else ""
