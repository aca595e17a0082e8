"""Finds the EXIF, XMP and IPTC in a photo's file, by following its structure and without decoding a pixel."""

import io
import os
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD, TAGS
from PIL.ExifTags import Base as Tag

from sceneseek.imaging import formats
from sceneseek.imaging.metadata.blocks import (
    EXIF_HEADER,
    PHOTOSHOP_HEADER,
    RESOURCE_MARK,
    WANTED,
    XMP_HEADER,
    Blocks,
    skipping_damage,
)
from sceneseek.imaging.readers import boxes, heif
from sceneseek.imaging.readers.boxes import Box
from sceneseek.schemas.limits import MAX_SIDECAR_BYTES

LARGEST_BLOCK = 4 * MAX_SIDECAR_BYTES  # Photoshop's history can make embedded XMP tens of megabytes
APP1, APP13, START_OF_SCAN = 0xE1, 0xED, 0xDA
MARKERS_WITH_LENGTH = {*range(0xC0, 0xD0), *range(0xDB, 0xFF)}
# This header is followed by 40 bytes: a digest, the whole packet's size, and this part's offset.
EXTENDED_XMP_HEADER = b"http://ns.adobe.com/xmp/extension/\0"
XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
IPTC_UUID = bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38")
CANON_UUID = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
EXIF_UUID = b"JpgTiffExif->JP2"
PANASONIC_ISO = 0x17
RAF_JPEG_POINTER = 84  # where Fujifilm's header says at which offset its JPEG starts


def read_embedded(file: BinaryIO) -> Blocks:
    """Collect all the metadata that can be read. Damaged metadata is skipped, so that the picture is still indexed."""
    kind = formats.identify(file.read(formats.HEADER))
    found = Blocks(is_raw=kind == "RAW")
    file.seek(0)
    with skipping_damage():
        if kind in READERS:
            READERS[kind](file, found)
    if found.is_raw and "DateTimeOriginal" not in found.exif:
        with skipping_damage():
            _from_preview(file, found)
    return found


def _from_jpeg(file: BinaryIO, found: Blocks) -> None:
    """Read a JPEG's segments. A segment holds 64 KiB at most, so each kind of block may be split over several."""
    parts: dict[bytes, list[bytes]] = {EXIF_HEADER: [], XMP_HEADER: [], EXTENDED_XMP_HEADER: [], PHOTOSHOP_HEADER: []}
    for segment in _jpeg_segments(file):
        for header, bodies in parts.items():
            if segment.startswith(header):
                bodies.append(segment.removeprefix(header))
    if parts[EXIF_HEADER]:
        found.add_exif(b"".join(parts[EXIF_HEADER]))
    for packet in parts[XMP_HEADER]:
        found.add_xmp(packet)
    found.add_xmp(b"".join(part[40:] for part in sorted(parts[EXTENDED_XMP_HEADER])))
    found.add_resources(b"".join(parts[PHOTOSHOP_HEADER]))


def _jpeg_segments(file: BinaryIO) -> Iterator[bytes]:
    """Yield the contents of the APP1 and APP13 segments. Pillow gives none if any part of the header is damaged."""
    file.seek(2, os.SEEK_CUR)
    previous = 0
    while byte := file.read(1):
        marker = byte[0]
        if previous == 0xFF and marker == START_OF_SCAN:
            return
        if previous == 0xFF and marker in MARKERS_WITH_LENGTH:
            contents = file.read(max(int.from_bytes(file.read(2)) - 2, 0))
            if marker in (APP1, APP13):
                yield contents
        previous = marker


def _from_png(file: BinaryIO, found: Blocks) -> None:
    """Read a PNG's chunks. Metadata may follow the pixels, where Pillow finds it only by decoding them."""
    file.seek(8)
    stream = PngImagePlugin.PngStream(file)
    with skipping_damage():
        while True:
            kind, start, length = stream.read()
            if kind == b"IEND":
                break
            if kind in (b"tEXt", b"iTXt", b"zTXt", b"eXIf"):
                with skipping_damage():
                    stream.call(kind, start, length)
            file.seek(start + length + 4)
    _from_info(stream.im_info, found)
    for key, text in stream.im_text.items():
        if key.startswith("Raw profile type "):
            with skipping_damage():
                _from_png_profile(key.split()[-1].lower(), text, found)


def _from_png_profile(kind: str, text: str, found: Blocks) -> None:
    """Read a block as ImageMagick, GIMP and Exiv2 write it: an empty line, its kind, its size, and then hex digits."""
    _, _, _, digits = text.split("\n", 3)
    data = bytes.fromhex(digits).removeprefix(PHOTOSHOP_HEADER)
    if kind == "xmp" or data.startswith(XMP_HEADER):
        found.add_xmp(data)
    elif kind in ("exif", "app1"):
        found.add_exif(data)
    elif data.startswith(RESOURCE_MARK):
        found.add_resources(data)
    elif kind == "iptc":
        found.add_iptc(data)


def _from_info(info: dict[Any, Any], found: Blocks) -> None:
    found.add_xmp(info.get("xmp") or b"")
    if info.get("exif"):
        found.add_exif(info["exif"])


def _from_webp(file: BinaryIO, found: Blocks) -> None:
    _from_info(Image.open(file, formats=["WEBP"]).info, found)


def _from_heif(file: BinaryIO, found: Blocks) -> None:
    _from_info(heif.inspect(file).image.info, found)


def _from_psd(file: BinaryIO, found: Blocks) -> None:
    for resource, _, data in getattr(Image.open(file, formats=["PSD"]), "resources", ()):
        found.add_resource(resource, data)


def _from_tiff(file: BinaryIO, found: Blocks) -> None:
    from sceneseek.imaging.readers import tiff

    with tiff.open_tiff(file) as opened:
        pages = tiff.pages(opened)
        found.is_raw = tiff.is_camera_raw(pages)
        for page in dict.fromkeys((pages[0], tiff.main_page(pages))):
            found.add_xmp(_tag_bytes(file, page.tags.get(Tag.XMLPacket)))
            found.add_iptc(_tag_bytes(file, page.tags.get(Tag.IPTCNAA)))
            found.add_resources(_tag_bytes(file, page.tags.get(Tag.ImageResources)))
            exif = page.tags.valueof(IFD.Exif)
            named = {TAGS[tag]: page.tags.valueof(tag) for tag in WANTED} | (exif if isinstance(exif, dict) else {})
            for name in (TAGS[tag] for tag in WANTED):
                with skipping_damage():
                    if named[name]:
                        found.exif.setdefault(name, named[name])


def _tag_bytes(file: BinaryIO, tag: Any) -> bytes:
    """Read a tag's bytes as they are stored, since writers give these tags all manner of types."""
    if tag is None:
        return b""
    file.seek(tag.valueoffset)
    return file.read(min(tag.valuebytecount, LARGEST_BLOCK))


def _from_boxes(file: BinaryIO, found: Blocks) -> None:
    """Read JPEG XL, JPEG 2000 or Canon's CR3, each of which is a series of boxes."""
    _from_children(boxes.whole(file), found)


def _from_children(parent: Box, found: Blocks) -> None:
    for box in parent.children():
        with skipping_damage():
            _from_box(_unwrapped(box), found)


def _unwrapped(box: Box) -> Box:
    """Give a box under its true kind, if that is a UUID or if it is compressed."""
    if box.kind == b"uuid":
        return Box(box.file, box.read(16), min(box.start + 16, box.end), box.end)
    if box.kind == b"brob" and box.read(4) in (b"Exif", b"xml "):
        import imagecodecs

        data = imagecodecs.brotli_decode(box.read(LARGEST_BLOCK)[4:], out=MAX_SIDECAR_BYTES)
        return Box(io.BytesIO(data), box.read(4), 0, len(data))
    return box


def _from_box(box: Box, found: Blocks) -> None:
    if box.kind in (b"moov", CANON_UUID):
        _from_children(box, found)
    elif box.kind == b"Exif":
        padding = int.from_bytes(box.read(4))
        found.add_exif(box.read(LARGEST_BLOCK)[4 + padding :])
    elif box.kind in (EXIF_UUID, b"CMT1", b"CMT2"):
        found.add_exif(box.read(LARGEST_BLOCK))
    elif box.kind in (b"xml ", XMP_UUID):
        found.add_xmp(box.read(LARGEST_BLOCK))
    elif box.kind == IPTC_UUID:
        found.add_iptc(box.read(LARGEST_BLOCK))


def _from_raw(file: BinaryIO, found: Blocks) -> None:
    """Read the RAW formats that are not plain TIFFs."""
    header = file.read(formats.HEADER)
    file.seek(0)
    if header.startswith(b"ftyp", 4):
        _from_boxes(file, found)
    elif header.startswith(b"FUJIFILM"):
        file.seek(RAF_JPEG_POINTER)
        file.seek(int.from_bytes(file.read(4)))
        _from_jpeg(file, found)
    elif header.startswith(b"\0MRM"):
        _from_minolta(file, found)
    elif header.startswith(b"HEAP", 6):  # Canon's CRW has no place for XMP, so programs append it
        _, opening, rest = file.read(LARGEST_BLOCK).rpartition(b"<x:xmpmeta")
        inside, closing, _ = rest.partition(b"</x:xmpmeta>")
        if opening:
            found.add_xmp(opening + inside + closing)
    else:
        directory = found.add_directories(file)
        if header.startswith(b"IIU"):
            found.exif.setdefault("ISOSpeedRatings", directory.get(PANASONIC_ISO))


def _from_minolta(file: BinaryIO, found: Blocks) -> None:
    _, end = struct.unpack(">4sI", file.read(8))
    while file.tell() < end:
        kind, size = struct.unpack(">4sI", file.read(8))
        if kind == b"\0TTW":
            found.add_exif(file.read(min(size, LARGEST_BLOCK)))
            return
        file.seek(size, os.SEEK_CUR)


def _from_preview(file: BinaryIO, found: Blocks) -> None:
    """Read the metadata of a RAW file's preview. LibRaw puts the time there, if the maker stores it in its own way."""
    from sceneseek.imaging.readers import camera_raw

    with camera_raw.opened(file) as raw:
        preview = camera_raw.preview(raw)
        if isinstance(preview, bytes):
            _from_jpeg(io.BytesIO(preview), found)


READERS = {
    "JPEG": _from_jpeg,
    "PNG": _from_png,
    "WEBP": _from_webp,
    "HEIF": _from_heif,
    "AVIF": _from_heif,
    "PSD": _from_psd,
    "TIFF": _from_tiff,
    "JPEG XL": _from_boxes,
    "JPEG 2000": _from_boxes,
    "RAW": _from_raw,
}
