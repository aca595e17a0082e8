"""What files say of their photos, as other programs write it."""

from datetime import datetime

import imagecodecs
import numpy as np
import pytest

from sceneseek.imaging import formats
from sceneseek.imaging.metadata.description import describe
from sceneseek.imaging.metadata.fields import as_date
from sceneseek.imaging.metadata.sidecars import Sidecar, SidecarNames
from tests.exiftool import needs_exiftool, set_tags
from tests.imaging.files import dng, psd, tiff
from tests.pictures import saved, scene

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


@needs_exiftool
@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_its_xmp_and_exif_and_no_position(tmp_path, kind):
    (path := tmp_path / f"a.{kind.replace('HEIF', 'heic')}").write_bytes(FILES[kind]())
    xmp = ["Subject=Zürich", "HierarchicalSubject=Places|Москва", "Rating=4", "Description=A <b> & c", "Creator=Zoë"]
    exif = ["DateTimeOriginal=2011:09:17 13:14:15", "Make=NIKON CORPORATION", "Model=NIKON D750", "LensModel=50mm"]
    set_tags(path, *(f"XMP:{each}" for each in xmp), *(f"EXIF:{each}" for each in exif), "GPSLatitude=47.3769")
    found = describe(str(path), [])
    assert (found.tags, found.rating, found.caption) == (["Places", "Zürich", "Москва"], 4, "A <b> & c")
    assert found.metadata == {"creator": "Zoë", "camera": "NIKON D750", "lens": "50mm"}
    assert found.taken == found.shutter == datetime(2011, 9, 17, 13, 14, 15)


@needs_exiftool
@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PSD"])
@pytest.mark.parametrize("charset", [[], ["CodedCharacterSet=UTF8"]])
def test_iptc_is_read_in_either_character_set(tmp_path, kind, charset):
    (path := tmp_path / f"a.{kind}").write_bytes(FILES[kind]())
    fields = [
        "Keywords=été",
        "Keywords=sea",
        "Caption-Abstract=Über",
        "CopyrightNotice=© Ana",
        "DateCreated=1987:06:14",
    ]
    set_tags(path, *(f"IPTC:{each}" for each in charset + fields))
    found = describe(str(path), [])
    assert (found.tags, found.caption, found.metadata) == (["sea", "été"], "Über", {"rights": "© Ana"})
    assert (found.taken, found.shutter) == (datetime(1987, 6, 14), None)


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
        ("PXL_20210101_101010101.PORTRAIT.jpg", ["PXL_20210101_101010101.PORTRAIT.jpg.supplement.json"]),
    ],
)
def test_sidecars_are_found_by_name(photo, sidecars):
    assert SidecarNames([photo, "a.xmp", "b.jpg.json.txt", *reversed(sidecars)]).of(photo) == sidecars


@pytest.mark.parametrize("entity", ['"lol"', 'SYSTEM "secret.txt"'])
def test_a_sidecar_s_entities_are_never_expanded(tmp_path, entity):
    (tmp_path / "a.jpg").write_bytes(saved(PHOTO))
    (tmp_path / "secret.txt").write_text("secret")
    (tmp_path / "a.xmp").write_text(
        f'<!DOCTYPE x [<!ENTITY e {entity}>]><r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<r:Description><subject xmlns="http://purl.org/dc/elements/1.1/">&e;</subject></r:Description></r:RDF>'
    )
    found = describe(str(tmp_path / "a.jpg"), [Sidecar("a.xmp", str(tmp_path / "a.xmp"))])
    assert (found.tags, "document type" in found.problems["a.xmp"]) == ([], True)
