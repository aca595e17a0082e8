"""Every ordinary image gives what its clean equivalent does."""

import csv
import io
from datetime import datetime

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageOps

from sceneseek.errors import MissingExtraError, TooLargeError, UnknownFormatError, UnreadableImageError
from sceneseek.imaging import formats
from sceneseek.imaging.decode import decode
from sceneseek.imaging.metadata.description import describe
from sceneseek.imaging.metadata.sidecars import Sidecar
from tests.imaging.files import (
    GRAY,
    dng,
    exif,
    hdr,
    palette_tiff,
    png_header,
    png_text,
    psd,
    read_photo,
    sideways,
    thumbnail_first,
    tiff,
    with_extra,
    with_specks,
)
from tests.pictures import jpeg, saved, scene

PHOTO = scene(1, (640, 480))
GRAYSCALE = np.asarray(PHOTO.convert("L"))
COLOUR, DEEP = np.asarray(PHOTO), np.asarray(PHOTO).astype(np.uint16) * 257
formats.camera_support()
CHANNELS = {"tile": (256, 256), "photometric": 1, "planarconfig": 1, "compression": "zlib"}


def difference(data, clean=PHOTO):
    return np.abs(read_photo(data).canvases[GRAY].astype(int) - read_photo(saved(clean, "PNG")).canvases[GRAY]).mean()


VARIANTS = {
    "progressive": lambda: saved(PHOTO, progressive=True),
    "cmyk": lambda: saved(PHOTO.convert("CMYK")),
    "mpo": lambda: saved(PHOTO, "MPO", save_all=True, append_images=[scene(2, PHOTO.size)]),
    "trailing bytes": lambda: saved(PHOTO) + b"a motion photo's video",
    "webp": lambda: saved(PHOTO, "WEBP"),
    "avif": lambda: saved(PHOTO, "AVIF", speed=10),
    "heic": lambda: saved(PHOTO, "HEIF", quality=80),
    "bmp": lambda: saved(PHOTO, "BMP"),
    "animated gif": lambda: saved(PHOTO, "GIF", save_all=True, append_images=[scene(2, PHOTO.size)]),
    "lzw tiff": lambda: saved(PHOTO, "TIFF", compression="tiff_lzw"),
    "bigtiff": lambda: tiff(np.asarray(PHOTO), bigtiff=True),
    "lab tiff": lambda: saved(PHOTO.convert("LAB"), "TIFF"),
    "opaque alpha": lambda: saved(PHOTO.convert("RGBA"), "PNG"),
    "16-bit png": lambda: saved(Image.fromarray(GRAYSCALE.astype(np.uint16) * 257), "PNG"),
    "12 bits in 16": lambda: tiff(GRAYSCALE.astype(np.uint16) * 16),
    "big-endian 16-bit": lambda: tiff(GRAYSCALE.astype(np.uint16) * 257, byteorder=">"),
    "16-bit colour": lambda: tiff(np.asarray(PHOTO).astype(np.uint16) * 257),
    "float": lambda: tiff(GRAYSCALE.astype(np.float32) / 255),
    "float colour": lambda: tiff(np.asarray(PHOTO).astype(np.float32) / 255, photometric="rgb"),
    "lzw float": lambda: saved(Image.fromarray(GRAYSCALE.astype(np.float32) / 255), "TIFF", compression="tiff_lzw"),
    "damaged exif": lambda: saved(PHOTO, exif=b"Exif\0\0II*\0\xff\xff\xff\x7fnonsense"),
    "exif that is none": lambda: saved(PHOTO, exif=b"Exif\0\0nonsense"),
    "damaged profile": lambda: saved(PHOTO, icc_profile=b"nonsense" * 30),
    "raw with a preview": lambda: dng(scene(2, PHOTO.size), preview=PHOTO),
    "no end marker": lambda: saved(PHOTO)[:-2],
    "progressive without an end marker": lambda: saved(PHOTO, progressive=True)[:-2],
    "png with a long history": lambda: saved(PHOTO, "PNG", pnginfo=png_text("x" * 5_000_000)),
    "jpeg xl": lambda: imagecodecs.jpegxl_encode(COLOUR, distance=0.5, effort=3),
    "deep jpeg xl in a container": lambda: imagecodecs.jpegxl_encode(DEEP, usecontainer=True, effort=1),
    "jpeg 2000": lambda: saved(PHOTO, "JPEG2000"),
    "deep jpeg 2000": lambda: imagecodecs.jpeg2k_encode(DEEP),
    "psd": lambda: psd(PHOTO),
    "planar": lambda: tiff(DEEP.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
    "planar tiles": lambda: tiff(DEEP.transpose(2, 0, 1), photometric="rgb", tile=(112, 208), compression="zstd"),
    "white is zero": lambda: tiff(65535 - GRAYSCALE.astype(np.uint16) * 257, photometric="miniswhite"),
    "palette": lambda: palette_tiff(PHOTO, 257),
    "palette up to 255": lambda: palette_tiff(PHOTO, 1),
    "big-endian float": lambda: tiff(GRAYSCALE.astype(np.float32) / 255, byteorder=">"),
    "big-endian bigtiff": lambda: tiff(COLOUR, bigtiff=True, byteorder=">", compression="lzw", predictor=True),
    "float16": lambda: tiff((COLOUR / 255).astype(np.float16), photometric="rgb"),
    "float64": lambda: tiff(GRAYSCALE / 255),
    "a sun and a hole": lambda: tiff(with_specks(GRAYSCALE / 255, [5e4, 9e3, np.nan, -3e38]).astype(np.float32)),
    "gray and a mask": lambda: tiff(with_extra(GRAYSCALE.astype("u2") * 257), extrasamples=[0]),
    "cmyk and a spot colour": lambda: tiff(with_extra(PHOTO.convert("CMYK")), photometric=5, extrasamples=[0]),
    "deep lab": lambda: tiff(np.asarray(PHOTO.convert("LAB")).astype(np.uint16) * 256, photometric="cielab"),
    "jpeg in tiff": lambda: tiff(COLOUR, compression="jpeg"),
    "ycbcr": lambda: saved(PHOTO.convert("YCbCr"), "TIFF", compression="tiff_lzw"),
    "thumbnail first": lambda: thumbnail_first(COLOUR, subfiletype=1),
    "unmarked thumbnail first": lambda: thumbnail_first(COLOUR),
    "picture in a sub-directory": lambda: thumbnail_first(COLOUR, subfiletype=1, subifds=1),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_canvas(variant):
    data = VARIANTS[variant]()
    assert read_photo(data).size == PHOTO.size
    assert difference(data) < 2.5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "RAW"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once_and_to_the_size(kind, orientation):
    upright = scene(1, (160, 120))
    stored = sideways(upright, orientation)
    data = dng(stored, stored, orientation) if kind == "RAW" else saved(stored, kind, exif=exif(orientation).tobytes())
    assert read_photo(data).size == upright.size
    assert difference(data, upright) < 5


@pytest.mark.parametrize("preview", [PHOTO, None])
def test_a_raw_file_on_disk_gives_its_picture_and_date(tmp_path, preview):
    (tmp_path / "a").write_bytes(dng(PHOTO, preview))
    assert read_photo(tmp_path / "a").size == PHOTO.size
    assert describe(str(tmp_path / "a"), []).taken == datetime(2019, 5, 4, 10, 30)


def test_a_raw_file_without_a_preview_is_developed_and_not_read_as_its_thumbnail():
    photo = read_photo(dng(PHOTO))
    assert photo.size == PHOTO.size
    assert np.corrcoef(photo.canvases[GRAY].ravel(), read_photo(saved(PHOTO)).canvases[GRAY].ravel())[0, 1] > 0.9


@pytest.mark.parametrize("variant", ["heic", "raw with a preview"])
def test_camera_formats_name_their_extra(monkeypatch, variant):
    monkeypatch.setattr(formats, "camera_support", lambda: False)
    with pytest.raises(MissingExtraError, match=r"\[camera\]"):
        read_photo(VARIANTS[variant]())


@pytest.mark.parametrize("ink", ["black", "white"])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_line_art_on_transparency_stays_visible(ink, mode):
    art = Image.new("RGBA", (200, 200), ink)
    art.putalpha(0)
    ImageDraw.Draw(art).ellipse((30, 30, 170, 170), outline=ink, width=8)
    assert np.ptp(read_photo(saved(art.convert(mode), "PNG")).canvases[GRAY]) > 200


def test_a_thumbnail_honours_the_profile_and_carries_no_metadata():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    data = saved(
        Image.new("RGB", (900, 600), "red"), icc_profile=swapped, exif=exif(1, "2019:05:04 10:30:00"), comment="private"
    )
    photo = read_photo(data, thumbnail=True)
    thumbnail = Image.open(io.BytesIO(photo.thumbnail))
    assert thumbnail.getpixel((9, 9)) == pytest.approx((0, 0, 255), abs=25)
    assert thumbnail.size == (512, 341)
    assert not {"exif", "icc_profile", "comment", "xmp"} & set(thumbnail.info)


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (20000, 40)])
def test_tiny_images_and_panoramas_work(size):
    photo = read_photo(saved(PHOTO.resize(size), "PNG"), thumbnail=True)
    assert photo.size == size
    assert photo.canvases[GRAY].shape == (256, 256)


def test_a_200_megapixel_jpeg_is_decoded_small():
    picture = decode(io.BytesIO(saved(PHOTO.convert("L").resize((16320, 12240), Image.Resampling.NEAREST), quality=50)))
    assert picture.size == (16320, 12240)
    assert max(picture.image.size) <= 2040


@pytest.mark.parametrize("side", [18_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(TooLargeError, match="300 megapixels"):
        read_photo(png_header(side, side))


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (b"BMW service notes, March", "not an image"), (b"%!PS-Adobe-3.0 EPSF-3.0", "not an image")],
)
def test_other_files_name_the_cause(data, cause):
    with pytest.raises(UnknownFormatError, match=cause):
        read_photo(data)


@pytest.mark.parametrize(
    "variant",
    [
        "progressive",
        "webp",
        "avif",
        "heic",
        "bmp",
        "bigtiff",
        "16-bit png",
        "float colour",
        "lzw tiff",
        "jpeg in tiff",
        "no end marker",
        "jpeg xl",
        "jpeg 2000",
        "psd",
    ],
)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.98])
def test_truncated_files_name_the_cause(variant, share):
    data = VARIANTS[variant]()
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_photo(data[: int(len(data) * share)])


@pytest.mark.parametrize(
    ("border", "colour"),
    [((0, 90), "black"), ((200, 0), "black"), (40, "white"), ((30, 20, 50, 90), "#f0ead8"), (12, "black")],
)
def test_bars_and_scan_borders_are_trimmed(border, colour):
    data = saved(ImageOps.expand(PHOTO, border, colour), quality=75)
    assert difference(data) < 4
    assert read_photo(data).size > PHOTO.size


def test_a_bar_that_merges_with_a_night_sky_mirrors_the_other():
    night = PHOTO.copy()
    night.paste("black", (0, 0, 640, 200))
    assert difference(saved(ImageOps.expand(night, (0, 60))), night) < 4


@pytest.mark.parametrize("subject", ["night sky", "moon", "vase", "box"])
def test_skies_and_backdrops_are_not_borders(subject):
    image, shape = (
        Image.new("RGB", PHOTO.size, "black" if subject in ("night sky", "moon") else "white"),
        Image.new("L", PHOTO.size),
    )
    draw = ImageDraw.Draw(shape)
    box = {"night sky": (0, 150, 640, 480), "box": (200, 130, 440, 350)}.get(subject, (90, 40, 550, 440))
    (draw.rectangle if subject in ("night sky", "box") else draw.ellipse)(box, 255)
    image.paste(PHOTO, mask=shape)
    assert read_photo(saved(image)).area == (0, 0, 1, 1)


def test_blank_means_one_tone_and_not_a_sparse_picture():
    noise = np.random.default_rng(0).normal(20, 2, (480, 640)).astype(np.uint8)
    bird = Image.new("L", (640, 480), 200)
    bird.paste(40, (300, 100, 312, 108))
    assert [read_photo(data).blank for data in (saved(Image.fromarray(noise)), saved(bird), jpeg(1))] == [
        True,
        False,
        False,
    ]


def test_a_star_field_is_not_blank():
    random = np.random.default_rng(0)
    sky = random.normal(12, 2, (1500, 2000)).clip(0).astype(np.uint8)
    for x, y in random.integers(0, 1490, (150, 2)):
        sky[y : y + 2, x : x + 2] = 220
    assert not read_photo(saved(Image.fromarray(sky))).blank


@pytest.mark.parametrize("compression", ["group4", "group3", "packbits"])
def test_a_fax_gives_its_page(compression):
    page = PHOTO.convert("1", dither=Image.Dither.NONE)
    assert difference(saved(page, "TIFF", compression=compression), page) < 1


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_has_the_contrast_and_colour_of_its_ordinary_version(kind, transfer):
    thumbnail = Image.open(io.BytesIO(read_photo(hdr(PHOTO, kind, transfer), thumbnail=True).thumbnail))
    assert np.abs(np.asarray(thumbnail).astype(int) - np.asarray(PHOTO.resize(thumbnail.size))).mean() < 8


@pytest.mark.parametrize("size", [(3001, 2003), (1999, 4001)])
@pytest.mark.parametrize("kind", ["strips", "tiles", "raw", "PNG", "JPEG2000", "jxl"])
def test_a_large_picture_is_reduced_as_it_is_read(size, kind):
    large = PHOTO.convert("L").resize(size)
    options = {"strips": {"compression": "zlib", "rowsperstrip": 7}, "tiles": {"tile": (80, 176)}, "raw": {}}
    if kind in options:
        data = tiff(np.asarray(large), **options[kind])
    else:
        data = imagecodecs.jpegxl_encode(np.asarray(large), effort=1) if kind == "jxl" else saved(large, kind)
    picture = decode(io.BytesIO(data))
    assert picture.size == size
    assert max(picture.image.size) <= 1400
    assert difference(data, PHOTO.convert("L")) < 2.5


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: png_header(1, 50_000_000), "250,000 pixels"),
        (lambda: tiff(iter([b"x"] * 256), shape=(4000, 4000, 300), dtype="u1", **CHANNELS), "2.4 GB"),
        (lambda: imagecodecs.jpegxl_encode(np.zeros((9000, 9000), np.uint8), effort=1), "1.25 GB of memory"),
    ],
)
def test_what_would_take_gigabytes_is_refused_from_its_header(make, limit):
    with pytest.raises(TooLargeError, match=limit):
        read_photo(make())


def test_the_shared_cases_look_like_what_they_were_made_from(shared):
    rows = csv.DictReader((shared / "cases/expected.csv").read_text("utf-8").splitlines())
    for row in (row for row in rows if row["width"]):
        path, size = shared / "cases" / row["file"], (int(row["width"]), int(row["height"]))
        own, source = (read_photo(each) for each in (path, shared / "gallery" / row["made_from"]))
        taken = describe(
            str(path), [Sidecar(each.name, str(each)) for each in path.parent.glob(f"{path.name}.xmp")]
        ).taken
        assert own.size == size, path.name
        assert (taken.isoformat() if taken else "") == row["taken"], path.name
        assert np.corrcoef(own.canvases[GRAY].ravel(), source.canvases[GRAY].ravel())[0, 1] > 0.9, path.name


def test_real_photos_are_hardly_ever_trimmed(shared):
    trimmed = [path.name for path in (shared / "gallery").glob("*.jpg") if read_photo(path).area != (0, 0, 1, 1)]
    assert len(trimmed) <= 2
