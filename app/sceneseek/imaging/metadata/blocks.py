"""Collects the blocks of metadata in a photo's file, and unwraps those that several formats store alike."""

import contextlib
import errno
import io
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from PIL import Image, IptcImagePlugin
from PIL.ExifTags import IFD, TAGS
from PIL.ExifTags import Base as Tag

EXIF_HEADER, XMP_HEADER = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0"  # how a JPEG's APP1 segments begin
PHOTOSHOP_HEADER, RESOURCE_MARK = b"Photoshop 3.0\0", b"8BIM"
IPTC_RESOURCE, EXIF_RESOURCE, XMP_RESOURCE = 0x404, 0x422, 0x424
WANTED = (
    Tag.DateTimeOriginal, Tag.DateTimeDigitized, Tag.DateTime, Tag.Make, Tag.Model, Tag.LensModel, Tag.FocalLength,
    Tag.FNumber, Tag.ISOSpeedRatings, Tag.RecommendedExposureIndex, Tag.Artist, Tag.Copyright, Tag.Rating,
    Tag.ImageDescription, Tag.XPKeywords, Tag.XPTitle,
)  # fmt: skip


@contextlib.contextmanager
def skipping_damage() -> Iterator[None]:
    """Give up on a damaged part of the metadata, whatever its parser raises. A fault of the drive is still raised."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)):
            raise


@dataclass
class Blocks:
    """Collects what a reader finds. Where a file has an EXIF tag or its IPTC twice, the first counts."""

    exif: dict[str, Any] = field(default_factory=dict)  # tags by name, from the main and EXIF directories; never GPS
    xmp: list[bytes] = field(default_factory=list)
    iptc: dict[Any, Any] = field(default_factory=dict)  # datasets, by record and number
    is_raw: bool = False

    def add_exif(self, data: bytes) -> None:
        with skipping_damage():
            self.add_directories(io.BytesIO(data.removeprefix(EXIF_HEADER).removeprefix(EXIF_HEADER)))

    def add_directories(self, file: BinaryIO) -> Image.Exif:
        """Read a TIFF structure's first directory and its EXIF directory. The signature is ignored, since it varies."""
        header, exif = file.read(8), Image.Exif()
        exif.endian = "<" if header.startswith(b"II") else ">"
        [offset] = struct.unpack(f"{exif.endian}4xI", header)
        exif.load_from_fp(file, offset)
        with skipping_damage():
            self._add_tags(exif.get_ifd(IFD.Exif))
        self._add_tags(exif)
        packet = exif.get(Tag.XMLPacket)
        if isinstance(packet, bytes):
            self.add_xmp(packet)
        return exif

    def _add_tags(self, tags: Mapping[int, Any]) -> None:
        for tag in WANTED:
            with skipping_damage():
                if tags.get(tag):
                    self.exif.setdefault(TAGS[tag], tags[tag])

    def add_xmp(self, data: bytes) -> None:
        if data:
            self.xmp.append(data.removeprefix(XMP_HEADER).rstrip(b"\0"))

    def add_iptc(self, data: bytes) -> None:
        """Read IPTC's datasets, up to any damage.

        Pillow's parser fills `iptc` as it goes. It fails at the end, since it expects a picture to follow.
        """
        if not data or self.iptc:
            return
        parser: Any = IptcImagePlugin.IptcImageFile.__new__(IptcImagePlugin.IptcImageFile)
        parser.info, parser.fp = self.iptc, io.BytesIO(data)
        with skipping_damage():
            parser._open()

    def add_resources(self, data: bytes) -> None:
        """Read a run of Photoshop's resources. Each has an id, a padded name, a size and padded contents."""
        at = 0
        with skipping_damage():
            while data.startswith(RESOURCE_MARK, at):
                resource, name_length = struct.unpack_from(">HB", data, at + 4)
                start = at + 12 + name_length - name_length % 2
                size = int.from_bytes(data[start - 4 : start])
                self.add_resource(resource, data[start : start + size])
                at = start + size + size % 2

    def add_resource(self, resource: int, data: bytes) -> None:
        readers = {IPTC_RESOURCE: self.add_iptc, EXIF_RESOURCE: self.add_exif, XMP_RESOURCE: self.add_xmp}
        if resource in readers:
            readers[resource](data)
