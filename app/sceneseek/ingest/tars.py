"""What tarfile leaves undone: it takes a damaged header for the archive's end, and never reaches gzip's checksum."""

import bz2
import functools
import gzip
import io
import lzma
import math
import tarfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from sceneseek.errors import TooLargeError

# These modules read any number of compressed streams in a row, as pigz and pbzip2 write them.
COMPRESSIONS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
HEADER_BYTES = 2**20  # of one member
FIRST_HEADER_WITHIN = 2**26  # bytes, beyond which a file is taken for no tar at all

Check = Callable[[int], None]  # is told how far the archive has expanded, and may refuse it


@dataclass(frozen=True)
class Entry:
    name: str
    size: int
    open: Callable[[], Any]


@dataclass(frozen=True)
class LostEntry:
    """A stretch of the archive that begins with no sound header."""

    offset: int


def entries(file: IO[bytes], check: Check) -> Iterator[Entry | LostEntry]:
    """The regular files. Damage to a header costs that one member, and damage to compressed data all of them."""
    start = file.read(6)
    file.seek(0)
    decompress = next((opener for mark, opener in COMPRESSIONS.items() if start.startswith(mark)), None)
    if not decompress:
        yield from _walk(file, check)
        return
    with decompress(file) as stream:
        _require_intact(stream, check)
        stream.seek(0)
        yield from _walk(stream, check)


def _require_intact(stream: IO[bytes], check: Check) -> None:
    """Read up to the checksum. It covers all the members at once, so none can be trusted before it."""
    try:
        for _ in _walk(stream, check):
            pass
    except (EOFError, tarfile.TarError, TooLargeError):
        return  # the next walk gives what comes before, and then reports this
    except Exception as error:
        if not _is_decompressor_error(error):
            raise
        raise tarfile.ReadError(f"any of its files may be corrupt, so none was taken ({error})") from None


def _is_decompressor_error(error: Exception) -> bool:
    """bzip2's is a bare OSError, which unlike a disk's has no number."""
    if type(error) is OSError:
        return error.errno is None
    return isinstance(error, zlib.error | lzma.LZMAError | gzip.BadGzipFile)


def _walk(stream: IO[bytes], check: Check) -> Iterator[Entry | LostEntry]:
    """Go on past the zeros that end an archive, since another may have been joined to it."""
    metered = _Metered(stream)
    tar = _Unread(fileobj=metered)
    found_any, has_end, lost = False, False, None
    while found_any or stream.tell() < FIRST_HEADER_WITHIN:
        offset, metered.allowance = stream.tell(), HEADER_BYTES
        check(offset)
        try:
            header = tarfile.TarInfo.fromtarfile(tar)
        except tarfile.EmptyHeaderError:  # type: ignore[attr-defined]
            break
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            has_end = True
        except (tarfile.TarError, ValueError):
            lost = lost or LostEntry(offset)
        else:
            if lost:
                yield lost
            found_any, has_end, lost = True, False, None
            check(max(tar.offset, header.size))
            if header.isfile():
                metered.allowance = math.inf
                yield Entry(header.name, header.size, functools.partial(tar.extractfile, header))
            stream.seek(max(tar.offset, stream.tell()))
    if lost and not found_any:
        raise tarfile.ReadError("it has no sound header")
    if not has_end:
        raise EOFError("it stops before its end, so files may be missing")
    if lost:
        yield lost


class _Unread(tarfile.TarFile):
    """A tar that reads no header by itself."""

    def next(self) -> None:
        return None


class _Metered(io.RawIOBase):
    """Limits what tarfile reads between members, since it holds a header in memory whatever size that claims."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.allowance = stream, float(HEADER_BYTES)

    def read(self, size: int = -1) -> bytes:
        self.allowance -= size
        if size < 0 or self.allowance < 0:
            raise TooLargeError(f"a header in the archive is larger than the limit of {HEADER_BYTES // 2**20} MiB")
        try:
            return self._stream.read(size)
        except gzip.BadGzipFile as error:
            if not str(error).startswith("Not a gzipped file"):
                raise
            return b""  # padding after the last stream, whose checksum was right

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()
