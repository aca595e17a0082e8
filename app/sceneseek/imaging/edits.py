"""Tells whether one picture is an edit of another: regraded, retouched, turned, straightened or cropped."""

import functools
import math
from datetime import datetime, time

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter, ImageStat

from sceneseek.imaging import locations, sameness, template_matching
from sceneseek.imaging.borders import picture_area
from sceneseek.imaging.canvas import THUMBNAIL, render
from sceneseek.imaging.metadata.description import describe
from sceneseek.imaging.registration import aligned, in_one_grade

SIDE = 128  # pictures are compared with this many pixels on the longer side
SHADING = 4  # the radius, in pixels, of the blur that separates shading from detail
LEAST_ENERGY = 4  # a window has detail if its slopes have more energy than this both ways, in squared gray levels
LEAST_WINDOWS = 16  # a picture needs this many windows with detail to reach an agreement of 1
TOLERANCE = 0.2  # the share of a window's energy that may differ
EDIT_SHARE = 0.6  # an edit has at least this share of its detail in common with its original
WHOLE_SHARE = 0.95  # the share for an edit without retouching; the next frame from a tripod seldom reaches it
COLOUR_LEVELS = 16  # the number of levels of each channel in a palette
LEAST_CORRELATION = 0.5  # a framing is compared in detail only from this correlation


class Trimmed:
    """A thumbnail without its borders, ready to be compared with many others."""

    def __init__(self, thumbnail: bytes) -> None:
        whole = sameness.open_thumbnail(thumbnail, 2 * SIDE)  # so that a crop to half is still large enough
        self.image = whole.crop(picture_area(np.asarray(whole.convert("L"))))

    @functools.cached_property
    def pyramid(self) -> template_matching.Pyramid:
        return template_matching.Pyramid(self.image)


def agreement(a: Trimmed, b: Trimmed) -> float:
    """Find the largest share of their detail that two pictures have in common. From `EDIT_SHARE` they are one photo."""
    share = 0.0
    if math.isclose(a.image.width / a.image.height, b.image.width / b.image.height, rel_tol=sameness.SHAPE_TOLERANCE):
        share = _shared_detail(a.image, b.image)
    for whole, part in ((a, b), (b, a)):
        if share >= WHOLE_SHARE:
            break
        found = template_matching.locate(part.pyramid, whole.pyramid)
        if found.correlation >= LEAST_CORRELATION:
            width, height = whole.image.size
            shown = whole.image.crop(np.multiply(found.box, (width, height, width, height)).tolist())
            share = max(share, _shared_detail(shown, template_matching.turned(part.image, found.turn)))
    return share


def palette(thumbnail: bytes) -> NDArray[np.float32]:
    """Make a unit vector of a picture's colour histogram, which a crop changes little: (4096,).

    A lost thumbnail gives zeros.
    """
    if not thumbnail:
        return np.zeros(COLOUR_LEVELS**3, np.float32)
    levels = np.asarray(sameness.open_thumbnail(thumbnail, SIDE // 2)).reshape(-1, 3) // (256 // COLOUR_LEVELS)
    counts = np.bincount(np.ravel_multi_index(tuple(levels.T), (COLOUR_LEVELS,) * 3), minlength=COLOUR_LEVELS**3)
    return np.sqrt(counts / len(levels), dtype=np.float32)


def _shared_detail(a: Image.Image, b: Image.Image) -> float:
    """Measure the share of detail in common, for two pictures with about the same framing and any grade."""
    size = [max(SIDE // 4, round(SIDE * side / max(a.size))) for side in a.size]
    duller, richer = sorted((each.resize(size, Image.Resampling.BILINEAR) for each in (a, b)), key=_colourfulness)
    if _colourfulness(duller) < _colourfulness(richer) / 2:
        richer = _mixed_like(richer, duller.convert("L"))
    a, b = in_one_grade(richer, duller)
    share = _agreeing_windows(a, b)
    moved = None if share >= WHOLE_SHARE else aligned(a, b)
    return max(share, _agreeing_windows(*moved)) if moved else share


def _colourfulness(image: Image.Image) -> float:
    """Measure how much the colour varies. A toned print scores low, since it has just one tint."""
    return sum(ImageStat.Stat(image.convert("YCbCr")).stddev[1:])


def _mixed_like(colour: Image.Image, gray: Image.Image) -> Image.Image:
    """Turn a picture to black and white, with the mix of its channels that comes nearest to `gray`."""
    channels = np.asarray(colour, np.float32).reshape(-1, 3)
    tones = np.asarray(gray, np.float32).ravel()
    weights = np.linalg.lstsq(channels - channels.mean(0), tones - tones.mean())[0].clip(1e-3)
    return colour.convert("L", (*(weights / weights.sum()).tolist(), 0)).convert("RGB")


def _agreeing_windows(a: Image.Image, b: Image.Image) -> float:
    """Find the share of the detailed windows that agree.

    A window must have detail both across and down, since unrelated photos share borders, horizons and skies.
    """
    errors, energies = sameness.slope_errors(_without_shading(a), _without_shading(b))
    detailed = (energies > LEAST_ENERGY).all(0)
    agreeing = detailed & (errors < TOLERANCE * energies).all(0)
    return int(agreeing.sum()) / max(int(detailed.sum()), LEAST_WINDOWS)


def _without_shading(gray: Image.Image) -> Image.Image:
    return ImageChops.subtract(gray, gray.filter(ImageFilter.GaussianBlur(SHADING)), offset=128)


def is_exact(taken: datetime | None) -> bool:
    """Whether a capture time names a moment. Midnight does not, since a bare date gives that."""
    return taken is not None and taken.time() != time.min


def is_same_shot(raw: str, rendered: str, side_by_side: bool) -> bool:
    """Whether the files at two locations, which are named alike, are a RAW+JPEG pair.

    Their pictures must agree, unless they lie side by side and have the same exact capture time.
    """
    if side_by_side:
        taken = describe(raw, ()).shutter
        if is_exact(taken) and taken == describe(rendered, ()).shutter:
            return True
    pictures = [Trimmed(render(locations.source(location), THUMBNAIL)) for location in (raw, rendered)]
    return agreement(*pictures) >= EDIT_SHARE
