"""Converts any pixel format to 8-bit sRGB or gray."""

import functools
import io

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageCms, ImageStat

# The possible values of white, since sensors rarely fill their 16-bit container.
FULL_SCALES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
PQ, HLG = 16, 18  # transfer characteristics, as ITU-T H.273 numbers them
HDR = (PQ, HLG)
SDR_WHITE = 203  # nits, by ITU-R BT.2408
KNEE = 0.8  # highlights are compressed above this share of white
TO_SRGB = {  # matrices that convert linear light to sRGB's primaries, by H.273's number for the source's
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],  # BT.2020
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],  # Display P3
}


def eight_bit(values: ArrayLike, whole_numbers: bool) -> NDArray[np.uint8]:
    """Rescale samples whose range is not known. `whole_numbers` says that they were stored as integers."""
    pixels = np.asarray(values, np.float32)
    darkest, middle, brightest = np.quantile(pixels, [0.005, 0.5, 0.995]).tolist()
    low, high = min(darkest, 0), float(pixels.max())
    if whole_numbers:
        high = next((scale for scale in FULL_SCALES if high <= scale), high)
    elif high > 1 and brightest > low:  # a few very bright pixels, such as the sun's, are clipped
        high = max(brightest, 1)
        if middle < 0.1 * high and not low:  # so dark a median suggests linear light, which needs a gamma curve
            return as_srgb(pixels / high)
    elif high > 0.25:
        high = 1
    return np.asarray(((pixels - low) * (255 / ((high - low) or 1))).round().clip(0, 255), np.uint8)


def as_srgb(light: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Encode linear light, in which white is 1."""
    light = light.clip(0, 1)
    return np.asarray(255 * np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light) + 0.5, "u1")


def tone_mapped(image: Image.Image, transfer: int, primaries: int) -> Image.Image:
    """Convert an HDR picture for an ordinary display, by the curves of ITU-R BT.2100."""
    signal = np.linspace(0, 1, 256, dtype=np.float32)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(signal > 0.5, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12, signal**2 / 3)
        nits = 1000 * scene**1.2
    pixels = np.array(image.convert("RGB"))
    for band in np.array_split(pixels, 16):  # a whole picture in floats would take gigabytes
        light = (nits / SDR_WHITE)[band] @ np.array(TO_SRGB.get(primaries, np.eye(3))).T
        above = (light - KNEE).clip(0)
        band[:] = as_srgb(light - above + above / (1 + above / (1 - KNEE)))
    return Image.fromarray(pixels)


def resamplable(image: Image.Image) -> Image.Image:
    """Convert a picture to a mode that can be reduced: without a palette, and with deep gray as floats."""
    if image.mode.startswith("I"):
        levels = np.asarray(image)
        if "transparency" not in image.info:
            return Image.fromarray(levels.astype(np.float32))
        alpha = np.where(levels == image.info["transparency"], 0, 255)
        return Image.fromarray(np.dstack([levels >> 8, alpha]).astype(np.uint8))
    if image.has_transparency_data:
        mode = "LA" if image.mode in ("1", "L", "LA") else "RGBA"
    else:
        mode = {"1": "L", "L": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    return image if image.mode == mode else image.convert(mode)


def displayable(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert a picture to opaque sRGB, or to gray if that is all it has."""
    alpha = image.getchannel("A") if image.mode.endswith("A") else None
    if alpha:
        image = image.convert(image.mode[:-1])
    transform = _to_srgb(profile, image.mode) if profile else None
    if transform:
        image = transform.apply(image)
    if image.mode == "CMYK":
        image = image.convert("RGB")
    if alpha:
        # Transparent parts become white, or black if the drawing is itself white.
        drawing = ImageStat.Stat(image.convert("L"), alpha)
        backdrop = "black" if drawing.count[0] and drawing.mean[0] > 240 else "white"
        image = Image.composite(image, Image.new(image.mode, image.size, backdrop), alpha)
    image.info = {}
    return image


@functools.lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Build the transform from a profile. Returns None if the profile is sRGB, damaged or for other channels."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB IEC"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
