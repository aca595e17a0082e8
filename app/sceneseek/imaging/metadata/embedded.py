"""Finds the EXIF, XMP and IPTC in a photo's file, without decoding a pixel."""

import contextlib
import errno
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from PIL import Image, IptcImagePlugin, JpegImagePlugin, PngImagePlugin
from PIL.ExifTags import IFD, TAGS
from PIL.ExifTags import Base as Tag

from sceneseek.imaging import formats
from sceneseek.imaging.readers import heif

ENDS = 2**20  # bytes at either end of a file that are searched, where no library opens its container
XMP_PACKET = re.compile(rb"<x:x[am]pmeta.*?</x:x[am]pmeta>", re.DOTALL)  # as the XMP specification allows
EXIF_BLOCK = re.compile(rb"(?:Exif\0{2,4}|Exif->JP2|CMT[12]|TTW.{4})(?=II\*\0|MM\0\*)", re.DOTALL)  # JXL, JP2, CR3, MRW
COMPRESSED_BOX = re.compile(rb"(.{4})brob(Exif|xml )", re.DOTALL)  # of JPEG XL
IPTC, EXIF, XMP = 0x404, 0x422, 0x424  # Photoshop's resources
WANTED = (
    Tag.DateTimeOriginal, Tag.DateTimeDigitized, Tag.DateTime, Tag.Make, Tag.Model, Tag.LensModel,
    Tag.Artist, Tag.Copyright, Tag.Rating, Tag.XPKeywords,
)  # fmt: skip


@dataclass
class Embedded:
    exif: dict[str, Any] = field(default_factory=dict)  # by name, from the main and the EXIF directory, and never GPS
    xmp: bytes = b""
    iptc: bytes = b""
    is_raw: bool = False

    def add_exif(self, data: bytes) -> None:
        with contextlib.suppress(Exception):
            exif = Image.Exif()
            exif.load(data)
            self._add_directory(exif)
            self._add_directory(exif.get_ifd(IFD.Exif))

    def _add_directory(self, tags: Mapping[int, Any]) -> None:
        self.exif |= {TAGS[tag]: tags[tag] for tag in WANTED if tags.get(tag)}

    def iptc_fields(self) -> dict[tuple[int, int], Any]:
        holder = JpegImagePlugin.JpegImageFile.__new__(JpegImagePlugin.JpegImageFile)  # Pillow reads only an image's
        holder.info = {"photoshop": {IPTC: self.iptc}}
        with contextlib.suppress(Exception):
            return IptcImagePlugin.getiptcinfo(holder) or {}
        return {}


def read_embedded(file: BinaryIO) -> Embedded:
    """All that can be read. Damaged metadata never costs a picture."""
    found, kind = Embedded(), formats.identify(file.read(formats.HEADER))
    file.seek(0)
    try:
        if kind == "TIFF":
            _from_tiff(file, found)
        elif kind in ("RAW", "JPEG XL", "JPEG 2000"):
            _by_searching(file, found)
        elif kind:
            _from_pillow(file, kind, found)
        found.is_raw |= kind == "RAW"
        if found.is_raw and "DateTimeOriginal" not in found.exif:
            _from_libraw(file, found)
    except Exception as error:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)):
            raise
    return found


def _from_pillow(file: BinaryIO, kind: str, found: Embedded) -> None:
    image = heif.inspect(file)[0] if kind in ("HEIF", "AVIF") else Image.open(file, formats=[kind])
    info: dict[Any, Any] = image.info | (_png_chunks(file) if kind == "PNG" else {})
    resources = info.get("photoshop") or {id: data for id, _, data in getattr(image, "resources", ())}
    found.xmp, found.iptc = info.get("xmp") or resources.get(XMP, b""), resources.get(IPTC, b"")
    if profile := info.get("Raw profile type exif"):  # as ImageMagick writes it
        found.add_exif(bytes.fromhex("".join(profile.split("\n")[3:])))
    if exif := info.get("exif") or resources.get(EXIF):
        found.add_exif(exif)


def _png_chunks(file: BinaryIO) -> dict[Any, Any]:
    """Metadata may follow the pixels, where Pillow finds it only by decoding them."""
    file.seek(8)
    stream = PngImagePlugin.PngStream(file)
    with contextlib.suppress(Exception):
        while (chunk := stream.read())[0] != b"IEND":
            if chunk[0] in (b"iTXt", b"zTXt", b"eXIf"):
                stream.call(*chunk)
            file.seek(chunk[1] + chunk[2] + 4)
    return stream.im_info


def _from_tiff(file: BinaryIO, found: Embedded) -> None:
    from sceneseek.imaging.readers import tiff

    with tiff.open_tiff(file) as opened:
        pages = tiff.pages(opened)
        found.is_raw = tiff.is_camera_raw(pages)
        for tags in (tiff.main_page(pages).tags, pages[0].tags):
            found.xmp = _tag_bytes(file, tags.get(Tag.XMLPacket)) or found.xmp
            found.iptc = _tag_bytes(file, tags.get(Tag.IPTCNAA)) or found.iptc
            named = {TAGS[tag]: tags.valueof(tag) for tag in WANTED} | tags.valueof(IFD.Exif, {})
            found.exif |= {TAGS[tag]: value for tag in WANTED if (value := named.get(TAGS[tag]))}


def _tag_bytes(file: BinaryIO, tag: Any) -> bytes:
    """As they are stored, since writers give these tags all manner of types."""
    if tag is None:
        return b""
    file.seek(tag.valueoffset)
    return file.read(tag.valuebytecount)


def _by_searching(file: BinaryIO, found: Embedded) -> None:
    import imagecodecs

    data = file.read(ENDS)
    if data.startswith((b"II", b"MM")):  # a RAW file that is a TIFF but for its signature
        found.add_exif((b"II*\0" if data[:1] == b"I" else b"MM\0*") + data[4:])
    file.seek(max(ENDS, file.seek(0, 2) - ENDS))
    data += file.read(ENDS)
    for box in list(COMPRESSED_BOX.finditer(data))[:2]:
        packed = data[box.end() : box.start() + int.from_bytes(box[1])]
        data += box[2] + bytes(imagecodecs.brotli_decode(packed, out=ENDS))
    for block in list(EXIF_BLOCK.finditer(data))[:2]:
        found.add_exif(data[block.end() :])
    found.xmp = packet[0] if (packet := XMP_PACKET.search(data)) else b""


def _from_libraw(file: BinaryIO, found: Embedded) -> None:
    """Where a maker keeps the time in a place of its own, LibRaw puts it in the preview's EXIF."""
    from sceneseek.imaging.readers import camera_raw

    with camera_raw.opened(file) as raw:
        if isinstance(preview := camera_raw.preview(raw), bytes):
            own = found.exif.copy()
            found.add_exif(Image.open(io.BytesIO(preview), formats=["JPEG"]).info["exif"])
            found.exif |= own
