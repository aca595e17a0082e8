"""Pictures that look alike and are not the same, and copies that look different and are."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from tests.pictures import saved, scene


def words(random, count):
    return " ".join("".join(random.choice(list("etaoinshrdlucmfw"), random.integers(2, 9))) for _ in range(count))


def page(seed):
    """Forty full lines of text, so that only the letters differ from page to page."""
    random, text = np.random.default_rng(seed), Image.new("L", (1000, 1500), 250)
    for line in range(40):
        ImageDraw.Draw(text).text((0, 37 * line), words(random, 22), 20, ImageFont.load_default(24))
    return ImageOps.expand(text, 120, 250).convert("RGB")


def screenshot(seed, lines=1):
    """One window with one photo in it. Only the last `lines` of its text depend on the seed."""
    window, font = Image.new("RGB", (1280, 800), "white"), ImageFont.load_default(18)
    draw = ImageDraw.Draw(window)
    draw.rectangle((0, 0, 1280, 60), (30, 30, 45))
    draw.rectangle((0, 60, 240, 800), (60, 60, 75))
    window.paste(scene(0, (480, 300)), (280, 90))
    for line in range(10):
        draw.text((20, 90 + 40 * line), f"Menu item {line}", "white", font)
        random = np.random.default_rng([line, seed if line >= 10 - lines else 0])
        draw.text((280, 430 + 32 * line), words(random, 12), "black", font)
    return window


def frame(seed, backdrop):
    """A frame from a fixed camera: a small thing somewhere before the same backdrop, and the sensor's noise."""
    random, image = np.random.default_rng(seed), backdrop.copy()
    side = image.width // 8
    image.paste(scene(seed + 1, (side, side)), tuple(random.integers(0, np.array(image.size) - side).tolist()))
    return Image.fromarray((np.asarray(image) + random.normal(0, 2, (*image.size[::-1], 1))).clip(0, 255).astype("u1"))


def shrunk(image, side, resample=Image.Resampling.LANCZOS):
    return ImageOps.contain(image, (side, side), resample)


def _warmed(image):
    return image.point([min(255, round(level * gain)) for gain in (1.12, 1, 0.85) for level in range(256)])


COPIES = {
    "halved": lambda image: saved(image.reduce(2), quality=80),
    "160 pixels": lambda image: saved(shrunk(image, 160, Image.Resampling.BILINEAR), quality=75),
    "128 pixels": lambda image: saved(shrunk(image, 128), quality=70),
    "quality 30": lambda image: saved(image, quality=30),
    "brighter": lambda image: saved(ImageEnhance.Brightness(image).enhance(1.3)),
    "gamma": lambda image: saved(image.point(lambda level: round(255 * (level / 255) ** 1.5))),
    "flatter": lambda image: saved(ImageEnhance.Contrast(image).enhance(0.6)),
    "warmer": lambda image: saved(ImageEnhance.Color(_warmed(image)).enhance(1.3)),
    "gray": lambda image: saved(image.convert("L")),
    "sharpened": lambda image: saved(shrunk(image, 300).filter(ImageFilter.UnsharpMask(1, 100))),
    "small and regraded": lambda image: saved(ImageEnhance.Contrast(shrunk(image, 128)).enhance(1.25), quality=60),
}


def opened(data):
    return Image.open(io.BytesIO(data)).convert("RGB")
