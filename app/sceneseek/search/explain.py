"""Why a stored image matches a query. Each signal adds what it has to say."""

from typing import Any

from sceneseek.imaging.canvas import Box, Photo
from sceneseek.imaging.look import prominent_colours
from sceneseek.schemas.records import Explanation, View
from sceneseek.search.examples import Example, Examples


def explain(examples: Examples, query: Example, match: int | None, crop: Box | None, mirrored: bool) -> Explanation:
    signals, photo = examples.model.encoder.signals.values(), examples.photo(query, crop, thumbnail=True)

    def view(seen: Photo) -> View:
        parts = {name: part for each in signals for name, part in each.describe(seen).items()}
        return View(area=seen.area, colours=prominent_colours(seen.look), **parts)

    if match is None:
        return Explanation(cells=None, query=view(photo), match=None)
    codes, _ = examples.codes(match)
    differences: dict[str, Any] = {"cells": None}
    for signal in signals:
        differences |= signal.explain(photo.mirrored() if mirrored else photo, codes.of(signal))
    return Explanation(query=view(photo), match=view(examples.photo(match, thumbnail=True)), **differences)
