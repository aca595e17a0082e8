"""How a container is laid out, and the state of its metadata, change nothing in the picture."""

import io
import json
import random
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageFilter
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from sceneseek.errors import TooLargeError, UnreadableImageError
from sceneseek.imaging import profiles
from sceneseek.imaging.decode import decode
from sceneseek.imaging.readers import preview_colours
from sceneseek.imaging.readers.boxes import whole
from sceneseek.legacy.misread_headers import was_misread
from tests.exiftool import needs_exiftool, set_tags
from tests.imaging.containers import (
    box,
    dcf_exif,
    in_space,
    turned_heic,
    with_chunk,
    with_meta_last,
    with_overlapping_fields,
    with_primaries,
    with_segment,
)
from tests.imaging.files import dng, exif, hdr, read_photo, sideways
from tests.pictures import saved, scene

PHOTO = scene(1, (160, 120)).filter(ImageFilter.GaussianBlur(3))  # so that chroma subsampling costs little
STORED, TURN = sideways(PHOTO, 6), exif(6).tobytes()
FINE = {"quality": 98, "subsampling": 0}


def error(data, expected=PHOTO):
    """The mean difference in levels, over the pixels and their channels."""
    picture = decode(io.BytesIO(data))
    assert picture.size == expected.size
    return np.abs(np.asarray(picture.image).astype(int) - np.asarray(expected)).mean()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_heic_that_is_described_after_its_pixels_is_turned_once(orientation):
    assert error(with_meta_last(turned_heic(PHOTO, orientation))) < 4


def test_an_iphone_s_tiled_heic_is_the_same_with_its_description_last(shared):
    data = (shared / "formats/heic/IMG_5195.HEIC").read_bytes()
    assert decode(io.BytesIO(with_meta_last(data))) == decode(io.BytesIO(data))


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
def test_hdr_is_known_wherever_it_is_described(kind):
    assert error(with_meta_last(hdr(PHOTO, kind, 16))) < 8


def test_another_item_s_colours_and_turn_are_not_the_picture_s():
    other = scene(2, (64, 64))
    pq = {"color_primaries": 9, "transfer_characteristics": 16, "matrix_coefficients": 9, "full_range_flag": 1}
    other.info = {"exif": TURN, "nclx_profile": pq}
    data = saved(other, "HEIF", quality=90, save_all=True, append_images=[PHOTO], primary_index=1)
    assert data.index(b"colrnclx\0\x09\0\x10") == data.index(b"colrnclx")
    assert error(data) < 4


def test_bytes_that_look_like_a_property_are_none():
    lookalikes = box(b"irot", b"\x01") + box(b"colr", b"nclx\0\x09\0\x10\0\x09\x80")
    turned_by_exif_alone = turned_heic(PHOTO).replace(box(b"irot", b"\x03"), box(b"irot", b"\0"))
    assert error(turned_by_exif_alone + box(b"free", lookalikes)) < 4


def test_a_jpeg_xl_s_size_is_read_from_its_codestream_and_not_from_its_metadata():
    def wrapped(pixels, decoy):
        stream, false_start = (bytes(imagecodecs.jpegxl_encode(each, effort=1)) for each in (pixels, decoy))
        signature = box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl ")
        parts = box(b"jxlp", bytes(4) + stream[:3]) + box(b"jxlp", b"\x80\0\0\x01" + stream[3:])
        return signature + box(b"xml ", b"jxlc" + false_start[:16]) + parts

    small, huge = np.asarray(PHOTO), np.zeros((9000, 9000), np.uint8)
    assert error(wrapped(small, decoy=huge)) < 1
    with pytest.raises(TooLargeError):
        decode(io.BytesIO(wrapped(huge, decoy=small)))


def linear(image):
    encoded = np.asarray(image, np.float32) / 255
    return np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)


JPEG_XL_COLOURS = {
    "P3": lambda: imagecodecs.jpegxl_encode(np.asarray(in_space(PHOTO, "p3")), primaries="p3"),
    "lossy P3": lambda: imagecodecs.jpegxl_encode(np.asarray(in_space(PHOTO, "p3")), primaries="p3", distance=0.1),
    "a profile": lambda: imagecodecs.jpegxl_encode(np.asarray(ADOBE), iccprofile=profiles.adobe_rgb()),
    "linear floats": lambda: imagecodecs.jpegxl_encode(linear(PHOTO)),
    "linear floats in P3": lambda: imagecodecs.jpegxl_encode(linear(in_space(PHOTO, "p3")), primaries="p3"),
}


@pytest.mark.parametrize("variant", JPEG_XL_COLOURS)
def test_a_jpeg_xl_has_its_true_colours_and_is_decoded_again_in_an_older_library(variant, tmp_path):
    (tmp_path / "a.jxl").write_bytes(JPEG_XL_COLOURS[variant]())
    assert error((tmp_path / "a.jxl").read_bytes()) < 1.5
    assert was_misread(str(tmp_path / "a.jxl"))


def test_a_jpeg_xl_in_pq_is_tone_mapped():
    power = (linear(PHOTO) * 203 / 10_000) ** 0.1593017578125
    signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    assert error(imagecodecs.jpegxl_encode((65535 * signal).astype(np.uint16), transfer=16)) < 4


def test_a_jpeg_xl_in_srgb_gives_its_very_pixels_and_an_animation_its_first_frame(tmp_path):
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(np.asarray(PHOTO)))
    assert error((tmp_path / "a.jxl").read_bytes()) == 0
    assert not was_misread(str(tmp_path / "a.jxl"))
    assert error(imagecodecs.jpegxl_encode(np.stack([PHOTO, ADOBE]))) == 0


def test_boxes_of_every_form_of_size_are_found_and_nonsense_ends_them():
    wide = struct.pack(">I4sQ", 1, b"wide", 18) + b"ab"
    to_the_end = struct.pack(">I4s", 0, b"rest") + b"cde"
    assert [(each.kind, each.read()) for each in whole(io.BytesIO(wide + to_the_end)).children()] == [
        (b"wide", b"ab"),
        (b"rest", b"cde"),
    ]
    assert [each.kind for each in whole(io.BytesIO(wide + b"\0\0\0\x03oops" + wide)).children()] == [b"wide"]


ADOBE = in_space(PHOTO, "adobe")
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
COLOURS = {
    "R03": lambda: saved(ADOBE, exif=dcf_exif(), **FINE),
    "colour space 2": lambda: saved(ADOBE, exif=dcf_exif(2, None), **FINE),
    "R03, turned": lambda: saved(sideways(ADOBE, 8), exif=dcf_exif(orientation=8), **FINE),
    "R03 in an MPO": lambda: saved(ADOBE, "MPO", exif=dcf_exif(), save_all=True, append_images=[PHOTO], **FINE),
    "colour space 2 in a TIFF": lambda: saved(ADOBE, "TIFF", exif=dcf_exif(2, None)),
    "R03 beside a malformed field": lambda: saved(ADOBE, exif=with_overlapping_fields(dcf_exif()), **FINE),
    "R98": lambda: saved(PHOTO, exif=dcf_exif(index="R98"), **FINE),
    "uncalibrated alone": lambda: saved(PHOTO, exif=dcf_exif(index=None), **FINE),
    "converted, with R03 left over": lambda: saved(PHOTO, exif=dcf_exif(1), **FINE),
    "a profile wins over R03": lambda: saved(PHOTO, exif=dcf_exif(), icc_profile=SRGB_PROFILE, **FINE),
    "P3 in a HEIC": lambda: with_primaries(saved(in_space(PHOTO, "p3"), "HEIF", quality=-1, chroma=444), 12),
    "P3 in an AVIF": lambda: with_primaries(saved(in_space(PHOTO, "p3"), "AVIF", quality=100, subsampling="4:4:4"), 12),
}


@pytest.mark.parametrize("variant", COLOURS)
def test_colours_that_are_named_without_a_profile_come_out_as_srgb(variant):
    assert error(COLOURS[variant]()) < 2
    assert error(saved(ADOBE, **FINE)) > 4  # which is what ignoring the name would cost


@needs_exiftool
def test_a_tiff_may_be_r03_too(tmp_path):
    ADOBE.save(tmp_path / "a.tif")
    set_tags(tmp_path / "a.tif", "ColorSpace=Uncalibrated", "InteropIndex=R03")
    assert error((tmp_path / "a.tif").read_bytes()) < 2


@pytest.mark.parametrize(("preview", "space"), [(ADOBE, 3), (PHOTO, 2), (PHOTO, None)])
def test_a_raw_file_s_preview_has_the_colours_that_the_file_names(tmp_path, preview, space):
    data = dng(PHOTO, preview, tags=[(Tag.PreviewColorSpace, "I", 1, space)] if space else [])
    assert error(data) < 3
    assert error(dng(PHOTO, ADOBE)) > 4
    (tmp_path / "a.dng").write_bytes(data)
    assert was_misread(str(tmp_path / "a.dng")) == (preview is ADOBE)


def tiff_structure(tags):
    directory = Image.Exif()
    directory.update(tags)
    return directory.tobytes().removeprefix(b"Exif\0\0")


def nef_header(space):
    return tiff_structure({IFD.Exif: {Tag.MakerNote: b"Nikon\0\2\x10\0\0" + tiff_structure({0x1E: space})}})


def cr3_header(space):
    canon = box(b"uuid", bytes(16) + box(b"CMT2", tiff_structure({Tag.ColorSpace: space})))
    return box(b"ftyp", b"crx ") + box(b"moov", canon)


def cr2_header(index):
    return dcf_exif(index=index).removeprefix(b"Exif\0\0")


@pytest.mark.parametrize(
    ("header", "adobe_rgb", "srgb"), [(nef_header, 2, 1), (cr3_header, 0xFFFF, 1), (cr2_header, "R03", "R98")]
)
def test_each_maker_names_adobe_rgb_in_a_place_of_its_own(header, adobe_rgb, srgb):
    assert preview_colours.is_adobe_rgb(io.BytesIO(header(adobe_rgb)))
    assert not preview_colours.is_adobe_rgb(io.BytesIO(header(srgb)))


def test_a_converter_s_word_on_its_preview_wins_over_the_camera_s():
    header = tiff_structure({Tag.PreviewColorSpace: 2, IFD.Exif: {Tag.ColorSpace: 2}})
    assert not preview_colours.is_adobe_rgb(io.BytesIO(header))


def test_a_gray_jpeg_from_a_camera_set_to_adobe_rgb_is_read():
    assert error(saved(PHOTO.convert("L"), exif=dcf_exif(), **FINE), PHOTO.convert("L")) < 1


def test_a_camera_s_adobe_rgb_jpeg_has_the_colours_of_what_it_was_made_from(shared):
    expected = json.loads((shared / "cases/tools/expected.json").read_text("utf-8"))["adobe-rgb-dcf"]
    thumbnail = read_photo(shared / "cases/tools/adobe-rgb-dcf" / expected["file"], thumbnail=True).thumbnail
    mean = np.asarray(Image.open(io.BytesIO(thumbnail))).mean((0, 1))
    assert np.abs(mean - expected["thumbnail_mean_rgb"]).mean() < expected["tolerance"]


def ycbcr_tiff_with_a_malformed_unit():
    data = saved(STORED.convert("YCbCr"), "TIFF", exif=TURN, dpi=(72, 72))
    return data.replace(struct.pack("<HHI", 296, 3, 1), struct.pack("<HHI", 296, 3, 255))


def dng_with_a_malformed_preview():
    data = bytearray(dng(STORED, STORED, 6))
    with tifffile.TiffFile(io.BytesIO(data)) as opened:
        [start] = opened.pages.first.pages[1].dataoffsets
    data[start + 2 : start + 20] = with_segment(b"", 0xE0, b"JFIF") + with_segment(b"", 0xFE, bytes(6))
    return bytes(data)


JPEG, PNG = saved(STORED, exif=TURN), saved(STORED, "PNG", exif=TURN)
MALFORMED = {
    "overlapping fields": lambda: saved(STORED, exif=with_overlapping_fields(TURN)),
    "that, and no end marker": lambda: saved(STORED, exif=with_overlapping_fields(TURN))[:-2],
    "a short JFIF header": lambda: with_segment(JPEG, 0xE0, b"JFIF\0"),
    "a short profile": lambda: with_segment(JPEG, 0xE2, b"ICC_PROFILE\0"),
    "a short Photoshop resource": lambda: with_segment(JPEG, 0xED, b"Photoshop 3.0\08BIM\4\4"),
    "a short Adobe header": lambda: with_segment(JPEG, 0xEE, b"Adobe"),
    "a RAW file's preview": dng_with_a_malformed_preview,
    "text with a wrong checksum": lambda: with_chunk(PNG, b"tEXt", b"Title\0a", checksum=0),
    "EXIF with a wrong checksum": lambda: with_chunk(saved(STORED, "PNG"), b"eXIf", TURN[6:], checksum=0),
    "a short resolution": lambda: with_chunk(PNG, b"pHYs", b"\0"),
    "a profile in no known compression": lambda: with_chunk(PNG, b"iCCP", b"name\0\7nonsense"),
    "text after the pixels": lambda: with_chunk(PNG, b"zTXt", b"Title\0\7nonsense", before=b"IEND"),
    "EXIF that is none in an AVIF": lambda: saved(STORED, "AVIF", exif=dcf_exif(orientation=6)).replace(
        b"MM\0*", b"none"
    ),
    "a TIFF for libtiff": ycbcr_tiff_with_a_malformed_unit,
}


@pytest.mark.parametrize("variant", MALFORMED)
def test_malformed_metadata_costs_neither_the_picture_nor_its_orientation(variant):
    assert error(MALFORMED[variant]()) < 5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
def test_no_damage_to_exif_costs_the_picture(kind):
    tags = exif(1, "2019:05:04 10:30:00")
    tags.update({0x010F: "A maker", 0x011A: 72.0, 0x011B: 72.0, 0x0128: 2})
    data, chance = saved(scene(1, (32, 32)), kind, exif=tags.tobytes()), random.Random(0)
    start = data.index(b"MM\0*")
    for _ in range(150):
        damaged = bytearray(data)
        damaged[start + chance.randrange(100)] = chance.choice([0, 1, 2, 7, 255])
        assert decode(io.BytesIO(damaged)).size == (32, 32)


@pytest.mark.parametrize("variant", ["overlapping fields", "text with a wrong checksum"])
def test_malformed_metadata_does_not_hide_that_pixels_are_lost(variant):
    data = MALFORMED[variant]()
    with pytest.raises(UnreadableImageError, match="truncated"):
        decode(io.BytesIO(data[: len(data) // 2]))


def test_a_camera_s_jpeg_with_overlapping_exif_fields_is_read(shared):
    assert read_photo(shared / "cases/tools/exif-overlap/PICT0031.JPG").size == (480, 320)
