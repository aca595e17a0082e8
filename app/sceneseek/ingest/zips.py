"""Adds what zipfile lacks: names as other programs write them, Deflate64, and a check of the directory."""

import bz2
import contextlib
import copy
import functools
import io
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from importlib.util import find_spec
from typing import IO, Any

UTF8_FLAG = 0x800
UNICODE_PATH = 0x7075  # the id of the extra field that holds a name in UTF-8
DEFLATE64 = 9  # a compression method, which Windows uses for large zips
# The Unix file type of a symbolic link, and the most bytes that its target can have.
LINK, LONGEST_LINK = 0o12, 4096
END_RECORD, END_RECORD_64, FIRST_RECORD = b"PK\5\6", b"PK\6\6", b"PK\3\4"
END_WITHIN = 2**16 + 128  # the end records and the longest comment fit in this many last bytes


def is_folder(info: zipfile.ZipInfo) -> bool:
    """Whether an entry is a folder. One flipped bit can make a file look like one, so its size is checked too."""
    return info.filename.endswith("/") and info.file_size == 0


def is_link(info: zipfile.ZipInfo) -> bool:
    return info.external_attr >> 28 == LINK and info.file_size <= LONGEST_LINK


def require_all_listed(zipped: zipfile.ZipFile, file: IO[bytes]) -> None:
    """Raise if the zip has files that zipfile does not list.

    zipfile stops silently where a damaged entry swallows the later ones, and reads only the last of several joined
    zips.
    """
    listed = zipped.infolist()
    file.seek(max(0, file.seek(0, io.SEEK_END) - END_WITHIN))
    tail = file.read()
    before, _, record = tail.rpartition(END_RECORD)
    count = int.from_bytes(record[6:8], "little")  # the number of entries that the end record declares
    if count == 0xFFFF and END_RECORD_64 in before:
        count = int.from_bytes(before.rpartition(END_RECORD_64)[2][28:36], "little")
    if count > len(listed):
        raise zipfile.BadZipFile(f"its directory lists only {len(listed):,} of its {count:,} entries")
    file.seek(0)
    if file.read(4) == FIRST_RECORD and all(info.header_offset for info in listed):
        raise zipfile.BadZipFile("it begins with files that its directory does not list")


def name(info: zipfile.ZipInfo) -> str:
    """Return a member's name. WinZip and 7-Zip put it in an extra field, and macOS writes UTF-8 without saying so."""
    if info.flag_bits & UTF8_FLAG:
        return info.filename
    stored, extra = info.orig_filename.encode("cp437"), info.extra
    while extra:
        kind, end = int.from_bytes(extra[:2], "little"), 4 + int.from_bytes(extra[2:4], "little")
        if kind == UNICODE_PATH and int.from_bytes(extra[5:9], "little") == zlib.crc32(stored):
            return extra[9:end].decode(errors="replace")
        extra = extra[end:]
    with contextlib.suppress(UnicodeError):
        return stored.decode()
    return info.filename


@contextlib.contextmanager
def open_member(zipped: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    """Open a member for reading.

    Deflate64 and bzip2 are unpacked here. zipfile lacks the first, and with the second it would hold all that a block
    expands to, whatever size is declared.
    """
    if info.compress_type not in (DEFLATE64, zipfile.ZIP_BZIP2):
        with zipped.open(info) as member:
            yield member
        return
    # Open the member as if it were stored, to get its compressed bytes. Without a CRC, zipfile checks no checksum.
    packed = copy.copy(info)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, info.compress_size
    del packed.CRC
    with zipped.open(packed) as stream, tempfile.SpooledTemporaryFile(2**22) as unpacked:
        if info.compress_type == DEFLATE64:
            blocks = map(_inflater().inflate, iter(functools.partial(stream.read, 2**12), b""))
        else:
            blocks = map(bytes, iter(functools.partial(bz2.BZ2File(stream).read, 2**20), b""))
        checksum = 0
        for block in blocks:
            checksum = zlib.crc32(block, checksum)
            unpacked.write(block)
            if unpacked.tell() > info.file_size:
                break
        if (checksum, unpacked.tell()) != (info.CRC, info.file_size):
            raise zipfile.BadZipFile("it fails its checksum")
        unpacked.seek(0)
        yield unpacked


def _inflater() -> Any:
    if not find_spec("inflate64"):  # that package has no wheels for Python 3.15
        raise NotImplementedError("Deflate64 needs the package inflate64: install it, or unpack the zip first")
    import inflate64

    return inflate64.Inflater()
