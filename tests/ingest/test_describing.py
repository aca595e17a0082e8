"""Labels follow a photo's files, and go back into them."""

import io
import zipfile
from datetime import datetime
from types import SimpleNamespace

import pytest

from sceneseek.errors import InvalidRequestError
from sceneseek.imaging import locations
from sceneseek.signals.encoder import Encoder
from tests.exiftool import exiftool, needs_exiftool, read_tags, set_tags
from tests.imaging.files import dng, exif
from tests.ingest.test_uploads import stored, zipped
from tests.marks import only_sqlite
from tests.packets import packet
from tests.pictures import jpeg, scene, write
from tests.running import by_name, command, counts, eventually, names


def sidecar(*keywords, rating=3, more=""):
    """As darktable writes one, with an edit in its history."""
    items = "".join(f"<rdf:li>{each}</rdf:li>" for each in keywords)
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:darktable="http://darktable.sf.net/"
 xmlns:exif="http://ns.adobe.com/exif/1.0/" xmp:Rating="{rating}" darktable:history_end="7" {more}>
<dc:subject><rdf:Bag><rdf:li>darktable</rdf:li><rdf:li>changed</rdf:li></rdf:Bag></dc:subject>
<lr:hierarchicalSubject><rdf:Bag><rdf:li>darktable|changed</rdf:li>{items}</rdf:Bag></lr:hierarchicalSubject>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


def labels(library, name):
    return (image := by_name(library)[name]).tags, image.rating


def test_a_changed_sidecar_is_followed_without_encoding_and_what_was_set_here_stays(library, photos, monkeypatch):
    library.index(write(photos, {"a.jpg": 1, "a.xmp": sidecar("Italy|Rome", "dusk", "sea", "dull"), "b.jpg": 2}))
    assert labels(library, "a.jpg") == (["Italy", "Rome", "dull", "dusk", "sea"], 3)
    library.update(by_name(library)["a.jpg"].id, add_tags=["pinned", "sea"], remove_tags=["dull"])
    monkeypatch.setattr(Encoder, "encode", None)
    corrected = 'exif:DateTimeOriginal="1992-12-24T18:00"'
    job = library.index(write(photos, {"a.xmp": sidecar("Italy|Ostia", "dull", rating=5, more=corrected)}))
    assert (counts(job), labels(library, "a.jpg")) == ((0, 3, 0), (["Italy", "Ostia", "pinned", "sea"], 5))
    assert names(library.search(2, min_rating=4, taken_to="1992-12-31")) == ["a.jpg"]
    library.update(by_name(library)["a.jpg"].id, rating=1)
    (photos / "a.xmp").unlink()
    library.index(photos)
    assert (labels(library, "a.jpg"), by_name(library)["a.jpg"].taken) == ((["pinned", "sea"], 1), None)


@only_sqlite
def test_a_damaged_sidecar_is_reported_and_costs_no_label_and_a_server_follows_its_repair(open_library, photos):
    library = open_library(watch_seconds=0.02)
    library.index(write(photos, {"a.jpg": 1, "a.jpg.xmp": sidecar("sea")}))
    job = library.index(write(photos, {"a.jpg.xmp": sidecar("sea")[:300]}))
    assert (counts(job), names(library.failures(job.id))) == ((0, 1, 1), ["a.jpg.xmp"])
    assert labels(library, "a.jpg") == (["sea"], 3)
    library.start()
    write(photos, {"a.jpg.xmp": sidecar("lake")})
    eventually(lambda: labels(library, "a.jpg") == (["lake"], 3))


def test_uploads_and_archives_bring_their_own_sidecars(library):
    takeout = {"t/c.jpg": jpeg(3), "t/c.jpg.json": b'{"photoTakenTime": {"timestamp": "1467374400"}}'}
    files = {
        "one.zip": zipped({"a.jpg": jpeg(1), "a.xmp": sidecar("one")} | takeout),
        "two.zip": zipped({"a.jpg": jpeg(2), "b.jpg": jpeg(4), "b.dng": dng(scene(4)), "b.dng.xmp": sidecar("raw")}),
    }
    assert counts(library.index(files=files)) == (4, 4, 0)
    assert [(image.name, image.tags) for image in library.images()] == [
        ("a.jpg", ["one"]),
        ("t/c.jpg", []),
        ("a.jpg", []),
        ("b.jpg", ["raw"]),
    ]
    assert (by_name(library)["t/c.jpg"].taken, len(stored(library))) == (datetime(2016, 7, 1, 12), 5)
    library.index(files={"b.jpg": jpeg(4)})
    assert labels(library, "b.jpg") == (["raw"], 3)


@needs_exiftool
@only_sqlite
def test_exported_sidecars_can_be_copied_over_the_photos_own_and_lose_nothing(library, settings, photos, tmp_path):
    write(photos, {"x/a.jpg": 1, "x/a.xmp": sidecar("Italy|Rome", "dull"), "b.dng": dng(scene(2)), "c.jpg": 3})
    library.index(photos, files={"up.jpg": jpeg(4), "up.jpg.xmp": sidecar("sent")}, tags=["pinned"])
    library.update(by_name(library)["x/a.jpg"].id, remove_tags=["dull"], caption="<Forum> & dusk")
    write(photos, {"x/a.xmp": sidecar("Italy|Rome", "dull", "unscanned", rating=5), "c.jpg.xmp": b"<cut"})
    said = command(settings, "export-xmp", tmp_path / "picks.zip", "--tag", "pinned").stdout
    assert ("left out: c.jpg" in said, "3 sidecars" in said) == (True, True)
    with zipfile.ZipFile(tmp_path / "picks.zip") as archive:
        members = ["root-1-photos/b.xmp", "root-1-photos/x/a.xmp", "sceneseek-uploads/up.jpg.xmp"]
        assert sorted(archive.namelist()) == ["not-included.txt", *members]
        write(photos, {name.partition("/")[2]: archive.read(name) for name in members})
    tags = read_tags(photos / "x/a.xmp")
    assert (tags["Rating"], tags["Description"], tags["History_end"]) == (5, "<Forum> & dusk", 7)
    assert tags["HierarchicalSubject"] == ["darktable|changed", "Italy|Rome", "unscanned", "pinned"]
    assert tags["Subject"][2:] == ["Italy", "Rome", "unscanned", "pinned"]
    assert (read_tags(photos / "b.xmp")["Subject"], read_tags(photos / "up.jpg.xmp")["History_end"]) == ("pinned", 7)
    library.index(photos)
    assert labels(library, "x/a.jpg") == (["Italy", "Rome", "pinned", "unscanned"], 5)


@only_sqlite
def test_sidecars_come_over_http_for_the_full_key_only(library, serve):
    library.index(files={"a.jpg": jpeg(1)}, tags=["=a & b"])
    client = serve(api_key="write", read_key="read")
    read, full = (
        client.post("/export/xmp", data={"ids": 1}, headers={"Authorization": f"Bearer {key}"})
        for key in ("read", "write")
    )
    assert read.status_code == 403
    assert b"=a &amp; b" in zipfile.ZipFile(io.BytesIO(full.content)).read("sceneseek-uploads/a.jpg.xmp")


@needs_exiftool
@only_sqlite
@pytest.mark.parametrize("options", [[], ["-G1", "-f", "-all", "-Subject"]])
def test_exiftool_s_csv_is_read_without_its_positions(library, photos, options):
    library.index(write(photos, {"x/a.jpg": 1, "y/a.jpg": jpeg(2, exif=exif(1, "2019:05:04 10:30:00"))}))
    set_tags(photos / "x/a.jpg", "Subject=sea", "Subject=Zürich", "Rating=4", "Title=Lake", "GPSLatitude=47.3769")
    assert library.import_csv(exiftool("-csv", "-r", *options, photos.name, cwd=photos.parent)).updated == 2
    image = by_name(library)["x/a.jpg"]
    assert (image.tags, image.rating, "Lake" in image.metadata.values()) == (["Zürich", "sea"], 4, True)
    assert image.title == "Lake"
    assert not any("GPS" in key for key in image.metadata)


def test_a_job_lists_what_it_skipped_and_why(library, photos):
    write(photos, {"a.jpg": 1, "a.dng": dng(scene(1)), "a.xmp": sidecar(), "clip.MOV": b"x", "old.zip": zipped({})})
    expected = {"a.dng": "RAW file of a.jpg", "clip.MOV": "video", "old.zip": "archive", "in.tgz": "archive"}
    for _ in range(2):
        job = library.index(photos, files={"trip.zip": zipped({"in.tgz": b"x"})})
        reasons = {skip.name: skip.reason for skip in library.skipped(job.id)}
        assert {name: expected[name] in reason for name, reason in reasons.items()} == dict.fromkeys(expected, True)


@only_sqlite
@pytest.mark.parametrize("root", ["", "Photos Library.photoslibrary", "zip"])
def test_only_the_originals_in_a_mac_s_library_are_indexed(library, photos, root):
    inside = ["originals/0/a.jpeg", "resources/derivatives/masters/0/a_4.jpeg", "scopes/b.jpeg", "face.jpg"]
    files = {f"Photos Library.photoslibrary/{name}": jpeg(n) for n, name in enumerate(inside)}
    library.index(files={"a.zip": zipped(files)}) if root == "zip" else library.index(write(photos, files) / root)
    assert [name.endswith("originals/0/a.jpeg") for name in by_name(library)] == [True]


@only_sqlite
def test_a_cloud_placeholder_is_reported_and_its_photo_stays(library, photos):
    library.index(write(photos, {"a.jpg": 1, "a.xmp": sidecar("sea"), "b.jpg": 2}))
    for name in ("b.jpg", "a.xmp"):
        (photos / name).rename(photos / f".{name}.icloud")
    job = library.index(photos)
    assert {(each.name, "placeholder" in each.reason) for each in library.failures(job.id)} == {
        ("b.jpg", True),
        ("a.xmp", True),
    }
    assert (len(library), labels(library, "a.jpg")) == (2, (["sea"], 3))


@pytest.mark.parametrize("flags", [{"st_file_attributes": 0x400020}, {"st_flags": 0x40000060}])
def test_a_placeholder_is_known_by_its_system_s_flags(flags):
    with pytest.raises(OSError, match="placeholder"):
        locations.local_stamp(SimpleNamespace(st_size=1, st_mtime_ns=1, **flags))


def test_damaged_takeout_json_is_reported_and_other_json_is_not(library, photos):
    write(photos, {"a.jpg": 1, "b.jpg": 2})
    (photos / "a.jpg.json").write_text('{"photoTakenTime": {"timest')
    (photos / "b.jpg.json").write_text("notes")
    [failure] = library.failures(library.index(photos).id)
    assert ("a.jpg" in failure.name, "JSON is damaged" in failure.reason, len(library)) == (True, True, 2)


def test_a_title_follows_its_file_is_searched_and_goes_through_a_csv(library, photos):
    library.index(write(photos, {"a.jpg": 1, "a.xmp": packet({"dc:title": {"x-default": "Harbour festival"}})}))
    assert [image.title for image in library.images(keyword="festival harbour")] == ["Harbour festival"]
    library.import_csv(b"".join(library.export_csv(library.images())).replace(b"Harbour festival", b"Regatta"))
    library.index(write(photos, {"a.xmp": packet({"dc:title": {"x-default": "Another"}})}))
    assert library.image(1).title == "Regatta"
    assert names(library.images(keyword="harbour")) == []


def test_repeated_additions_cannot_pass_the_limit_on_tags(library):
    library.index(files={"a.jpg": jpeg(1), "a.xmp": sidecar("sea")}, tags=[f"a{n}" for n in range(999)])
    with pytest.raises(InvalidRequestError, match="limit of 1000 tags"):
        library.update(1, add_tags=["b", "c"], rating=1)
    with pytest.raises(InvalidRequestError, match="limit of 1000 tags"):
        library.import_csv(b'name,tags\na.jpg,"b, c"')
    assert (len(library.image(1).tags), library.image(1).rating) == (1000, 3)
    assert library.index(files={"a.jpg": jpeg(1)}, tags=["a1", "b", "c"]).state == "done"
    assert library.update(1, add_tags=["b", "d"], remove_tags=["a2"]).tags[-3:] == ["b", "d", "sea"]
