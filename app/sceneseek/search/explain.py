"""Explains why a stored image matches a query. Each signal adds its own part."""

from typing import Any

from sceneseek.errors import InvalidRequestError
from sceneseek.imaging.appearance import prominent_colours
from sceneseek.imaging.canvas import Box, Photo
from sceneseek.schemas.records import Explanation, View
from sceneseek.schemas.requests import Compared
from sceneseek.search.examples import Example, Examples


def explain(examples: Examples, query: Example, match: int | None, parts: Compared, mirrored: bool) -> Explanation:
    """Describe the query; and if there is a match, describe that too and compare the two."""
    crop, box = (Box(*part) if part else None for part in (parts.crop, parts.box))
    if box and match is None:
        raise InvalidRequestError("`box` is a part of the match, so it needs one")
    signals, photo = examples.model.encoder.signals.values(), examples.photo(query, crop, thumbnail=True)

    def view(seen: Photo) -> View:
        parts = {name: part for each in signals for name, part in each.describe(seen).items()}
        return View(area=seen.area, colours=prominent_colours(seen.appearance), **parts)

    if match is None:
        return Explanation(cells=None, query=view(photo), match=None)
    codes, _ = examples.codes(match, box)
    differences: dict[str, Any] = {"cells": None}
    for signal in signals:
        differences |= signal.explain(photo.mirrored() if mirrored else photo, codes.of(signal))
    return Explanation(query=view(photo), match=view(examples.photo(match, box, thumbnail=True)), **differences)
