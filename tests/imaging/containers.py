"""Files whose containers and metadata are laid out as some cameras do, or are malformed."""

import struct
import zlib

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Interop
from PIL.ExifTags import Base as Tag

from sceneseek.imaging import formats
from tests.imaging.files import exif, sideways
from tests.pictures import saved

formats.camera_support()

FROM_SRGB = {  # in linear light, from the standards' own matrices
    "adobe": [[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]],
    "p3": [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
}


def box(kind, contents):
    return struct.pack(">I4s", len(contents) + 8, kind) + contents


def with_meta_last(data, gap=300_000):
    """As Samsung lays a HEIC out: the pixels, then the box that describes them, then a trailer of its own."""
    start = data.index(b"meta") - 4
    end = start + int.from_bytes(data[start : start + 4])
    described = data[start + 8 : end]
    # The place that it leaves is filled, so that the offsets of the pixels hold.
    left = box(b"free", bytes(len(described)))
    moved = box(b"free", bytes(gap)) + box(b"meta", described) + box(b"sefd", b"SEFT")
    return data[:start] + left + data[end:] + moved


def turned_heic(picture, orientation=6):
    """Turned by the container, and by EXIF too."""
    return saved(sideways(picture, orientation), "HEIF", quality=90, exif=exif(orientation).tobytes())


def in_space(picture, space):
    encoded = np.asarray(picture) / 255
    light = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    light = light @ np.array(FROM_SRGB[space]).T
    if space == "adobe":
        encoded = light ** (256 / 563)
    else:
        encoded = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    return Image.fromarray((255 * encoded).round().astype(np.uint8))


def with_primaries(data, primaries):
    at = data.index(b"colrnclx") + 8
    return data[:at] + struct.pack(">H", primaries) + data[at + 2 :]


def dcf_exif(space=0xFFFF, index="R03", orientation=1):
    tags = exif(orientation)
    tags[IFD.Exif] = {Tag.ColorSpace: space} | ({IFD.Interop: {Interop.InteropIndex: index}} if index else {})
    return tags.tobytes()


def with_overlapping_fields(tags):
    """EXIF whose description is said to run on into its resolution. Pillow cannot open a JPEG that has it."""
    parsed = Image.Exif()
    parsed.load(tags)
    parsed.get_ifd(IFD.Exif)
    parsed.update({Tag.ImageDescription: "Holiday", Tag.XResolution: 72.0})
    entry = struct.pack(">HH", Tag.ImageDescription, 2)
    return parsed.tobytes().replace(entry + struct.pack(">I", 8), entry + struct.pack(">I", 16))


def with_segment(jpeg, marker, contents):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(contents) + 2) + contents + jpeg[2:]


def with_chunk(png, kind, contents, before=b"IDAT", checksum=None):
    at = png.index(before) - 4
    checksum = zlib.crc32(kind + contents) if checksum is None else checksum
    return png[:at] + struct.pack(">I4s", len(contents), kind) + contents + struct.pack(">I", checksum) + png[at:]
