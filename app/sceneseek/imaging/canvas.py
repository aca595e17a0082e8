"""What is made of a picture: the square gray canvas that the models see, and JPEGs for browsers."""

import io
import math
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sceneseek.imaging.borders import picture_area
from sceneseek.imaging.decode import DETAIL, decode

CANVAS = 256
THUMBNAIL = 512  # the longer side
PREVIEW = 1600

Source = bytes | Path


class Box(NamedTuple):
    """Part of an image, in shares of its displayed width and height."""

    x0: float = 0.0
    y0: float = 0.0
    x1: float = 1.0
    y1: float = 1.0


@dataclass(frozen=True)
class Photo:
    canvas: NDArray[np.uint8]  # the whole of `area`, resized to a square
    area: Box  # inside any borders and any crop
    blank: bool
    size: tuple[int, int]
    taken: datetime | None
    thumbnail: bytes | None


def read_photo(source: Source, crop: Box | None = None, thumbnail: bool = False, side: int = CANVAS) -> Photo:
    share = min(crop.x1 - crop.x0, crop.y1 - crop.y0) if crop else 1
    with _open(source) as file:
        picture = decode(file, math.ceil(DETAIL / max(share, 1 / 8)))
    gray = picture.image.convert("L")
    scale = np.array(gray.size * 2)
    area = Box(*(picture_area(np.asarray(gray)) / scale).tolist())
    if crop:
        inside = Box(*map(max, area[:2], crop[:2]), *map(min, area[2:], crop[2:]))
        area = inside if inside.x0 < inside.x1 and inside.y0 < inside.y1 else crop
    left, top, right, bottom = area * scale
    gray = gray.crop((int(left + 1e-6), int(top + 1e-6), math.ceil(right - 1e-6), math.ceil(bottom - 1e-6)))
    canvas = gray.resize((side, side), Image.Resampling.BICUBIC)
    blank = bool(np.ptp(np.asarray(canvas.reduce(side // 32))) <= 4)
    small = _jpeg(picture.image, THUMBNAIL) if thumbnail else None
    return Photo(np.asarray(canvas), area, blank, picture.size, picture.taken, small)


def render(source: Source, side: int) -> bytes:
    """An upright sRGB JPEG without metadata, at most `side` pixels long."""
    with _open(source) as file:
        return _jpeg(decode(file, side).image, side)


def _jpeg(image: Image.Image, side: int) -> bytes:
    image.thumbnail((side, side))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def _open(source: Source) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
