"""Files as cameras and editors write them."""

import errno
import functools
import io
import os

import numpy as np
import tifffile
from PIL import Image

from sceneseek.imaging import canvas
from sceneseek.imaging.files import read_file
from tests.pictures import saved

STORED_AS = {
    2: [0],
    3: [3],
    4: [1],
    5: [5],
    6: [2],
    7: [6],
    8: [4],
}  # the Pillow transposes that each orientation undoes


def refuse(*_):
    raise OSError(errno.EACCES, "Permission denied")


def run_out_of_memory(*_):
    raise MemoryError


def read_or_crash(location, *others):
    return os._exit(9) if "poison" in location else read_file(location, *others)


def exif(orientation=1, taken=None):
    tags = Image.Exif()
    tags[0x0112] = orientation
    if taken:
        tags.get_ifd(0x8769)[0x9003] = taken
    return tags


def sideways(image, orientation):
    for method in STORED_AS.get(orientation, []):
        image = image.transpose(method)
    return image


def tiff(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()


def dng(image, preview=None, orientation=1):
    """A tiny thumbnail first, then the sensor's mosaic, and perhaps a full-size rendering."""
    buffer, rgb = io.BytesIO(), (np.asarray(image) / 255) ** 2.2
    mosaic = rgb[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = rgb[::2, ::2, 0], rgb[1::2, 1::2, 2]
    camera = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Test"), (272, "s", 0, "Camera"), (274, "H", 1, orientation)]
    camera.append((306, "s", 0, "2019:05:04 10:30:00"))
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "I", 1, 4095)]
    with tifffile.TiffWriter(buffer) as writer:
        writer.write(
            np.zeros((12, 16, 3), np.uint8),
            photometric="rgb",
            subfiletype=1,
            subifds=2 if preview else 1,
            extratags=camera,
        )
        writer.write((mosaic * 4095).astype(np.uint16), photometric="cfa", extratags=sensor)
        if preview:
            shape = {"shape": (preview.height, preview.width, 3), "dtype": np.uint8, "rowsperstrip": preview.height}
            writer.write(iter([saved(preview)]), **shape, photometric="ycbcr", compression="jpeg", subfiletype=1)
    return buffer.getvalue()


GRAY = canvas.Canvas(256)
read_photo = functools.partial(canvas.read_photo, canvases=[GRAY])
