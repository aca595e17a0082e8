"""What photographers do to a photo. Each edit takes a picture and a random generator."""

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from tests.lookalikes import opened
from tests.pictures import saved


def regraded(image, random):
    """Exposure, a curve, white balance and saturation."""
    levels = np.linspace(0, 1, 256) ** random.uniform(0.6, 1.6)
    levels = (levels - 0.5) * random.uniform(0.8, 1.3) + 0.5
    gains = random.uniform(0.8, 1.3) * random.uniform(0.88, 1.12, 3)
    graded = image.point((255 * np.outer(gains, levels)).clip(0, 255).round().astype(int).ravel().tolist())
    return ImageEnhance.Color(graded).enhance(random.uniform(0.6, 1.5))


def black_and_white(image, random):
    """Any mix of the channels, as with a coloured filter."""
    gray = image.convert("L", (*random.dirichlet([2, 2, 1]).tolist(), 0))
    return ImageOps.autocontrast(gray, 1).convert("RGB")


def retouched(image, random):
    """Three patches, of up to a fifth of each side, are cloned over."""
    result = image.copy()
    for _ in range(3):
        size = np.array(image.size) * random.uniform(0.08, 0.2)
        source, target = (random.uniform(0, image.size - size).astype(int) for _ in range(2))
        result.paste(image.crop(np.r_[source, source + size].tolist()), tuple(target.tolist()))
    return result


def turned(image, random):
    return image.rotate(90 * random.integers(1, 4), expand=True)


def cropped(image, random, width, height):
    left, top = random.uniform(0, [1 - width, 1 - height])
    return image.crop((np.array([left, top, left + width, top + height]) * (image.size * 2)).round().tolist())


def half_the_area(image, random):
    width = random.choice([0.5, 0.5**0.5, 1, random.uniform(0.5, 1)])
    return cropped(image, random, width, 0.5 / width)


def half_of_each_side(image, random):
    return cropped(image, random, 0.5, 0.5)


def straightened(image, random):
    return ImageOps.crop(image.rotate(random.uniform(-3, 3), Image.Resampling.BICUBIC), max(image.size) // 25)


def exported(image, random):
    """Smaller, sharpened and compressed."""
    small = ImageOps.scale(image, random.uniform(0.4, 0.9)).filter(ImageFilter.UnsharpMask(1, 80))
    return opened(saved(small, quality=60))


def all_at_once(image, random):
    for edit in (retouched, half_the_area, regraded, turned):
        image = edit(image, random)
    return image


EDITS = [
    regraded, black_and_white, retouched, turned, half_the_area, half_of_each_side, straightened, exported, all_at_once,
]  # fmt: skip
