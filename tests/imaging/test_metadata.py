"""What files say of their photos, as other programs write it."""

import json
import random
import struct
import zlib
from datetime import datetime

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from sceneseek.imaging import formats
from sceneseek.imaging.metadata.dates import as_date
from sceneseek.imaging.metadata.description import describe
from sceneseek.imaging.metadata.sidecars import Sidecar, SidecarNames
from tests.exiftool import needs_exiftool, set_tags
from tests.imaging.files import dng, exif, psd, tiff
from tests.packets import packet
from tests.pictures import saved, scene, write

PHOTO = scene(1, (96, 64))
FILES = {
    **{kind: lambda kind=kind: saved(PHOTO, kind) for kind in ("JPEG", "PNG", "WEBP", "AVIF", "HEIF")},
    "TIFF": lambda: tiff(np.asarray(PHOTO), byteorder=">"),
    "DNG": lambda: dng(PHOTO),
    "PSD": lambda: psd(PHOTO),
    "JP2": lambda: saved(PHOTO, "JPEG2000"),
    "JXL": lambda: imagecodecs.jpegxl_encode(np.asarray(PHOTO), usecontainer=True),
}
formats.camera_support()


def described(folder, files):
    """What is said of the first file, among the others."""
    write(folder, files)
    photo = next(iter(files))
    return describe(str(folder / photo), [Sidecar(name, str(folder / name)) for name in SidecarNames(files).of(photo)])


def with_exif(**values):
    tags = Image.Exif()
    tags.update({Tag[name]: value for name, value in values.items()})
    return saved(PHOTO, exif=tags)


def with_segments(*segments):
    """A JPEG with more segments, each a marker's number and its contents."""
    added = (struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data for marker, data in segments)
    return b"\xff\xd8" + b"".join(added) + saved(PHOTO)[2:]


def iptc(*keywords):
    return b"".join(struct.pack(">BBBH", 0x1C, 2, 25, len(each)) + each for each in keywords)


def resource(data):
    return b"8BIM" + struct.pack(">HHI", 0x404, 0, len(data)) + data + bytes(len(data) % 2)


def box(kind, data):
    return struct.pack(">I4s", len(data) + 8, kind) + data


@needs_exiftool
@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_its_xmp_and_exif_and_no_position(tmp_path, kind):
    path = tmp_path / f"a.{kind.replace('HEIF', 'heic')}"
    path.write_bytes(FILES[kind]())
    xmp = ["Subject=Zürich", "HierarchicalSubject=Places|Москва", "Rating=4", "Description=A <b> & c", "Creator=Zoë"]
    exif = ["DateTimeOriginal=2011:09:17 13:14:15", "Make=NIKON CORPORATION", "Model=NIKON D750", "LensModel=50mm"]
    xmp.append("Title=Lake")
    exif += "FocalLength=4.25", "FNumber=2.8", "ISO=400"
    set_tags(path, *(f"XMP:{each}" for each in xmp), *(f"EXIF:{each}" for each in exif), "GPSLatitude=47.3769")
    found = describe(str(path), [])
    assert found.tags == ["Places", "Zürich", "Москва"]
    assert found.rating == 4
    assert found.caption == "A <b> & c"
    assert found.title == "Lake"
    exposure = {"focal_length": 4.25, "aperture": 2.8, "iso": 400}
    assert found.metadata == {"creator": "Zoë", "camera": "NIKON D750", "lens": "50mm"} | exposure
    assert found.taken == found.shutter == datetime(2011, 9, 17, 13, 14, 15)


@needs_exiftool
@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PSD"])
@pytest.mark.parametrize("charset", [[], ["CodedCharacterSet=UTF8"]])
def test_iptc_is_read_in_either_character_set(tmp_path, kind, charset):
    path = tmp_path / f"a.{kind}"
    path.write_bytes(FILES[kind]())
    fields = [
        "Keywords=été",
        "Keywords=sea",
        "Caption-Abstract=Über",
        "CopyrightNotice=© Ana",
        "DateCreated=1987:06:14",
        "ObjectName=Côte",
    ]
    set_tags(path, *(f"IPTC:{each}" for each in charset + fields))
    found = describe(str(path), [])
    assert found.tags == ["sea", "été"]
    assert found.caption == "Über"
    assert found.metadata == {"rights": "© Ana"}
    assert found.title == "Côte"
    assert found.taken == datetime(1987, 6, 14)
    assert found.shutter is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2012/11/03 09:41:27", "2012-11-03 09:41:27"),
        ("2012:11:03 09:41", "2012-11-03 09:41:00"),
        ("2012-11-03T09:41-05:00", "2012-11-03 09:41:00"),
        ("2012-11-03T09:41:27.25Z", "2012-11-03 09:41:27"),
        ("20121103T094127+0100", "2012-11-03 09:41:27"),
        ("1931", "1931-01-01 00:00:00"),
        ("0000:00:00 00:00:00", "None"),
        ("    :  :     :  :  ", "None"),
        ("03/11/2012", "None"),
    ],
)
def test_dates_are_read_in_every_usual_form(text, expected):
    assert str(as_date(text)) == expected


@pytest.mark.parametrize(
    ("photo", "sidecars"),
    [
        ("x/a.jpg", ["x/a.jpg.xmp", "x/a.NEF.xmp", "x/A.XMP", "x/a.NEF"]),
        ("b(1).jpg", ["b.jpg.supplemental-metadata(1).json"]),
        ("c-edited.jpg", ["c.jpg.json"]),
        ("c-modifie\u0301.jpg", ["c.jpg.json"]),
        ("IMG-1-ha editado.jpg", ["IMG-1.jpg.supplemental-metadata.json"]),
        ("c-bearbeitet(1).jpg", ["c.jpg(1).json"]),
        ("c(1)-編集済み.jpg", ["c.jpg(1).json"]),
        ("e\u0301.jpg", ["é.JPG.xmp"]),
        ("PXL_20210101_101010101.PORTRAIT.jpg", ["PXL_20210101_101010101.PORTRAIT.jpg.supplement.json"]),
    ],
)
def test_sidecars_are_found_by_name(photo, sidecars):
    assert SidecarNames([photo, "a.xmp", "b.jpg.json.txt", *reversed(sidecars)]).of(photo) == sidecars


@pytest.mark.parametrize("word", ["redigerad", "muokattu", "измененный", "editada", "Bearbeitet", "수정됨", "EFFECTS"])
def test_a_copy_that_is_called_edited_takes_its_original_s_takeout_json(word):
    assert SidecarNames([f"a-{word}.jpg", "a.jpg", "a.jpg.json"]).of(f"a-{word}.jpg") == ["a.jpg.json"]


def test_the_word_for_edited_may_be_cut_in_a_long_name():
    stem = "x" * 42
    assert SidecarNames([f"{stem}-bear.jpg", f"{stem}.jpg.json"]).of(f"{stem}-bear.jpg") == [f"{stem}.jpg.json"]


@pytest.mark.parametrize("word", ["louvre", "by night", "edith", "credited", "mixer", "2"])
def test_another_photo_whose_name_begins_alike_takes_no_takeout_json(word):
    assert SidecarNames([f"paris-{word}.jpg", "paris.jpg", "paris.jpg.json"]).of(f"paris-{word}.jpg") == []


@pytest.mark.parametrize("entity", ['"lol"', 'SYSTEM "secret.txt"'])
def test_a_sidecar_s_entities_are_never_expanded(tmp_path, entity):
    (tmp_path / "a.jpg").write_bytes(saved(PHOTO))
    (tmp_path / "secret.txt").write_text("secret")
    (tmp_path / "a.xmp").write_text(
        f'<!DOCTYPE x [<!ENTITY e {entity}>]><r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<r:Description><subject xmlns="http://purl.org/dc/elements/1.1/">&e;</subject></r:Description></r:RDF>'
    )
    found = describe(str(tmp_path / "a.jpg"), [Sidecar("a.xmp", str(tmp_path / "a.xmp"))])
    assert found.tags == []
    assert "document type" in found.problems["a.xmp"]


@pytest.mark.parametrize(
    "expected",
    [
        {"a.nef": ["a.xmp"], "a.tif": [], "a.png": ["a.png.xmp"]},
        {"a.jpg": ["a.xmp"], "a.tif": ["a.xmp"]},
        {"a.jpg": ["a.jpg.xmp"], "A.jpg": ["A.jpg.xmp"], "a.JPG": []},
        {"é.jpg": ["é.xmp"], "e\u0301.jpg": []},
        {"a.jpg": ["a.jpg.xmp"], "a.jpg.tif": []},
        {"a.jpg": ["a.jpg.json"], "a-night.jpg": ["a-night.jpg.json"], "a-2.jpg": []},
        {"a.HEIC": ["a.HEIC.json"], "a-bewerkt.jpg": ["a.HEIC.json"]},
    ],
)
def test_a_sidecar_is_not_given_to_the_neighbours_of_its_photo(expected):
    names = SidecarNames({*expected, *(name for sidecars in expected.values() for name in sidecars)})
    assert {photo: names.of(photo) for photo in expected} == expected


@pytest.mark.parametrize(
    ("photo", "extension", "applies"),
    [("a.dng", "DNG", True), ("a.dng", "CR2", False), ("a.tif", "NEF", False), ("a.jpg", "NEF", True),
     ("a.jpg", "JPEG", True), ("a.jpg", "HEIC", False), ("a.jpg", "MOV", False)],
)  # fmt: skip
def test_a_sidecar_that_names_its_kind_of_file_describes_no_other(tmp_path, photo, extension, applies):
    sidecar = packet({"xmp:Rating": 3, "photoshop:SidecarForExtension": extension})
    assert described(tmp_path, {photo: saved(PHOTO), "a.xmp": sidecar}).rating == (3 if applies else None)


@pytest.mark.parametrize(
    ("flag", "rating"),
    [({"digiKam:PickLabel": 1}, -1), ({"xmpDM:pick": -1}, -1), ({"digiKam:PickLabel": 3}, 2), ({"xmpDM:pick": 1}, 2)],
)
def test_a_reject_flag_wins_over_the_stars(tmp_path, flag, rating):
    assert described(tmp_path, {"a.jpg": 1, "a.xmp": packet({"xmp:Rating": 2} | flag)}).rating == rating


@pytest.mark.parametrize(
    ("said", "taken"),
    [
        ("2019-05-04", "2019-05-04 18:03:22"),
        ("2019", "2019-05-04 18:03:22"),
        ("2019-05-04T18:03+02:00", "2019-05-04 18:03:22"),
        ("2019-05-05", "2019-05-05 00:00:00"),
        ("2019-05-04T00:00:00", "2019-05-04 00:00:00"),
        ("unknown", "2019-05-04 18:03:22"),
    ],
)
def test_a_sidecar_s_date_keeps_the_camera_s_time_unless_it_contradicts_it(tmp_path, said, taken):
    photo = saved(PHOTO, exif=exif(1, "2019:05:04 18:03:22"))
    assert str(described(tmp_path, {"a.jpg": photo, "a.xmp": packet({"photoshop:DateCreated": said})}).taken) == taken


def test_iptc_adds_no_lossy_copy_of_a_keyword(tmp_path):
    lossy = 0xED, b"Photoshop 3.0\0" + resource(iptc(b"Plze?", b"??", b"why?"))
    xmp = packet({"dc:subject": ["Plzeň", "東京"]})
    both = with_segments((0xE1, b"http://ns.adobe.com/xap/1.0/\0" + xmp), lossy)
    assert described(tmp_path, {"a.jpg": both}).tags == ["Plzeň", "東京"]
    assert described(tmp_path, {"a.jpg": with_segments(lossy), "a.xmp": xmp}).tags == ["Plzeň", "why?", "東京"]


@pytest.mark.parametrize(
    ("lists", "tags"),
    [
        ({"dc:subject": ["Italy|Rome"]}, ["Italy", "Rome"]),
        ({"dc:subject": ["AC|DC", "x"], "lr:hierarchicalSubject": ["x"]}, ["AC|DC", "x"]),
        ({"dc:subject": ["AC|DC"], "digiKam:TagsList": ["Bands/AC|DC"]}, ["AC|DC", "Bands"]),
        ({"dc:subject": ["a|b"], "lr:hierarchicalSubject": ["a|b"]}, ["a", "b"]),
    ],
)
def test_a_bar_in_a_flat_keyword_is_a_letter_where_hierarchies_have_their_own_list(tmp_path, lists, tags):
    assert described(tmp_path, {"a.jpg": 1, "a.xmp": packet(lists)}).tags == tags


@pytest.mark.parametrize(
    "text",
    ["OLYMPUS DIGITAL CAMERA  ", "SONY DSC", "<Digimax i50 MP3, Samsung #1 MP3>", "DCIM\\100GOPRO\\GOPR0001.JPG", "dav",
     "Exif_JPEG_420", "default", "Acme Z1", "IMG_0042", "000015", "Processed with VSCO with a6 preset", "\0\0",
     '{"shape": [64, 96, 3]}', "ImageJ=1.53\nimages=2", "Maker:L,Date:2017-8-8,Ver:6", "My beautiful picture",
     "Digital StillCamera", "Picture saved with settings embedded.", "binary comment", "smart"],
)  # fmt: skip
def test_a_camera_s_boilerplate_is_no_caption_even_where_an_editor_has_copied_it(tmp_path, text):
    copy = packet({"dc:description": text.strip("\0")})
    photo = with_exif(ImageDescription=text, Make="ACME", Model="Z1")
    assert described(tmp_path, {"a.jpg": photo, "a.xmp": copy}).caption is None


@pytest.mark.parametrize(
    "text", ["Holiday", "dog", "1984", "A380", "ROME2019", "My new Nikon camera", "Mount Olympus", "Note: rain", "東京"]
)
def test_what_a_person_wrote_in_exif_is_a_caption(tmp_path, text):
    assert described(tmp_path, {"a.jpg": with_exif(ImageDescription=text.encode(), Make="NIKON")}).caption == text


@pytest.mark.parametrize("chunk", [b"tEXt", b"zTXt"])
@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("xmp", packet({"dc:subject": ["été"]})),
        ("APP1", b"http://ns.adobe.com/xap/1.0/\0" + packet({"dc:subject": ["été"]})),
        ("iptc", iptc("été".encode())),
        ("8bim", resource(iptc("été".encode()))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_imagemagick_s_profiles_are_read_also_after_the_pixels(tmp_path, chunk, kind, data):
    text = f"\n{kind}\n{len(data):8}\n{data.hex(chr(10), -36)}\n".encode()
    body = chunk + f"Raw profile type {kind}\0".encode() + (b"\0" + zlib.compress(text) if chunk == b"zTXt" else text)
    png = saved(PHOTO, "PNG")
    png = png[:-12] + (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4) + png[-12:]
    assert described(tmp_path, {"a.png": png}).tags == ["été"]


@needs_exiftool
def test_a_jpeg_s_blocks_are_read_across_segments(tmp_path):
    words = [f"keyword number {n:04} of a very long list {'.' * 20}" for n in range(1200)]
    for group in ("XMP:Subject", "IPTC:Keywords"):
        set_tags(write(tmp_path, {"a.jpg": 1}) / "a.jpg", *(f"{group}={word}" for word in words))
        assert describe(str(tmp_path / "a.jpg"), []).tags == words[:1000]


@pytest.mark.parametrize("kind", ["JXL", "compressed JXL", "JP2", "CR3", "RAF", "ORF"])
def test_metadata_is_found_wherever_the_container_puts_it(tmp_path, kind):
    tags, xmp, far = exif(1, "2019:05:04 18:03:22"), packet({"dc:subject": ["sea"]}), box(b"free", bytes(2**21))
    plain, xmp_uuid = tags.tobytes()[6:], box(b"uuid", bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + xmp)
    canon = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48") + box(b"CMT2", plain)
    tags[Tag.XMLPacket], tags[Tag.Artist] = xmp, " " * 2**21
    data = {
        "JXL": FILES["JXL"]() + far + box(b"Exif", bytes(4) + plain) + box(b"xml ", xmp),
        "compressed JXL": FILES["JXL"]()
        + far
        + box(b"brob", b"Exif" + imagecodecs.brotli_encode(bytes(4) + plain))
        + box(b"brob", b"xml " + imagecodecs.brotli_encode(xmp)),
        "JP2": FILES["JP2"]() + far + box(b"uuid", b"JpgTiffExif->JP2" + plain) + xmp_uuid,
        "CR3": box(b"ftyp", b"crx \0\0\0\1") + far + box(b"moov", box(b"uuid", canon)) + xmp_uuid,
        "RAF": b"FUJIFILMCCD-RAW".ljust(84)
        + (88 + len(far)).to_bytes(4)
        + far
        + saved(PHOTO, exif=b"Exif\0\0" + plain, xmp=xmp),
        "ORF": b"MMOR" + tags.tobytes()[10:],
    }[kind]
    found = described(tmp_path, {"a": data + far})
    assert found.tags == ["sea"]
    assert found.shutter == datetime(2019, 5, 4, 18, 3, 22)


@pytest.mark.parametrize(
    "tag", ["XPKeywords", "XPTitle", "Make", "ImageDescription", "Rating", "FNumber", "XResolution"]
)
@pytest.mark.parametrize(
    ("kind", "count"), [(1, 3), (2, 1), (3, 2), (4, 1), (5, 1), (7, 4), (11, 1), (12, 9999), (99, 1)]
)
def test_a_field_of_the_wrong_type_costs_no_other(tmp_path, tag, kind, count):
    entries = struct.pack(">HHI4s", Tag[tag], kind, count, b"\x7f\xff\xff\xff")
    entries = struct.pack(">HHI4s", Tag.Artist, 2, 4, b"Ana") + entries
    photo = with_segments((0xE1, b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + entries + bytes(4)))
    assert described(tmp_path, {"a.jpg": photo}).metadata["creator"] == "Ana"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_damage_anywhere_in_the_metadata_gives_a_description_that_can_be_stored(tmp_path, kind):
    tags, chance = exif(1, "2019:05:04 18:03:22"), random.Random(0)
    tags.update({Tag.Make: "Acme", Tag.XPKeywords: "a;b".encode("utf-16-le"), Tag.ImageDescription: "A lake"})
    tags.get_ifd(IFD.Exif).update({Tag.FNumber: 2.8, Tag.ISOSpeedRatings: 100})
    sound = saved(PHOTO.resize((4, 4)), kind, exif=tags.tobytes())
    for _ in range(300):
        data = bytearray(sound)
        for _ in range(4):
            data[chance.randrange(8, min(len(data), 400))] = chance.choice([0, 255, chance.randrange(14)])
        found = described(tmp_path, {"a": bytes(data)})
        text = json.dumps([found.tags, found.title, found.caption, found.metadata], allow_nan=False, ensure_ascii=False)
        assert b"\\u0000" not in text.encode()


def test_a_sidecar_that_cannot_be_opened_costs_only_what_it_says(tmp_path):
    write(tmp_path, {"a.jpg": with_exif(Artist="Ana")})
    found = describe(str(tmp_path / "a.jpg"), [Sidecar("a.xmp", str(tmp_path / "a.xmp"))])
    assert found.metadata == {"creator": "Ana"}
    assert list(found.problems) == ["a.xmp"]
