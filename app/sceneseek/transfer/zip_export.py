"""Exports photos and crops as a zip that is written while it is downloaded."""

import functools
import io
import itertools
import os
import posixpath
import stat
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import Any, BinaryIO

from sceneseek.errors import SceneseekError
from sceneseek.imaging.canvas import Box
from sceneseek.imaging.cutting import Cutout
from sceneseek.schemas.records import Image
from sceneseek.transfer.picks import Picked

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
        """Add the list of what was left out, and end the zip. `unzip` prints its `comment`."""
        if self._absent:
            listing = "".join(self._absent).encode(errors="replace")
            yield from self.add(ABSENT, [listing], len(listing))
        self._archive.comment = comment.encode()[: zipfile.ZIP_MAX_COMMENT]
        self._archive.close()
        yield self._outlet.drain()


def as_zip(
    picks: Iterable[Picked],
    open_original: Callable[[int, bool], BinaryIO],
    raw_name: Callable[[int], str | None],
    crop: Callable[[int, Box], Cutout],
) -> Iterator[bytes]:
    """Stream a zip with the crop of each pick that has a box, and the original of each other.

    An uploaded RAW file comes with its original. Each member is dated by its capture.
    """

    def files(image: Image, box: Box | None) -> Iterator[tuple[str, BinaryIO]]:
        if box:
            cutout = crop(image.id, box)
            yield posixpath.join(posixpath.dirname(image.name), cutout.name), io.BytesIO(cutout.data)
            return
        yield image.name, open_original(image.id, False)
        raw = raw_name(image.id) if image.root is None else None
        if raw:
            yield raw, open_original(image.id, True)

    archive, taken = ZipStream(), {ABSENT}
    for image, box in picks:
        try:
            for wanted, file in files(image, box):
                name = _free_name(wanted, image.id, taken)
                taken.add(name.casefold())
                with file:
                    size = file.seek(0, os.SEEK_END)
                    file.seek(0)
                    yield from archive.add(name, iter(functools.partial(file.read, 2**20), b""), size, image.taken)
        except SceneseekError as error:
            archive.leave_out(image.name, error)
    yield from archive.close()


def _free_name(name: str, image_id: int, taken: Collection[str]) -> str:
    """Choose a member's name that is unique, even ignoring case, and cannot point outside the unpacked folder."""
    stem, ending = os.path.splitext(name.replace("\\", "_").replace(":", "_"))
    marks = itertools.chain(["", f" ({image_id})"], (f" ({image_id}-{n})" for n in itertools.count(2)))
    return next(stem + mark + ending for mark in marks if (stem + mark + ending).casefold() not in taken)
