"""Reads zip and tar archives as streams. A member's name is only a label, and is never used as a path on disk."""

import errno
import functools
import gzip
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, NoReturn

from sceneseek.errors import DiskFullError, TooLargeError
from sceneseek.imaging import formats, locations
from sceneseek.ingest import tars, zips
from sceneseek.schemas.limits import MAX_EXPANSION, MAX_FOLDERS, MAX_NAME

SUFFIXES = (".zip", ".cbz", ".tar", ".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz")
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)
SMALL_ARCHIVE = 256 * 2**20  # any archive may expand to this many bytes, whatever MAX_EXPANSION allows


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Callable[[], Any]
    is_link: bool = False  # links are never followed


def is_archive(file: IO[bytes], name: str) -> bool:
    """Tell an archive by its first bytes; or by its name, so that a damaged one is reported as such."""
    file.seek(0)
    header = file.read(262)
    file.seek(0)
    packed = header.startswith((b"PK\3\4", b"PK\5\6", *tars.COMPRESSIONS)) or header[257:] == b"ustar"
    return not formats.identify(header) and (packed or name.lower().endswith(SUFFIXES))


def reraise_unless_damage(error: Exception) -> None:
    """Raise an error again unless the archive is at fault. An error of the disk or the store must fail the job."""
    if locations.is_disk_full(error):
        raise DiskFullError(f"the disk of {tempfile.gettempdir()}, where archives are unpacked, is full") from None
    # Two kinds of OSError mean damage: a decompressor's, which has no errno, and EINVAL from a seek to a bad offset.
    if isinstance(error, OSError) and (
        type(error) not in (OSError, gzip.BadGzipFile) or error.errno not in (None, errno.EINVAL)
    ):
        raise error


def members(file: IO[bytes], size: int) -> Iterator[Member]:
    """Yield an archive's files and links. Each must be read before the next is asked for.

    A damaged archive raises one of `DAMAGE`. So does opening a member that is damaged, or whose name is past the
    limits, but the other members can then still be read.
    """
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    check = functools.partial(_require_within, max(SMALL_ARCHIVE, MAX_EXPANSION * size))
    return _zip_members(file, check) if is_zip else _tar_members(file, check)


def tidy_name(name: str) -> str:
    """Return the name of a member or an upload as a relative path with forward slashes. It refuses a very long one."""
    parts = [part for part in locations.display(name).replace("\\", "/").split("/") if part not in ("", ".", "..")]
    tidy = "/".join(parts) or "unnamed"
    if not is_within_limits(tidy):
        raise TooLargeError(
            f"the name {_shortened(tidy)} is past the limit of {MAX_NAME:,} characters and {MAX_FOLDERS} folders"
        )
    return tidy


def is_within_limits(name: str) -> bool:
    return len(name) <= MAX_NAME and name.count("/") <= MAX_FOLDERS


def _shortened(name: str) -> str:
    """Keep only the end of a name, for a message that says it is too long."""
    return "…" + name[-60:]


def _require_within(room: int, expanded: int) -> None:
    if expanded > room:
        raise TooLargeError(f"the archive expands to more than the limit of {MAX_EXPANSION} times its size")


def _zip_members(file: IO[bytes], check: Callable[[int], None]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as zipped:
        files = [info for info in zipped.infolist() if not zips.is_folder(info)]
        check(sum(info.file_size + 512 for info in files))  # zipfile never reads past a member's declared size
        for info in files:
            opener = functools.partial(zips.open_member, zipped, info)
            yield _member(zips.name(info), info.file_size, opener, zips.is_link(info))
        zips.require_all_listed(zipped, file)


def _tar_members(file: IO[bytes], check: Callable[[int], None]) -> Iterator[Member]:
    for entry in tars.entries(file, check):
        if isinstance(entry, tars.LostEntry):
            yield _member(entry.name, 0, functools.partial(_refuse, entry.reason))
        else:
            yield _member(entry.name, entry.size, entry.open, entry.is_link)


def _member(name: str, size: int, open: Callable[[], Any], is_link: bool = False) -> Member:
    try:
        return Member(tidy_name(name), size, open, is_link)
    except TooLargeError as error:
        return Member(_shortened(locations.display(name)), 0, functools.partial(_refuse, str(error)))


def _refuse(reason: str) -> NoReturn:
    raise ValueError(reason)
