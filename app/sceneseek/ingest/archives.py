"""Zip and tar archives, read as streams. A member's name is only ever a label."""

import bz2
import contextlib
import errno
import functools
import gzip
import io
import lzma
import math
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from sceneseek.errors import DiskFullError, TooLargeError
from sceneseek.imaging import formats, locations
from sceneseek.ingest import zips
from sceneseek.schemas.limits import MAX_EXPANSION

SUFFIXES = (".zip", ".cbz", ".tar", ".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz")
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)
COMPRESSIONS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
HEADER_BYTES = 2**20  # of one member of a tar
SMALL_ARCHIVE = 256 * 2**20  # any archive may expand to this


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Callable[[], Any]


def is_archive(file: IO[bytes], name: str) -> bool:
    """By content; or by name, so that a damaged archive is reported as one."""
    file.seek(0)
    header = file.read(262)
    file.seek(0)
    packed = header.startswith((b"PK\3\4", b"PK\5\6", *COMPRESSIONS)) or header[257:] == b"ustar"
    return not formats.identify(header) and (packed or name.lower().endswith(SUFFIXES))


def require_damage(error: Exception) -> None:
    """Raise an error again unless it is the archive's own fault. One of the disk or the store must fail the job."""
    if locations.is_disk_full(error):
        raise DiskFullError(f"the disk of {tempfile.gettempdir()}, where archives are unpacked, is full") from None
    # Decompressors raise a bare OSError, and a seek to a damaged offset is invalid.
    if isinstance(error, OSError) and (
        type(error) not in (OSError, gzip.BadGzipFile) or error.errno not in (None, errno.EINVAL)
    ):
        raise error


def members(file: IO[bytes], size: int) -> Iterator[Member]:
    """The regular files, each of which must be read before the next is asked for. Raises one of `DAMAGE`."""
    start = file.read(6)
    file.seek(0)
    room = max(SMALL_ARCHIVE, MAX_EXPANSION * size)
    return _zip_members(file, room) if start.startswith(b"PK") else _tar_members(file, start, room)


def _require_within(room: int, expanded: int) -> None:
    if expanded > room:
        raise TooLargeError(f"the archive expands to more than the limit of {MAX_EXPANSION} times its size")


def _zip_members(file: IO[bytes], room: int) -> Iterator[Member]:
    with zipfile.ZipFile(file) as zipped:
        regular = [info for info in zipped.infolist() if not info.is_dir() and info.external_attr >> 28 != 0o12]
        _require_within(room, sum(info.file_size + 512 for info in regular))  # reading stops at a declared size
        for info in regular:
            yield Member(tidy_name(zips.name(info)), info.file_size, functools.partial(zips.open_member, zipped, info))


def _tar_members(file: IO[bytes], start: bytes, room: int) -> Iterator[Member]:
    """These modules read any number of compressed streams in a row, as pigz and pbzip2 write them."""
    opener = next((opener for mark, opener in COMPRESSIONS.items() if start.startswith(mark)), contextlib.nullcontext)
    with opener(file) as stream, tarfile.TarFile(fileobj=(metered := _Metered(stream))) as tar:
        while entry := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]
            _require_within(room, max(tar.offset, entry.size))
            if entry.isfile():
                metered.allowance = math.inf
                yield Member(tidy_name(entry.name), entry.size, functools.partial(tar.extractfile, entry))
            metered.allowance = HEADER_BYTES


class _Metered(io.RawIOBase):
    """Limits what tarfile reads between members, since it holds a header in memory whatever size that claims."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.allowance = stream, float(HEADER_BYTES)

    def read(self, size: int = -1) -> bytes:
        self.allowance -= size
        if size < 0 or self.allowance < 0:
            raise TooLargeError(f"a header in the archive is larger than the limit of {HEADER_BYTES // 2**20} MiB")
        return self._stream.read(size)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()


def tidy_name(name: str) -> str:
    """A relative path with forward slashes."""
    return (
        "/".join(part for part in locations.display(name).replace("\\", "/").split("/") if part not in ("", ".", ".."))
        or "unnamed"
    )
