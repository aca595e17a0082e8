"""Exports images as a CSV that can be edited and imported again."""

import json
import re
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from sceneseek.imaging.canvas import Box
from sceneseek.imaging.cutting import Rectangle
from sceneseek.schemas.records import Image
from sceneseek.transfer.picks import Picked
from sceneseek.transfer.spreadsheets import write_rows

COLUMNS = ("id", "name", "path", "width", "height", "taken", "sha256", "collection")
LATER_COLUMNS = ("rating", "caption", "title")  # after the tags
# The box is in shares of the image, and the other four columns are in pixels.
CROP_COLUMNS = ("crop.box", "crop.left", "crop.top", "crop.width", "crop.height")
RESERVED = {*Image.model_fields, "distance", *CROP_COLUMNS}
# Goes before a metadata key that clashes with a reserved column, or that a heading cannot hold as it is.
PREFIX = "metadata."
QUOTED_KEY = re.compile(r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"')  # a JSON string


def as_csv(picks: Sequence[Picked]) -> Iterator[bytes]:
    """Write a row for each pick, with a column for each key of metadata, and `CROP_COLUMNS` if any has a box."""
    keys = sorted({key for pick in picks for key in pick.image.metadata})
    crop_columns = CROP_COLUMNS if any(pick.box for pick in picks) else ()

    def row(image: Image, box: Box | None) -> list[object]:
        first = [getattr(image, column) for column in COLUMNS]
        later = [getattr(image, column) for column in LATER_COLUMNS]
        crop = _crop_cells(image, box) if box else [None] * len(crop_columns)
        return [*first, tags_cell(image), *later, *crop, *(as_cell(image.metadata.get(key)) for key in keys)]

    headings = [*COLUMNS, "tags", *LATER_COLUMNS, *crop_columns, *map(heading_of, keys)]
    return write_rows([headings, *(row(*pick) for pick in picks)])


def _crop_cells(image: Image, box: Box) -> Sequence[object]:
    return [",".join(f"{share:.7g}" for share in box), *Rectangle.of(box, (image.width, image.height))]


def tags_cell(image: Image) -> str:
    return "; ".join(image.tags)


def as_cell(value: JsonValue) -> str | float | None:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return value.replace("\0", "") if isinstance(value, str) else value


def heading_of(key: str) -> str:
    """Return the heading for a metadata key. A key that is empty, padded or has a NUL becomes a JSON string."""
    if not key or key != key.strip() or "\0" in key or QUOTED_KEY.fullmatch(key):
        return PREFIX + json.dumps(key, ensure_ascii=False)
    return PREFIX + key if key.casefold() in RESERVED or key.startswith(PREFIX) else key


def key_of(heading: str) -> str:
    """Undo `heading_of`."""
    key = heading.removeprefix(PREFIX)
    return str(json.loads(key)) if key != heading and QUOTED_KEY.fullmatch(key) else key
