"""What zipfile leaves undone: names as other programs write them, and Deflate64."""

import bz2
import contextlib
import copy
import functools
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from importlib.util import find_spec
from typing import IO, Any

UTF8_FLAG = 0x800
UNICODE_PATH = 0x7075  # an extra field
DEFLATE64 = 9  # which Windows writes for large zips


def name(info: zipfile.ZipInfo) -> str:
    """WinZip and 7-Zip put a name's true form in an extra field. macOS writes UTF-8 without saying so."""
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
    """bzip2 is unpacked here too, since zipfile would hold all that a block expands to, whatever size is declared."""
    if info.compress_type not in (DEFLATE64, zipfile.ZIP_BZIP2):
        with zipped.open(info) as member:
            yield member
        return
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
            if unpacked.tell() + unpacked.write(block) > info.file_size:
                break
        if (checksum, unpacked.tell()) != (info.CRC, info.file_size):
            raise zipfile.BadZipFile("it fails its checksum")
        unpacked.seek(0)
        yield unpacked


def _inflater() -> Any:
    if not find_spec("inflate64"):  # which has no wheels for Python 3.15
        raise NotImplementedError("Deflate64 needs the package inflate64: install it, or unpack the zip first")
    import inflate64

    return inflate64.Inflater()
