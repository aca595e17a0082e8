"""Black-and-white prints as a scanner sees them after some decades."""

import numpy as np
from PIL import Image

TONES = {  # of the middle grays, in levels of red and blue beyond green
    "gray": (0, 0),
    "warm": (7, -12),
    "sepia": (20, -28),
    "brown": (32, -36),
}


def ageing(shape, form, random):
    """How yellowed each place is, from 0 to 1."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    if form == "vignette":
        return (x**2 + y**2) / 2
    if form == "one side":
        return np.exp((x - 1) / random.uniform(0.2, 0.6))
    edges = np.exp((np.maximum(np.abs(x), np.abs(y)) - 1) / random.uniform(0.1, 0.35))
    if form == "edges":
        return edges
    patches = Image.fromarray(random.uniform(0.3, 1, (5, 5)).astype(np.float32))
    return edges * np.asarray(patches.resize(shape[::-1], Image.Resampling.BICUBIC))


FORMS = ["vignette", "one side", "edges", "uneven edges"]


def aged_print(picture, tone, form, seed, strength=0.18):
    """Yellowing absorbs up to `strength` of the blue light, and a little of the green."""
    random, gray = np.random.default_rng(seed), np.asarray(picture.convert("L")) / 255
    red, blue = TONES[tone]
    toned = (20 + 215 * gray)[..., None] + (0.4 + 2.4 * gray * (1 - gray))[..., None] * [red, 0, blue]
    absorbed = strength * ageing(gray.shape, form, random)[..., None] * [0, random.uniform(0.1, 0.4), 1]
    scanned = toned * (1 - absorbed) + random.normal(0, 2, toned.shape)
    return Image.fromarray(scanned.clip(0, 255).round().astype(np.uint8))
