"""Taking images away: as a table, or as a zip of their files."""

import functools
import io
import json
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, BinaryIO

from pydantic import JsonValue

from sceneseek.errors import SceneseekError
from sceneseek.schemas.records import Image
from sceneseek.transfer.spreadsheets import write_rows

COLUMNS = ("id", "name", "path", "width", "height", "taken", "sha256", "collection")
LATER_COLUMNS = ("rating", "caption")  # after the tags
ABSENT = "not-included.txt"
RESERVED = {*Image.model_fields, "distance"}
PREFIX = "metadata."  # on a key that would be taken for one of those


def as_csv(images: Sequence[Image]) -> Iterator[bytes]:
    """One column for each key of metadata. The file can be edited and imported again."""
    keys = sorted({key for image in images for key in image.metadata})
    headings = [PREFIX + key if key.casefold() in RESERVED or key.startswith(PREFIX) else key for key in keys]

    def row(image: Image) -> list[object]:
        cells = (as_cell(image.metadata.get(key)) for key in keys)
        first, later = ([getattr(image, column) for column in columns] for columns in (COLUMNS, LATER_COLUMNS))
        return [*first, "; ".join(image.tags), *later, *cells]

    return write_rows([[*COLUMNS, "tags", *LATER_COLUMNS, *headings], *map(row, images)])


def as_cell(value: JsonValue) -> str | float | None:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bool) else value


class _Outlet(io.RawIOBase):
    """Holds what a zip writer has written since it was last drained."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


class ZipStream:
    """Writes a zip as a stream, in bounded memory. The images that are left out are listed in `not-included.txt`."""

    def __init__(self) -> None:
        self._outlet, self._taken, self._absent = _Outlet(), {ABSENT}, list[str]()
        self._archive = zipfile.ZipFile(self._outlet, "w")

    def add(
        self, names: Sequence[str], image: Image, blocks: Iterable[bytes], time: datetime | None = None
    ) -> Iterator[bytes]:
        """Add a member under the first of `names` that is free, dated `time` or else now."""
        time = time if time and 1980 <= time.year < 2100 else datetime.now()
        info = zipfile.ZipInfo(self._unique(names, image), time.timetuple()[:6])
        with self._archive.open(info, "w", force_zip64=image.bytes > 2**30) as member:
            for block in blocks:
                member.write(block)
                yield self._outlet.drain()

    def leave_out(self, image: Image, reason: Exception) -> None:
        self._absent.append(f"{image.name}: {reason}\n")

    def close(self) -> Iterator[bytes]:
        if self._absent:
            self._archive.writestr(ABSENT, "".join(self._absent))
        self._archive.close()
        yield self._outlet.drain()

    def _unique(self, names: Sequence[str], image: Image) -> str:
        """A name that no other member has, even where case is ignored, and that stays below where it is unpacked."""
        safe = [name.replace("\\", "_").replace(":", "_") for name in names]
        name = next((name for name in safe if name.casefold() not in self._taken), safe[-1])
        while name.casefold() in self._taken:
            stem, ending = os.path.splitext(name)
            name = f"{stem} ({image.id}){ending}"
        self._taken.add(name.casefold())
        return name


def as_zip(images: Iterable[Image], open_original: Callable[[int], BinaryIO]) -> Iterator[bytes]:
    """A zip of the originals, each dated by its capture."""
    archive = ZipStream()
    for image in images:
        try:
            original = open_original(image.id)
        except SceneseekError as error:
            archive.leave_out(image, error)
            continue
        with original:
            yield from archive.add([image.name], image, iter(functools.partial(original.read, 2**20), b""), image.taken)
    yield from archive.close()
