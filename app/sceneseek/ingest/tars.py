"""Reads tar archives, and finds the damage that tarfile misses.

tarfile takes a damaged header for the archive's end, and never reaches gzip's checksum.
"""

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
HEADER_BYTES = 2**20  # the most bytes of headers for one member
FIRST_HEADER_WITHIN = 2**26  # a file with no header in this many bytes is taken for no tar at all
ZEROS_BETWEEN = tarfile.RECORDSIZE + tarfile.BLOCKSIZE  # the most bytes of padding between two joined archives
ZEROS_AT_END = ZEROS_BETWEEN + 2**20  # the most padding at the end, where tapes round up to a large record

Check = Callable[[int], None]  # takes the bytes expanded so far, and raises if they are too many


@dataclass(frozen=True)
class Entry:
    name: str
    size: int
    open: Callable[[], Any]
    is_link: bool = False


@dataclass(frozen=True)
class LostEntry:
    """A file, or a stretch of the archive, that cannot be taken."""

    name: str
    reason: str


class _NoEndError(EOFError):
    """The archive has no mark of its end, although any compression around it is whole."""


def entries(file: IO[bytes], check: Check) -> Iterator[Entry | LostEntry]:
    """Yield the files and links. A damaged header loses only its member, but damaged compressed data loses them all."""
    start = file.read(6)
    file.seek(0)
    decompress = next((opener for mark, opener in COMPRESSIONS.items() if start.startswith(mark)), None)
    if not decompress:
        yield from _walk(file, check)
        return
    with decompress(file) as stream:
        unverified_offset = _verify(stream, check)
        stream.seek(0)
        for entry in _walk(stream, check):
            if isinstance(entry, Entry) and stream.tell() == unverified_offset:
                yield LostEntry(entry.name, "the archive breaks off in it or just after it, so it may be corrupt")
            else:
                yield entry


def _verify(stream: IO[bytes], check: Check) -> int | None:
    """Read a compressed archive up to its checksum, and raise if that is wrong. Until then no member can be trusted.

    If the data breaks off before the checksum, it may be damaged and not merely cut. A member then counts as sound only
    if a good header follows it. In that case this returns the offset of the last member, which has none.
    """
    last = None
    try:
        for entry in _walk(stream, check):
            if isinstance(entry, Entry):
                last = stream.tell()
    except (_NoEndError, tarfile.TarError, TooLargeError):
        return None  # the next walk yields the members before this error, and then reports it
    except EOFError:
        return last
    except Exception as error:
        if not _is_decompressor_error(error):
            raise
        raise tarfile.ReadError(f"any of its files may be corrupt, so none was taken ({error})") from None
    return None


def _is_decompressor_error(error: Exception) -> bool:
    """Tell damaged data from a failing disk. bzip2 raises a bare OSError, which unlike a disk's has no number."""
    if type(error) is OSError:
        return error.errno is None
    return isinstance(error, zlib.error | lzma.LZMAError | gzip.BadGzipFile)


def _walk(stream: IO[bytes], check: Check) -> Iterator[Entry | LostEntry]:
    """Yield the entries of an uncompressed tar. It reads on past the end mark, since another tar may be joined on.

    A damaged header is skipped block by block until a sound one follows, and the whole stretch is one `LostEntry`.
    """
    limited = _LimitedReader(stream)
    tar = _ManualTar(fileobj=limited)
    found_any, has_end, lost = False, False, None
    zeros = 0  # bytes of zeros since the last member
    while found_any or stream.tell() < FIRST_HEADER_WITHIN:
        offset, limited.allowance = stream.tell(), HEADER_BYTES
        check(offset)
        try:
            header = tarfile.TarInfo.fromtarfile(tar)
        except tarfile.EmptyHeaderError:  # type: ignore[attr-defined]
            break
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            has_end, zeros = True, zeros + tarfile.BLOCKSIZE
        except (tarfile.TarError, ValueError):
            lost = lost or LostEntry(f"the file at byte {offset:,}", "its header is damaged")
        else:
            if lost:
                yield lost
            elif zeros > ZEROS_BETWEEN:
                yield _lost_to_zeros(offset - zeros, zeros)
            found_any, has_end, lost, zeros = True, False, None, 0
            check(max(tar.offset, header.size))
            if header.isfile():
                limited.allowance = math.inf
                yield Entry(header.name, header.size, functools.partial(tar.extractfile, header))
            elif header.islnk() or header.issym():
                yield Entry(header.name, 0, io.BytesIO, is_link=True)
            stream.seek(max(tar.offset, stream.tell()))
    if lost and not found_any:
        raise tarfile.ReadError("it has no sound header")
    if not has_end:
        raise _NoEndError("it stops before its end, so files may be missing")
    if lost:
        yield lost
    elif zeros > ZEROS_AT_END:
        yield _lost_to_zeros(stream.tell() - zeros, zeros)


def _lost_to_zeros(offset: int, length: int) -> LostEntry:
    """Report a long run of zeros, such as an unfinished download or the rescue of a failing disk leaves."""
    return LostEntry(f"the files from byte {offset:,}", f"{length:,} bytes are zeros, so files may be missing")


class _ManualTar(tarfile.TarFile):
    """A tar that reads no header by itself."""

    def next(self) -> None:
        return None


class _LimitedReader(io.RawIOBase):
    """Limits what tarfile reads between members, since it reads a header into memory whatever size that claims."""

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
