"""Zip and tar archives, read as streams. A member's name is only ever a label."""

import contextlib
import errno
import functools
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from gzip import BadGzipFile
from typing import IO, Any

from sceneseek.errors import DiskFullError, TooLargeError
from sceneseek.imaging import formats, locations
from sceneseek.schemas.limits import MAX_EXPANSION

SUFFIXES = (".zip", ".cbz", ".tar", ".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz")
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)
UTF8_FLAG = 0x800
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
    packed = header.startswith((b"PK\3\4", b"PK\5\6", b"\x1f\x8b", b"BZh", b"\xfd7zXZ")) or header[257:] == b"ustar"
    return not formats.identify(header) and (packed or name.lower().endswith(SUFFIXES))


def require_damage(error: Exception) -> None:
    """Raise an error again unless it is the archive's own fault. One of the disk or the store must fail the job."""
    if locations.is_disk_full(error):
        raise DiskFullError(f"the disk of {tempfile.gettempdir()}, where archives are unpacked, is full") from None
    # Decompressors raise a bare OSError, and a seek to a damaged offset is invalid.
    if isinstance(error, OSError) and (
        type(error) not in (OSError, BadGzipFile) or error.errno not in (None, errno.EINVAL)
    ):
        raise error


def members(file: IO[bytes], size: int) -> Iterator[Member]:
    """The regular files, each of which must be read before the next is asked for. Raises one of `DAMAGE`."""
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    if is_zip:
        with zipfile.ZipFile(file) as zipped:
            listed = [
                Member(tidy_name(_zip_name(info)), info.file_size, functools.partial(zipped.open, info))
                for info in zipped.infolist()
                if not info.is_dir() and info.external_attr >> 28 != 0o12  # nor a symbolic link
            ]
            yield from list(_within_limit(listed, size))  # a zip lists its members, so it is refused before the first
        return
    with tarfile.open(fileobj=file, mode="r|*") as tar:
        found = (
            Member(tidy_name(entry.name), entry.size, functools.partial(tar.extractfile, entry))
            for entry in tar
            if entry.isfile()
        )
        yield from _within_limit(found, size)


def _within_limit(found: Iterable[Member], size: int) -> Iterator[Member]:
    room = max(SMALL_ARCHIVE, MAX_EXPANSION * size)
    for member in found:
        room -= member.size + 512  # declared sizes bind, since reading stops at them
        if room < 0:
            raise TooLargeError(f"the archive expands to more than the limit of {MAX_EXPANSION} times its size")
        yield member


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without setting the flag that says so."""
    if not info.flag_bits & UTF8_FLAG:
        with contextlib.suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def tidy_name(name: str) -> str:
    """A relative path with forward slashes."""
    return (
        "/".join(part for part in locations.display(name).replace("\\", "/").split("/") if part not in ("", ".", ".."))
        or "unnamed"
    )
