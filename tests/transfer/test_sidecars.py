"""An export of sidecars, unzipped as the manual says, harms nothing."""

import io
import json
import os
import random
import re
import shutil
import subprocess
import unicodedata
import zipfile
from pathlib import Path

import pytest

from tests.exiftool import exiftool, needs_exiftool, read_tags
from tests.imaging.files import dng
from tests.marks import only_posix, only_sqlite
from tests.packets import packet
from tests.pictures import jpeg, saved, scene, write
from tests.running import by_name, command

pytestmark = only_sqlite

STEMS = ["a", "A", "x/a", "a.jpg", "12:30", "é", "e\u0301", "a (2)", "東京"]
ENDINGS = [".jpg", ".JPG", ".tif", ".png", ".dng"]
WORDS = ["sea", "Sea", "b/w", "R&B <live>", "Cafe\u0301", "Café", "東京", "w" * 230, "Ã©", "?", "a, b"]
TYPED = [*(word[:200] for word in WORDS), "AC|DC", "pinned", "tab\there", "bell\a", "darktable"]
LISTS = {"Subject": "|", "HierarchicalSubject": "|", "TagsList": "/"}


def exported(library, images=None):
    return zipfile.ZipFile(io.BytesIO(b"".join(library.export_xmp(images or library.images()))))


def unzip(archive, only_root=None):
    """Follow the directions in the zip. Returns the files that were written."""
    places = re.findall(r"folder (\S+/) into (.*)", archive.comment.decode()) if not only_root else [("", only_root)]
    written = []
    for folder, root in places:
        members = {name[len(folder) :]: archive.read(name) for name in archive.namelist() if name.startswith(folder)}
        members.pop("not-included.txt", None)
        write(Path(root), members)
        written += (Path(root) / name for name in members)
    return written


def labels(library):
    return {image.id: image.model_dump() for image in library.images()}


def random_sidecar(chance):
    paths = [chance.sample(WORDS, chance.randint(1, 3)) for _ in range(chance.randint(0, 3))]
    optional = {
        "dc:subject": [path[-1] for path in paths] + chance.choice([[], ["AC|DC"]]),
        "lr:hierarchicalSubject": ["|".join(path) for path in paths] + chance.choice([[], ["darktable|changed"]]),
        "digiKam:TagsList": ["/".join(path) for path in paths],
        "xmp:Rating": chance.randint(0, 5),
        "digiKam:PickLabel": chance.randint(0, 3),
        "dc:title": {"x-default": "Title"},
        "dc:description": {"x-default": chance.choice(["Harbour", "long " * 2100]), "de": "Hafen"},
    }
    chosen = {name: value for name, value in optional.items() if chance.random() < 0.6}
    return chosen | {"crs:Exposure2012": chance.random()}


def random_folder(chance, seeds):
    """Photos whose names are as alike as they can be, with keywords in them and beside them."""
    files = {}
    for stem in chance.sample(STEMS, 4):
        for ending in chance.sample(ENDINGS, chance.randint(1, 3)):
            picture = scene(next(seeds), (96, 64))
            inside = packet(random_sidecar(chance) | {"dc:description": "Inside"}) if chance.random() < 0.4 else b""
            kind = {".tif": "TIFF", ".png": "PNG"}.get(ending, "JPEG")
            files[stem + ending] = dng(picture) if ending == ".dng" else saved(picture, kind, xmp=inside)
            if chance.random() < 0.3:
                files[f"{stem}{ending}.xmp"] = packet(random_sidecar(chance))
        if chance.random() < 0.6:
            declared = {"photoshop:SidecarForExtension": ending[1:].upper()} if chance.random() < 0.4 else {}
            files.setdefault(stem + chance.choice([".xmp", ".XMP"]), packet(random_sidecar(chance) | declared))
    return files


def random_edit(chance, image):
    edits = {
        "add_tags": chance.sample(TYPED, 2),
        "remove_tags": chance.sample(image.tags, min(len(image.tags), 2)),
        "rating": chance.choice([None, -1, 0, 5]),
        "caption": chance.choice([None, "New & <old>\r\nlines", "bell\a"]),
        "title": chance.choice([None, "Titre"]),
    }
    return {name: value for name, value in edits.items() if chance.random() < 0.4}


def read_all(paths):
    """What ExifTool finds in some sidecars, with every list as a list of texts."""
    found = json.loads(exiftool("-json", "-n", "-ignoreMinorErrors", "-XMP:all", *paths)) if paths else []
    for tags in found:
        for name in LISTS.keys() & tags.keys():
            tags[name] = list(map(str, tags[name] if isinstance(tags[name], list) else [tags[name]]))
    return {Path(tags.pop("SourceFile")): tags for tags in found}


def assert_only_the_edit_differs(before, after, old, new):
    """`before` and `after` are a sidecar's properties, and `old` and `new` its image's labels."""
    edited = {
        "rating": ["Rating", "PickLabel"],
        "caption": ["Description", "Description-de"],
        "title": ["Title"],
        "tags": LISTS,
    }
    free = {tag for name, tags in edited.items() if old[name] != new[name] for tag in tags}
    assert {name: before[name] for name in before.keys() - free} == {name: after[name] for name in after.keys() - free}
    removed = {*old["tags"]} - {*new["tags"]}
    for name in LISTS.keys() & before.keys():
        for item in filter(None, before[name]):
            levels = {unicodedata.normalize("NFC", level)[:200] for level in [item, *item.split(LISTS[name])]}
            assert item in after.get(name, []) or levels & removed


@needs_exiftool
@only_posix
@pytest.mark.parametrize("seed", range(6))
def test_exporting_unzipping_and_scanning_changes_only_what_was_edited(library, tmp_path, seed):
    chance, seeds = random.Random(seed), iter(range(1000))
    roots = [(tmp_path / f"{n}/Pictures").resolve() for n in range(chance.randint(1, 2))]
    for root in roots:
        library.index(write(root, random_folder(chance, seeds)))
    if chance.random() < 0.5:
        library.index(files=random_folder(chance, seeds))
    scanned = labels(library)
    for image in list(library.images()):
        library.update(image.id, **random_edit(chance, image))
    edited = labels(library)
    sidecars = {path: path.read_bytes() for root in roots for path in root.rglob("*.[xX][mM][pP]")}
    before = read_all(sidecars)

    picks = [image for image in library.images() if chance.random() < 0.7]
    archive = exported(library, picks)
    in_one_root = {image.root for image in picks} in [{str(root)} for root in roots]
    written = unzip(archive, picks[0].root if in_one_root else None)
    for root in roots:
        assert library.index(root).failed == 0
    for image_id, now in labels(library).items():
        assert now == edited[image_id]
    assert len(library) == len(edited)

    absent = archive.read("not-included.txt").decode() if "not-included.txt" in archive.namelist() else ""
    included = [image for image in picks if image.root and f"{image.name}: " not in absent]
    assert len(included) == len(written) >= 0.8 * sum(bool(image.root) for image in picks)
    after = read_all(written)
    for root in roots:
        ids = [image.id for image in included if image.root == str(root)]
        for image_id, path in zip(ids, [path for path in written if path.is_relative_to(root)], strict=True):
            if path in sidecars and scanned[image_id] == edited[image_id]:
                assert path.read_bytes() == sidecars[path]
            elif path in sidecars:
                assert_only_the_edit_differs(before[path], after[path], scanned[image_id], edited[image_id])
            for tag in {*edited[image_id]["tags"]} - {*scanned[image_id]["tags"]}:
                plain = unicodedata.normalize("NFC", tag.replace("\a", ""))
                assert plain in after[path].get("Subject", []) or plain in scanned[image_id]["tags"]


def test_roots_and_uploads_get_folders_and_the_command_says_where_they_go(library, settings, tmp_path):
    one, two = (write((tmp_path / name / "Pictures").resolve(), {"a.jpg": n}) for n, name in enumerate("ab"))
    for root in (one, two):
        library.index(root)
    library.index(files={"a.jpg": jpeg(3)})
    said = command(settings, "export-xmp", tmp_path / "picks.zip").stdout
    with zipfile.ZipFile(tmp_path / "picks.zip") as archive:
        folders = ["root-1-Pictures/", "root-2-Pictures/", "sceneseek-uploads/"]
        assert archive.namelist() == [f"{folder}a.jpg.xmp" for folder in folders]
    assert f"root-2-Pictures/ into {two}" in said
    assert exported(library, [library.image(2)]).namelist() == ["a.jpg.xmp"]
    assert exported(library, [library.image(3)]).namelist() == ["sceneseek-uploads/a.jpg.xmp"]


@only_posix
@pytest.mark.skipif(not shutil.which("unzip"), reason="there is no unzip on PATH")
def test_names_are_exact_or_the_photo_is_left_out(library, photos, tmp_path):
    kept = ["12:30.jpg", "e\u0301/é.jpg", "a.jpg", "A.jpg"]
    left_out = ["a\n.jpg", "..\\a.jpg", os.fsdecode(b"caf\xe9.jpg"), "n" * 250 + ".jpg", "linked.jpg"]
    write(photos, {name: n for n, name in enumerate(kept + left_out)} | {"elsewhere.xmp": packet({})})
    (photos / "linked.jpg.xmp").symlink_to("elsewhere.xmp")
    library.index(photos)
    (tmp_path / "picks.zip").write_bytes(b"".join(library.export_xmp(library.images())))
    subprocess.run(["unzip", "-q", "-o", tmp_path / "picks.zip", "-d", photos], check=True)
    assert [(photos / f"{name}.xmp").stat().st_mode & 0o777 for name in kept] == [0o644] * len(kept)
    assert len((photos / "not-included.txt").read_text("utf-8").splitlines()) == len(left_out)


def test_a_photo_that_cannot_be_exported_costs_no_other_in_its_batch(library, photos, monkeypatch):
    monkeypatch.setattr("sceneseek.transfer.xmp_export.BATCH", 4)
    library.index(write(photos, {f"{n}.jpg": n for n in range(7)}), files={"sent.jpg": jpeg(7), "lost.jpg": jpeg(8)})
    picks = {name: library.update(image.id, tags=[f"of {name}"]) for name, image in by_name(library).items()}
    library.delete(picks["0.jpg"].id)
    library.purge()
    library.delete(picks["2.jpg"].id)
    write(photos, {"3.jpg.xmp": b"<damaged", "5.jpg": 9})
    library._catalog.store.remove("originals", picks["lost.jpg"].sha256)
    archive = exported(library, list(picks.values()))
    left_out = [line.partition(":")[0] for line in archive.read("not-included.txt").decode().splitlines()]
    assert sorted(left_out) == ["0.jpg", "2.jpg", "3.jpg", "5.jpg", "lost.jpg"]
    sidecars = {Path(name).stem: archive.read(name) for name in archive.namelist() if name.endswith(".xmp")}
    assert sidecars.keys() == picks.keys() - left_out
    for name, data in sidecars.items():
        assert set(re.findall(r">of (.*)<", data.decode())) == {name}


def test_a_raw_file_s_sidecar_is_not_its_tiff_s(library, photos):
    raw_s = packet({"dc:subject": ["raw"], "crs:Exposure2012": 1})
    library.index(write(photos, {"a.dng": dng(scene(1)), "a.tif": saved(scene(1), "TIFF"), "a.xmp": raw_s}))
    assert {name: image.tags for name, image in by_name(library).items()} == {"a.dng": ["raw"], "a.tif": []}
    archive = exported(library)
    assert sorted(archive.namelist()) == ["a.tif.xmp", "a.xmp"]
    assert archive.read("a.xmp") == raw_s


def test_the_raw_file_of_another_shot_keeps_its_sidecar(library, photos):
    library.index(write(photos, {"a.dng": dng(scene(1)), "a.jpg": 2, "a.xmp": packet({"dc:subject": ["raw"]})}))
    assert by_name(library)["a.jpg"].tags == []
    assert exported(library, [by_name(library)["a.jpg"]]).namelist() == ["a.jpg.xmp"]


@needs_exiftool
def test_a_new_sidecar_has_the_embedded_hierarchy_and_a_list_for_every_program(library, photos):
    inside = packet({"dc:subject": ["Rome", "dull"], "lr:hierarchicalSubject": ["Places|Italy|Rome", "dull"]})
    library.index(write(photos, {"a.jpg": jpeg(1, xmp=inside)}))
    image = library.update(1, add_tags=["pinned", "AC|DC"], remove_tags=["Places", "dull"], title="Forum")
    unzip(exported(library), photos)
    tags = read_tags(photos / "a.jpg.xmp")
    assert tags["HierarchicalSubject"] == ["Italy|Rome", "pinned"]
    assert sorted(tags["Subject"]) == image.tags == ["AC|DC", "Italy", "Rome", "pinned"]
    assert tags["Title"] == "Forum"
    assert re.search(rb"<rdf:Bag>\n +<rdf:li>", (photos / "a.jpg.xmp").read_bytes())  # as darktable needs
    library.index(photos)
    assert library.image(1) == image


@needs_exiftool
def test_keywords_past_the_limits_stay(library, photos):
    words = [f"{n:04}" + "w" * (n % 250) for n in range(1500)]
    library.index(write(photos, {"a.jpg": 1, "a.xmp": packet({"dc:subject": words})}))
    image = library.update(1, add_tags=["0 pinned"])
    unzip(exported(library), photos)
    assert read_all([photos / "a.xmp"])[photos / "a.xmp"]["Subject"] == [*words, "0 pinned"]
    library.index(photos)
    assert library.image(1) == image


@needs_exiftool
def test_a_new_rating_takes_the_reject_flags_with_it(library, photos):
    flags = {"xmp:Rating": 2, "digiKam:PickLabel": 1, "xmpDM:pick": -1, "xmpDM:good": "False"}
    library.index(write(photos, {"a.jpg": 1, "a.xmp": packet(flags)}))
    for rating, expected in ((4, (4, 0, 0)), (-1, (-1, 1, -1))):
        library.update(1, rating=rating)
        unzip(exported(library), photos)
        tags = read_tags(photos / "a.xmp")
        assert (tags["Rating"], tags["PickLabel"], tags["Pick"]) == expected
        assert "Good" not in tags
        library.index(photos)
