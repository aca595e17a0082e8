"""Reads what a HEIC or AVIF file says of its main picture, by ISO/IEC 23008-12. Neither decoder tells all of it.

Such a file holds many items: the picture, its tiles, a thumbnail, a gain map, EXIF. Each has properties of its own.
"""

import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from sceneseek.imaging.readers.boxes import VERSION_AND_FLAGS, Box, whole

BT_709 = 1  # the primaries of sRGB, and a curve much like its own


class Properties(NamedTuple):
    turned: bool = False  # true if the container turns or mirrors the picture, which the decoder then does
    primaries: int = BT_709  # primaries and transfer are numbered as in ITU-T H.273
    transfer: int = BT_709


def is_avif(file: BinaryIO) -> bool:
    listed = whole(file).child(b"ftyp").read()
    return any(listed[at : at + 4] in (b"avif", b"avis") for at in range(0, len(listed), 4))


def main_properties(file: BinaryIO) -> Properties:
    """Read the properties of the primary item. If it names no colours, they are taken from its first tile."""
    meta = whole(file).child(b"meta")
    primary = int.from_bytes(meta.child(b"pitm", VERSION_AND_FLAGS).read()[VERSION_AND_FLAGS:])
    own = _properties_of(meta, primary)
    turned = any(box.kind == b"imir" or (box.kind == b"irot" and box.read() != b"\0") for box in own)
    colours = [box for box in own if box.kind == b"colr"]
    if not colours:
        colours = [box for box in _properties_of(meta, _first_tile(meta, primary)) if box.kind == b"colr"]
    for box in colours:
        fields = io.BytesIO(box.read(8))
        if fields.read(4) == b"nclx":
            return Properties(turned, _number(fields, 2), _number(fields, 2))
    return Properties(turned)


def item_types(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield the place in the file of each item's type, and that type, such as `hvc1` or `Exif`."""
    listing = whole(file).child(b"meta").child(b"iinf", VERSION_AND_FLAGS)
    for entry in listing.children(VERSION_AND_FLAGS + _width(listing, wide_from=1)):
        before = VERSION_AND_FLAGS + _width(entry, wide_from=3) + 2  # the item's id, and how it is protected
        yield entry.start + before, entry.read(before + 4)[before:]


def _properties_of(meta: Box, item: int | None) -> list[Box]:
    container = meta.child(b"iprp", VERSION_AND_FLAGS)
    numbered = dict(enumerate(container.child(b"ipco").children(), 1))
    tables = [box for box in container.children() if box.kind == b"ipma"]
    numbers = [number for table in tables for owner, number in _associations(table) if owner == item]
    return [numbered[number] for number in numbers if number in numbered]


def _associations(table: Box) -> Iterator[tuple[int, int]]:
    """Yield pairs of an item's id and the number of one of its properties."""
    data, id_width = table.read(), _width(table, wide_from=1)
    fields = io.BytesIO(data)
    width = 2 if _number(fields, VERSION_AND_FLAGS) & 1 else 1
    for _ in range(min(_number(fields, 4), len(data))):
        item = _number(fields, id_width)
        for _ in range(_number(fields, 1)):
            yield item, _number(fields, width) % 2 ** (8 * width - 1)  # the highest bit says if it is essential


def _first_tile(meta: Box, item: int) -> int | None:
    references = meta.child(b"iref", VERSION_AND_FLAGS)
    id_width = _width(references, wide_from=1)
    for reference in references.children(VERSION_AND_FLAGS):
        fields = io.BytesIO(reference.read())
        if reference.kind == b"dimg" and _number(fields, id_width) == item and _number(fields, 2) > 0:
            return _number(fields, id_width)
    return None


def _width(box: Box, wide_from: int) -> int:
    """The bytes that an id or a count takes in a box: 2 in its early versions, and 4 from version `wide_from`."""
    return 4 if int.from_bytes(box.read(1)) >= wide_from else 2


def _number(fields: BinaryIO, width: int) -> int:
    return int.from_bytes(fields.read(width))
