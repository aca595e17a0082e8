"""Any pixel format to 8-bit sRGB or gray."""

import functools
import io

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageCms, ImageStat

FULL_SCALES = (2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)  # sensors rarely fill their 16-bit container


def eight_bit(values: ArrayLike) -> Image.Image:
    """Rescale deep integers or floats, where Pillow would clip them."""
    pixels = np.asarray(values)
    whole = pixels.dtype.kind != "f"
    pixels = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = min(float(pixels.min()), 0), float(pixels.max())
    if whole:
        high = next((scale for scale in FULL_SCALES if high <= scale), high)
    elif 0.25 < high < 1:
        high = 1
    pixels -= low
    pixels *= 255 / ((high - low) or 1)
    return Image.fromarray(pixels.round(out=pixels).astype(np.uint8))


def resamplable(image: Image.Image) -> Image.Image:
    """The same picture in 8-bit channels without a palette, so that it can be reduced before the costly steps."""
    if image.mode.startswith(("I", "F")):
        deep, image = image, eight_bit(np.asarray(image))
        if "transparency" in deep.info:
            image.putalpha(Image.fromarray(np.asarray(deep) != deep.info["transparency"]))
        return image
    if image.has_transparency_data:
        mode = "LA" if image.mode in ("1", "L", "LA") else "RGBA"
    else:
        mode = {"1": "L", "L": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    return image if image.mode == mode else image.convert(mode)


def displayable(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Opaque sRGB, or gray."""
    alpha = image.getchannel("A") if image.mode.endswith("A") else None
    if alpha:
        image = image.convert(image.mode[:-1])
    if profile and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    if image.mode == "CMYK":
        image = image.convert("RGB")
    if alpha:
        # On white paper, unless the drawing is itself white.
        drawing = ImageStat.Stat(image.convert("L"), alpha)
        backdrop = "black" if drawing.count[0] and drawing.mean[0] > 240 else "white"
        image = Image.composite(image, Image.new(image.mode, image.size, backdrop), alpha)
    image.info = {}
    return image


@functools.lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or made for other channels."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB IEC"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
