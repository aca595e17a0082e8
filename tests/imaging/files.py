"""Files as cameras and editors write them."""

import errno
import functools
import io
import os
import struct
import zlib

import numpy as np
import tifffile
from PIL import Image, PngImagePlugin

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


def crash(*_):
    os._exit(9)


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


def palette_tiff(image, scale):
    indexed = image.quantize(256)
    colours = np.array(indexed.getpalette(), np.uint16).reshape(-1, 3).T * scale
    return tiff(np.asarray(indexed), photometric="palette", colormap=colours)


def thumbnail_first(pixels, **options):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        writer.write(np.zeros_like(pixels[::8, ::8]), metadata=None, **options)
        writer.write(pixels, metadata=None)
    return buffer.getvalue()


def with_extra(pixels):
    return np.dstack([pixels, np.zeros(np.shape(pixels)[:2], np.asarray(pixels).dtype)])


def with_specks(pixels, values):
    pixels[50, 50 : 50 + len(values)] = values
    return pixels


def png_text(text):
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", text, zip=True)
    return info


def png_header(width, height):
    """A small PNG that claims another size."""
    data = bytearray(saved(Image.new("RGB", (8, 8)), "PNG"))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


def psd(image, xmp=b""):
    header = b"8BPS" + struct.pack(">H6xHIIHHI", 1, 3, image.height, image.width, 8, 3, 0)
    resources = b"8BIM" + struct.pack(">HHI", 0x424, 0, len(xmp)) + xmp + bytes(len(xmp) % 2)
    pixels = np.asarray(image).transpose(2, 0, 1).tobytes()
    return header + struct.pack(">I", len(resources)) + resources + bytes(6) + pixels


def hdr(image, kind, transfer):
    """In BT.2020, with white at 203 nits, and with the curve PQ (16) or HLG (18)."""
    encoded = np.asarray(image) / 255
    light = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    nits = 203 * light @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]).T
    if transfer == 16:
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = (nits / 1000) ** (1 / 1.2)
        signal = np.where(
            scene > 1 / 12, 0.17883 * np.log((12 * scene - 0.28467).clip(1e-9)) + 0.55991, (3 * scene) ** 0.5
        )
    data = saved(Image.fromarray((255 * signal).round().astype(np.uint8)), kind, quality=95)
    at = data.index(b"colrnclx") + 8
    return data[:at] + struct.pack(">HH", 9, transfer) + data[at + 4 :]


def dng(image, preview=None, orientation=1, tags=()):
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
            extratags=[*camera, *tags],
        )
        writer.write((mosaic * 4095).astype(np.uint16), photometric="cfa", extratags=sensor)
        if preview:
            shape = {"shape": (preview.height, preview.width, 3), "dtype": np.uint8, "rowsperstrip": preview.height}
            writer.write(iter([saved(preview)]), **shape, photometric="ycbcr", compression="jpeg", subfiletype=1)
    return buffer.getvalue()


GRAY = canvas.Canvas(256)
read_photo = functools.partial(canvas.read_photo, canvases=[GRAY])
