"""Tells black-and-white photos from those in colour."""

import numpy as np
from PIL import Image


def is_monochrome(small: Image.Image) -> bool:
    """Gray, or faintly toned as a sepia print is: its tint then follows from its lightness alone."""
    pixels = np.asarray(small.reduce(4).convert("RGB")).reshape(-1, 3)
    red, green, blue = pixels.T.astype(np.float32)
    tints = np.stack([red - green, blue - green], 1)
    if (strongest := np.abs(tints).max()) <= 6 or strongest > 60:
        return bool(strongest <= 6)
    curves = np.vander(green / 255, 3)
    fit = np.linalg.solve(curves.T @ curves + 1e-3 * np.eye(3), curves.T @ tints)
    warm_or_faint = tints[:, 0].mean() > 0 > tints[:, 1].mean() or strongest < 15
    return bool(warm_or_faint and np.abs(tints - curves @ fit).max() <= 6 and np.ptp(green) > 40)
