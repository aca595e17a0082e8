"""Images as a CSV that can be edited and imported again."""

import json
import re
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from sceneseek.schemas.records import Image
from sceneseek.transfer.spreadsheets import write_rows

COLUMNS = ("id", "name", "path", "width", "height", "taken", "sha256", "collection")
LATER_COLUMNS = ("rating", "caption", "title")  # after the tags
RESERVED = {*Image.model_fields, "distance"}
PREFIX = "metadata."  # on a key that would be taken for one of those, or that a heading cannot hold
QUOTED_KEY = re.compile(r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"')  # a JSON string


def as_csv(images: Sequence[Image]) -> Iterator[bytes]:
    """One column for each key of metadata."""
    keys = sorted({key for image in images for key in image.metadata})

    def row(image: Image) -> list[object]:
        first, later = ([getattr(image, column) for column in columns] for columns in (COLUMNS, LATER_COLUMNS))
        return [*first, tags_cell(image), *later, *(as_cell(image.metadata.get(key)) for key in keys)]

    return write_rows([[*COLUMNS, "tags", *LATER_COLUMNS, *map(heading_of, keys)], *map(row, images)])


def tags_cell(image: Image) -> str:
    return "; ".join(image.tags)


def as_cell(value: JsonValue) -> str | float | None:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return value.replace("\0", "") if isinstance(value, str) else value


def heading_of(key: str) -> str:
    """A key that is empty, padded or has a NUL is written as a JSON string, since a heading loses those."""
    if not key or key != key.strip() or "\0" in key or QUOTED_KEY.fullmatch(key):
        return PREFIX + json.dumps(key, ensure_ascii=False)
    return PREFIX + key if key.casefold() in RESERVED or key.startswith(PREFIX) else key


def key_of(heading: str) -> str:
    """Undoes `heading_of`."""
    key = heading.removeprefix(PREFIX)
    return str(json.loads(key)) if key != heading and QUOTED_KEY.fullmatch(key) else key
