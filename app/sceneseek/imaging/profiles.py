"""ICC profiles for the colour spaces that files name without embedding one."""

import functools

import numpy as np

D65 = (0.3127, 0.3290)
WIDE_GAMUTS = {  # x and y of red, green and blue, by their number in ITU-T H.273
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),  # BT.2020
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060),  # Display P3
}


@functools.cache
def adobe_rgb() -> bytes:
    import imagecodecs

    return imagecodecs.cms_profile("adobergb")


@functools.cache
def wide_gamut(code: int) -> bytes:
    """Make the profile for one of the codes in `WIDE_GAMUTS`, with the curve of sRGB."""
    import imagecodecs

    encoded = np.linspace(0, 1, 256, dtype=np.float32)
    light = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    return imagecodecs.cms_profile("rgb", whitepoint=D65, primaries=WIDE_GAMUTS[code], transferfunction=light)
