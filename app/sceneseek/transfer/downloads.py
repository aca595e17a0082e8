"""Zips that are written as they are downloaded."""

import functools
import io
import os
import stat
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import Any, BinaryIO

from sceneseek.errors import SceneseekError
from sceneseek.schemas.records import Image

ABSENT = "not-included.txt"
FILE_MODE = stat.S_IFREG | 0o644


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
        self._outlet, self._absent = _Outlet(), list[str]()
        self._archive = zipfile.ZipFile(self._outlet, "w")

    def __contains__(self, name: str) -> bool:
        return name in self._archive.NameToInfo

    def add(self, name: str, blocks: Iterable[bytes], size: int, time: datetime | None = None) -> Iterator[bytes]:
        """Add a member, dated `time` or else now."""
        time = time if time and 1980 <= time.year < 2100 else datetime.now()
        info = zipfile.ZipInfo(name, time.timetuple()[:6])
        info.external_attr = FILE_MODE << 16
        with self._archive.open(info, "w", force_zip64=size > 2**30) as member:
            for block in blocks:
                member.write(block)
                yield self._outlet.drain()

    def leave_out(self, name: str, reason: Exception) -> None:
        self._absent.append(" ".join(f"{name}: {reason}".splitlines()) + "\n")

    def close(self, comment: str = "") -> Iterator[bytes]:
        """`unzip` prints the comment."""
        if self._absent:
            listing = "".join(self._absent).encode(errors="replace")
            yield from self.add(ABSENT, [listing], len(listing))
        self._archive.comment = comment.encode()[: zipfile.ZIP_MAX_COMMENT]
        self._archive.close()
        yield self._outlet.drain()


def as_zip(images: Iterable[Image], open_original: Callable[[int], BinaryIO]) -> Iterator[bytes]:
    """A zip of the originals, each dated by its capture."""
    archive, taken = ZipStream(), {ABSENT}
    for image in images:
        try:
            original = open_original(image.id)
        except SceneseekError as error:
            archive.leave_out(image.name, error)
            continue
        name = _free_name(image, taken)
        taken.add(name.casefold())
        with original:
            yield from archive.add(name, iter(functools.partial(original.read, 2**20), b""), image.bytes, image.taken)
    yield from archive.close()


def _free_name(image: Image, taken: Collection[str]) -> str:
    """A name that no other member has, even where case is ignored, and that stays below where it is unpacked."""
    name = image.name.replace("\\", "_").replace(":", "_")
    while name.casefold() in taken:
        stem, ending = os.path.splitext(name)
        name = f"{stem} ({image.id}){ending}"
    return name
