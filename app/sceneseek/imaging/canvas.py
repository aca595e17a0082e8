"""Turns a picture into the square canvases that the signals take, and into JPEGs for browsers."""

import io
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sceneseek.imaging.appearance import appearance_of
from sceneseek.imaging.borders import picture_area
from sceneseek.imaging.decode import RESOLUTION, decode
from sceneseek.imaging.fingerprint import fingerprint

THUMBNAIL = 512  # a thumbnail's longer side, in pixels
PREVIEW = 1600
LEAST_STARS = 8  # a picture is not blank if this many pixels stand out; fewer may be a sensor's faults

Source = bytes | Path


class Canvas(NamedTuple):
    """The form in which a signal wants a picture: the whole of it, resized to a square."""

    side: int  # pixels
    colour: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.side, self.side, 3) if self.colour else (self.side, self.side)


@dataclass(frozen=True)
class Canvases:
    """One picture on several canvases."""

    pixels: Mapping[Canvas, NDArray[np.uint8]]
    aspect: float  # its width over its height, before it was made square

    def __getitem__(self, canvas: Canvas) -> NDArray[np.uint8]:
        return self.pixels[canvas]


class Box(NamedTuple):
    """Part of an image, in shares of its displayed width and height."""

    x0: float = 0.0
    y0: float = 0.0
    x1: float = 1.0
    y1: float = 1.0


@dataclass(frozen=True)
class Photo:
    """A decoded file: its canvases, and what else a library needs of its pixels."""

    canvases: Canvases  # drawn from `area` alone
    area: Box  # the part that is inside any borders and any crop
    blank: bool
    size: tuple[int, int]  # the upright original's width and height
    thumbnail: bytes  # the thumbnail, fingerprint and appearance are empty unless they were asked for
    fingerprint: bytes
    appearance: bytes

    def mirrored(self) -> "Photo":
        """Give the same photo with its canvases flipped left to right."""
        flipped = {canvas: pixels[:, ::-1].copy() for canvas, pixels in self.canvases.pixels.items()}
        return replace(self, canvases=replace(self.canvases, pixels=flipped))


def read_photo(source: Source, canvases: Collection[Canvas], crop: Box | None = None, thumbnail: bool = False) -> Photo:
    """Decode a file, trim its borders, and draw what is left on each of `canvases`."""
    share = min(crop.x1 - crop.x0, crop.y1 - crop.y0) if crop else 1
    with open_source(source) as file:
        picture = decode(file, math.ceil(RESOLUTION / max(share, 1 / 8)))
    whole_gray = picture.image.convert("L")
    scale = np.array([*whole_gray.size, *whole_gray.size])  # from shares to pixels, for the four sides of a box
    area = Box(*(picture_area(np.asarray(whole_gray)) / scale).tolist())
    if crop:
        area = _within(crop, area)
    left, top, right, bottom = area * scale
    box = int(left + 1e-6), int(top + 1e-6), math.ceil(right - 1e-6), math.ceil(bottom - 1e-6)
    trimmed, gray = picture.image, whole_gray
    if box != (0, 0, *gray.size):
        trimmed, gray = trimmed.crop(box), gray.crop(box)
    drawn = {canvas: _draw(trimmed if canvas.colour else gray, canvas) for canvas in canvases}
    aspect = (area.x1 - area.x0) * picture.size[0] / ((area.y1 - area.y0) * picture.size[1])
    return Photo(
        Canvases(drawn, aspect),
        area,
        _is_blank(gray),
        picture.size,
        thumbnail=_jpeg(picture.image, THUMBNAIL) if thumbnail else b"",
        fingerprint=fingerprint(whole_gray) if thumbnail else b"",
        appearance=appearance_of(trimmed, area) if thumbnail else b"",
    )


def _within(crop: Box, area: Box) -> Box:
    """Give the part of a crop that lies inside the borders, or the whole crop if none of it does."""
    inside = Box(max(area.x0, crop.x0), max(area.y0, crop.y0), min(area.x1, crop.x1), min(area.y1, crop.y1))
    return inside if inside.x0 < inside.x1 and inside.y0 < inside.y1 else crop


def _is_blank(gray: Image.Image) -> bool:
    """Whether a picture is one tone, with nothing that stands out from its noise as stars do."""
    if np.ptp(np.asarray(gray.resize((32, 32), Image.Resampling.BOX))) > 4:
        return False
    pixels = np.asarray(gray).astype(np.int16)
    deviations = np.abs(pixels - np.median(pixels))
    return bool(np.count_nonzero(deviations > 12 + 8 * np.median(deviations)) < LEAST_STARS)


def _draw(image: Image.Image, canvas: Canvas) -> NDArray[np.uint8]:
    square = image.resize((canvas.side, canvas.side), Image.Resampling.BICUBIC)
    return np.asarray(square.convert("RGB") if canvas.colour else square)


def render(source: Source, side: int) -> bytes:
    """Make an upright sRGB JPEG without metadata, at most `side` pixels long."""
    with open_source(source) as file:
        return _jpeg(decode(file, side).image, side)


def _jpeg(image: Image.Image, side: int) -> bytes:
    scale, buffer = min(1, side / max(image.size)), io.BytesIO()
    # A thin strip keeps at least 1 pixel.
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    if size != image.size:
        image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def open_source(source: Source) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
