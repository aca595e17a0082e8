"""Cuts a part out of an original, at full size and in its own colours, and saves it upright as a new file."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.PngImagePlugin import PngInfo

from sceneseek.imaging import formats
from sceneseek.imaging.canvas import Box, Source, open_source
from sceneseek.imaging.decode import decode, explained
from sceneseek.imaging.metadata.embedded import read_embedded
from sceneseek.imaging.metadata.xmp import Packet
from sceneseek.imaging.readers.full_depth import Samples, read_samples
from sceneseek.imaging.readers.picture import FULL_SIZE, UPRIGHT, Size, require_room, upright_size

ENDINGS = {"JPEG": ".jpg", "PNG": ".png", "TIFF": ".tif"}
CAMERA_FORMATS = ("JPEG", "HEIF", "AVIF", "RAW")  # crops of these formats are saved as JPEGs
JPEG_OPTIONS = {"quality": 98, "subsampling": "4:4:4"}
LONGEST_JPEG = 65_500  # pixels
PROFILE_SPACE = slice(16, 20)  # the bytes of an ICC profile that name its colour space
PROFILE_SPACES = {"L": b"GRAY", "LA": b"GRAY", "RGB": b"RGB ", "RGBA": b"RGB ", "CMYK": b"CMYK"}
# The EXIF orientations that flip each way. Those from 5 up swap rows and columns before they flip.
FLIPPED_ACROSS, FLIPPED_DOWN = (2, 3, 6, 7), (3, 4, 7, 8)
LONGEST_CREDIT = 2000  # characters, which keeps EXIF and XMP inside one JPEG segment each


class Rectangle(NamedTuple):
    """Part of an image, in pixels."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def of(cls, box: Box, size: Size) -> "Rectangle":
        """Round a box to pixels, at least 1×1. Its size is rounded on its own, and so does not depend on its place."""
        width = max(1, round((box.x1 - box.x0) * size[0]))
        height = max(1, round((box.y1 - box.y0) * size[1]))
        left = min(round(box.x0 * size[0]), size[0] - width)
        top = min(round(box.y0 * size[1]), size[1] - height)
        return cls(left, top, width, height)

    def as_stored(self, size: Size, orientation: int) -> "Rectangle":
        """Find where this part of an upright picture of `size` lies before the picture is turned."""
        left, top, width, height = self
        if orientation in FLIPPED_ACROSS:
            left = size[0] - left - width
        if orientation in FLIPPED_DOWN:
            top = size[1] - top - height
        return Rectangle(top, left, height, width) if orientation >= 5 else Rectangle(left, top, width, height)


class Credit(NamedTuple):
    """Who made a photo and who owns it. A crop gets no other metadata, and so never the GPS position."""

    creator: str = ""
    rights: str = ""

    @classmethod
    def of(cls, metadata: Mapping[str, Any]) -> "Credit":
        """Take the credit from an image's metadata, where users may have set these keys to anything."""
        return cls(*(_one_line(metadata.get(key)) for key in cls._fields))

    def exif(self) -> dict[int, bytes]:
        tags = {Tag.Artist: self.creator, Tag.Copyright: self.rights}
        return {tag: text.encode() for tag, text in tags.items() if text}

    def xmp(self) -> bytes:
        packet = Packet()
        if self.creator:
            packet.add_items("dc:creator", self.creator.split("; "), ordered=True)
        packet.set_text("dc:rights", self.rights or None)
        return bytes(packet) if any(self) else b""


class Original(NamedTuple):
    """What a library knows of the photo to crop."""

    name: str
    size: Size  # as displayed
    credit: Credit = Credit()


@dataclass(frozen=True)
class Cutout:
    """A crop as a file."""

    name: str  # the original's name without folders, and with the crop's size: `forum-3000x1000.jpg`
    media_type: str
    data: bytes = field(repr=False)

    @classmethod
    def of(cls, original: Original, size: Size, kind: str, data: bytes) -> "Cutout":
        stem = os.path.splitext(re.split(r"[/\\]", original.name)[-1])[0].replace(":", "_")
        return cls(f"{stem}-{size[0]}x{size[1]}{ENDINGS[kind]}", f"image/{kind.lower()}", data)


def cut(source: Source, original: Original, box: Box) -> Cutout:
    """Cut `box` out of a file's first frame."""
    share = (box.x1 - box.x0) * (box.y1 - box.y0)
    require_room(original.size, 3, 4 + 8 * share)  # memory for the picture, the part, and the part's turned copy
    with open_source(source) as file:
        kind = formats.require_image(file.read(formats.HEADER))
        file.seek(0)
        with explained(kind):
            if kind == "TIFF" and read_embedded(file).is_raw:
                kind = "RAW"
            samples = read_samples(file, kind)
        return _cut_samples(samples, original, box) if samples else _cut_picture(file, kind, original, box)


def _cut_samples(samples: Samples, original: Original, box: Box) -> Cutout:
    """Make a TIFF with the original's samples unchanged, at their own bit depth."""
    import tifffile  # imported here because it is slow to import

    upright = _upright(samples.pixels, samples.orientation)
    left, top, width, height = Rectangle.of(box, (upright.shape[1], upright.shape[0]))
    tags: list[Any] = [(tag, "s", 0, text, True) for tag, text in original.credit.exif().items()]
    xmp = original.credit.xmp()
    if xmp:
        tags.append((Tag.XMLPacket, "B", len(xmp), xmp, True))
    part = upright[top : top + height, left : left + width]
    output = io.BytesIO()
    tifffile.imwrite(
        output,
        part[..., 0] if part.shape[2] == 1 else part,
        photometric=samples.photometric,
        planarconfig="contig" if part.shape[2] > 1 else None,
        extrasamples=samples.extra_samples,
        iccprofile=samples.profile,
        extratags=tags,
        metadata=None,
        software=False,
    )
    return Cutout.of(original, (width, height), "TIFF", output.getvalue())


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Undo an EXIF orientation, without copying."""
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    if orientation in FLIPPED_ACROSS:
        pixels = np.fliplr(pixels)
    if orientation in FLIPPED_DOWN:
        pixels = np.flipud(pixels)
    return pixels


def _cut_picture(file: BinaryIO, kind: str, original: Original, box: Box) -> Cutout:
    """Decode a file to 8 bits a channel, and save the part in the format that suits it."""
    file.seek(0)
    picture = decode(file, FULL_SIZE)
    stored, turn, profile = picture.stored, picture.orientation, picture.profile
    size = upright_size(stored.size, turn)
    left, top, width, height = Rectangle.of(box, size).as_stored(size, turn)
    part = stored.crop((left, top, left + width, top + height))
    if turn in UPRIGHT:
        part = part.transpose(UPRIGHT[turn])
    # Pillow would otherwise copy comments from here
    part.info = {}
    if part.mode.endswith("A") and part.getchannel("A").getextrema() == (255, 255):
        part = part.convert(part.mode[:-1])
    if profile and profile[PROFILE_SPACE] != PROFILE_SPACES[part.mode]:  # it is damaged, or for other channels
        profile = None
    saved_as = _format_for(part, kind)
    return Cutout.of(original, part.size, saved_as, _saved(part, saved_as, profile, original.credit))


def _format_for(part: Image.Image, kind: str) -> str:
    if kind in CAMERA_FORMATS and not part.mode.endswith("A") and max(part.size) <= LONGEST_JPEG:
        return "JPEG"
    return "TIFF" if kind == "TIFF" or part.mode == "CMYK" else "PNG"


def _saved(part: Image.Image, kind: str, profile: bytes | None, credit: Credit) -> bytes:
    exif, xmp, output = Image.Exif(), credit.xmp(), io.BytesIO()
    exif.update(credit.exif())
    options: dict[str, Any] = {"icc_profile": profile}
    if kind == "JPEG":
        options |= JPEG_OPTIONS | {"xmp": xmp}
    elif kind == "PNG":
        options |= {"compress_level": 3, "pnginfo": PngInfo()}
        if xmp:
            options["pnginfo"].add_itxt("XML:com.adobe.xmp", xmp)
    elif xmp:
        exif[Tag.XMLPacket] = xmp
    if exif:
        options["exif"] = exif
    part.save(output, kind, **options)
    return output.getvalue()


def _one_line(value: object) -> str:
    """Make one line of a text or a list of texts, without the characters that XML cannot hold."""
    texts = value if isinstance(value, list) else [value]
    line = " ".join("; ".join(text for text in texts if isinstance(text, str)).split())
    return "".join(filter(str.isprintable, line))[:LONGEST_CREDIT]
