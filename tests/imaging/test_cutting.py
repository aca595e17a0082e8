"""A crop shows what the same box shows of the displayed picture, whatever the file."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from sceneseek.errors import TooLargeError
from sceneseek.imaging import profiles
from sceneseek.imaging.canvas import Box
from sceneseek.imaging.cutting import Credit, Original, Rectangle, cut
from sceneseek.imaging.decode import decode
from sceneseek.imaging.folders import image_files
from sceneseek.imaging.metadata.description import describe
from tests.exiftool import needs_exiftool, read_tags
from tests.imaging.containers import dcf_exif
from tests.imaging.files import dng, exif, hdr, sideways, tiff
from tests.imaging.test_decode import DEEP, PHOTO, VARIANTS
from tests.pictures import saved, scene

BOX, PIXELS = Box(0.1, 0.25, 0.6, 0.625), (64, 120, 384, 300)


def crop(data, box=BOX, credit=Credit()):  # noqa: B008
    return cut(data, Original("rome/a.b", decode(io.BytesIO(data)).size, credit), box)


def shown(data):
    return decode(io.BytesIO(data), 10_000).image.convert("RGB")


def error(cutout, expected):
    assert shown(cutout.data).size == expected.size
    return np.abs(np.asarray(shown(cutout.data)).astype(int) - np.asarray(expected)).mean()


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_can_be_cropped(variant):
    data = VARIANTS[variant]()
    assert error(crop(data), shown(data).crop(PIXELS)) < 2


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "RAW"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_crop_is_upright_without_an_orientation_of_its_own(kind, orientation):
    stored = sideways(scene(1, (160, 120)), orientation)
    data = dng(stored, stored, orientation) if kind == "RAW" else saved(stored, kind, exif=exif(orientation).tobytes())
    cutout = crop(data)
    assert error(cutout, shown(data).crop((16, 30, 96, 75))) < 2
    assert Image.open(io.BytesIO(cutout.data)).getexif().get(0x0112, 1) == 1


def test_real_files_of_every_format_can_be_cropped(shared):
    files = [path for path in image_files(shared / "formats") if path.stat().st_size < 500_000]
    assert len(files) > 60
    for path in files:
        whole = shown(path.read_bytes())
        left, top, width, height = Rectangle.of(Box(0, 0.1, 0.9, 1), whole.size)
        cutout = crop(path.read_bytes(), Box(0, 0.1, 0.9, 1))
        assert error(cutout, whole.crop((left, top, left + width, top + height))) < 4, path


@pytest.mark.parametrize(
    ("variant", "ending"),
    [("cmyk", "jpg"), ("heic", "jpg"), ("raw with a preview", "jpg"), ("animated gif", "png"), ("palette", "tif")],
)
def test_a_crop_is_named_by_its_original_size_and_format(variant, ending):
    cutout = crop(VARIANTS[variant]())
    assert cutout.name == f"a-320x180.{ending}"
    assert cutout.media_type == Image.open(io.BytesIO(cutout.data)).get_format_mimetype()


@pytest.mark.parametrize("write", [tiff, imagecodecs.png_encode, imagecodecs.jpegxl_encode])
def test_sixteen_bits_stay_as_they_are(write):
    samples = DEEP[:48, :64] ^ np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint16)
    assert np.array_equal(tifffile.imread(io.BytesIO(crop(write(samples)).data)), samples[12:30, 6:38])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
def test_colours_keep_their_numbers_and_their_profile(kind):
    data = saved(Image.new("RGB", (64, 48), (20, 200, 40)), kind, icc_profile=profiles.adobe_rgb())
    part = Image.open(io.BytesIO(crop(data).data))
    assert part.info["icc_profile"] == profiles.adobe_rgb()
    assert part.getpixel((5, 5)) == pytest.approx((20, 200, 40), abs=3)


def test_a_jpeg_xl_s_crop_keeps_its_numbers_and_its_profile():
    data = imagecodecs.jpegxl_encode(np.full((48, 64, 3), (20, 200, 40), np.uint8), iccprofile=profiles.adobe_rgb())
    part = Image.open(io.BytesIO(crop(data).data))
    assert part.info["icc_profile"] == profiles.adobe_rgb()
    assert part.getpixel((5, 5)) == (20, 200, 40)


def test_a_camera_s_adobe_rgb_gets_a_profile():
    part = Image.open(io.BytesIO(crop(saved(PHOTO, exif=dcf_exif())).data))
    assert part.info["icc_profile"] == profiles.adobe_rgb()


def test_a_profile_for_other_channels_is_left_out():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert "icc_profile" not in Image.open(io.BytesIO(crop(saved(PHOTO.convert("L"), icc_profile=profile)).data)).info


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk_stays_cmyk(kind):
    assert Image.open(io.BytesIO(crop(saved(PHOTO.convert("CMYK"), kind)).data)).mode == "CMYK"


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "AVIF"])
def test_transparency_is_kept(kind):
    part = Image.open(io.BytesIO(crop(saved(Image.new("RGBA", (64, 48), (9, 99, 199, 128)), kind)).data))
    assert part.getpixel((5, 5)) == pytest.approx((9, 99, 199, 128), abs=3)


def test_hdr_is_cropped_as_it_is_displayed():
    assert error(crop(hdr(PHOTO, "HEIF", 16)), shown(hdr(PHOTO, "HEIF", 16)).crop(PIXELS)) < 2


@pytest.mark.parametrize(("preview", "rows"), [(None, (0, 960)), ((640, 480), (0, 960)), ((640, 360), (120, 840))])
def test_a_raw_file_with_a_small_preview_is_developed_in_full_and_framed_as_that(preview, rows):
    sensor = scene(1, (1280, 960))
    framed = sensor.crop((0, rows[0], 1280, rows[1]))
    part = shown(crop(dng(sensor, preview and framed.resize(preview)), Box(0, 0, 0.5, 0.5)).data)
    expected = framed.crop((0, 0, 640, framed.height // 2))
    assert part.size == expected.size
    assert np.corrcoef(np.ravel(part.convert("L")), np.ravel(expected.convert("L")))[0, 1] > 0.9


@needs_exiftool
@pytest.mark.parametrize("variant", ["progressive", "bmp", "16-bit colour", "palette"])
def test_the_credit_is_written_as_exif_and_as_xmp(tmp_path, variant):
    credit = Credit.of({"creator": ["Zoë Ng", "李 <b>"], "rights": "© 2020\nZoë\0"})
    (tmp_path / "a").write_bytes(crop(VARIANTS[variant](), credit=credit).data)
    tags = read_tags(tmp_path / "a")
    assert tags["Artist"] == "Zoë Ng; 李 <b>"
    assert tags["Creator"] == ["Zoë Ng", "李 <b>"]
    assert tags["Copyright"] == tags["Rights"] == describe(str(tmp_path / "a"), []).metadata["rights"] == "© 2020 Zoë"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "HEIF"])
def test_nothing_else_of_the_metadata_is_given_away(kind):
    tags = exif()
    tags[0x010E] = "private"
    data = saved(PHOTO, kind, exif=tags.tobytes(), comment="private", xmp=b"<private/>")
    assert b"private" in data
    assert b"private" not in crop(data).data


def test_a_box_keeps_its_size_wherever_it_lies_and_is_never_empty():
    for left in np.linspace(0, 0.7, 50):
        rectangle = Rectangle.of(Box(left, 0, left + 0.3, 1), (1001, 100))
        assert rectangle.width == 300
        assert 0 <= rectangle.left <= 701
    assert Rectangle.of(Box(0.9999, 0.9999, 1, 1), (100, 50)) == (99, 49, 1, 1)


def test_a_crop_that_would_take_too_much_memory_is_refused_before_decoding():
    with pytest.raises(TooLargeError, match=r"1\.25 GB"):
        cut(b"", Original("a", (16_000, 12_000)), Box())
