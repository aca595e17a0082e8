"""Untidy, changing folders."""

import os
import shutil
import sys

import pytest

from sceneseek.errors import InvalidRequestError, NotFoundError
from sceneseek.jobs import extraction
from sceneseek.signals.encoder import Encoder
from tests.imaging.files import dng, refuse
from tests.marks import only_posix, only_sqlite
from tests.pictures import jpeg, saved, scene, write
from tests.running import by_name, counts, eventually, names


def test_bad_files_are_reported_and_other_files_and_litter_are_not(open_library, photos):
    litter = [
        "._a.jpg",
        "__MACOSX/a.jpg",
        "@eaDir/a.jpg/t.jpg",
        ".Trash-1000/a.jpg",
        "Cat Previews.lrdata/a.jpg",
        "drafts/a.jpg",
        "x/a_small.JPG",
        "x/y/a.jpg",
    ]
    write(
        photos,
        {"a.jpg": 1, "x/a.jpg": 2, "no-extension": 3, "really-png.JPG": saved(scene(4), "PNG")}
        | dict.fromkeys(litter, 9),
    )
    write(
        photos, {"empty.jpg": b"", "half.jpg": jpeg(5)[:3000], "text.png": b"hello", "z.xmp": b"<x/>", "notes.txt": b""}
    )
    library = open_library(exclude=["drafts/", "*_small.jpg", "x/y"])
    job = library.index(photos)
    assert (job.state, job.total, counts(job)) == ("done", 9, (4, 2, 3))
    assert set(by_name(library)) == {"a.jpg", "x/a.jpg", "no-extension", "really-png.JPG"}
    reasons = {failure.name: failure.reason for failure in library.failures(job.id)}
    assert all(
        cause in reasons[name]
        for name, cause in {"empty.jpg": "empty", "half.jpg": "truncated", "text.png": "not an image"}.items()
    )


def test_a_rescan_opens_only_what_changed_and_writes_no_source(library, photos, opened):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 2, "bad.jpg": b"x", "z.xmp": b"x"}))
    before = library.update(by_name(library)["b.jpg"].id, tags=["kept"])
    write(photos, {"b.jpg": (turned := saved(scene(2).rotate(180)))})
    listing = {path: path.stat().st_mtime_ns for path in photos.rglob("*")}
    opened.clear()
    assert counts(library.index(photos)) == (1, 2, 1)
    assert opened == ["b.jpg"]
    best = library.search(turned)[0]
    assert (best.id, best.tags, best.pcd) == (before.id, ["kept"], pytest.approx(0, abs=0.01))
    assert listing == {path: path.stat().st_mtime_ns for path in photos.rglob("*")}


@pytest.mark.parametrize(
    "moves",
    [
        [("m/1.jpg", "a/x.jpg")],
        [("m", "z")],
        [("m/2.jpg", "m/3.jpg"), ("m/1.jpg", "m/2.jpg")],
        [("m/1.jpg", "t"), ("m/2.jpg", "m/1.jpg"), ("t", "m/2.jpg")],
    ],
    ids=["file", "folder", "renumbered", "swapped"],
)
def test_moved_files_keep_their_id_and_metadata(library, photos, moves):
    library.index(write(photos, {"m/1.jpg": 1, "m/2.jpg": 2}))
    before = {
        (image.id, image.sha256, str(library.update(image.id, metadata={"was": image.name}).metadata))
        for image in library.images()
    }
    for source, target in moves:
        os.renames(photos / source, photos / target)
    assert library.index(photos).missing == 0
    assert {(image.id, image.sha256, str(image.metadata)) for image in library.images()} == before
    assert set(by_name(library)) == {path.relative_to(photos).as_posix() for path in photos.rglob("*.jpg")}


def test_twins_are_encoded_once_and_leave_one_at_a_time(library, photos, monkeypatch):
    encoded, encode = [], Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, canvases: encoded.append(len(canvases)) or encode(self, canvases)
    )
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 1}))
    library.index(write(photos, {"c.jpg": 1}))
    assert sum(encoded) == 1
    (photos / "a.jpg").unlink()
    library.index(photos)
    library.delete(by_name(library)["b.jpg"].id)
    library.purge(missing=True)
    assert names(found := library.search(jpeg(1))) == ["c.jpg"]
    assert library.thumbnail(found[0].id)


@pytest.mark.parametrize("order", [["x", "", "x/y"], ["", "x/y", "x"], ["x/y/c.jpg", "", "x"], ["a.jpg", "x", ""]])
def test_overlapping_roots_add_nothing_twice(library, photos, order):
    write(photos, {"a.jpg": 1, "x/b.jpg": 2, "x/y/c.jpg": 3})
    for path in order:
        library.index(photos / path)
    assert sorted(image.path for image in library.images()) == sorted(map(str, photos.rglob("*.jpg")))
    assert counts(library.index(photos)) == (0, 3, 0)


def test_a_file_that_is_gone_leaves_and_returns_with_its_metadata(library, photos):
    library.index(write(photos, {"x/a.jpg": 1, "b.jpg": 2}))
    image = library.update(by_name(library)["x/a.jpg"].id, tags=["kept"])
    shutil.rmtree(photos / "x")
    assert library.index(photos).missing == 1
    assert names(library.search(jpeg(1))) == ["b.jpg"]
    assert names(library.images(state="missing")) == ["x/a.jpg"]
    library.index(write(photos, {"x/a.jpg": 1}))
    assert library.image(image.id) == image


@pytest.mark.parametrize("mount_point_stays", [True, False])
def test_an_unmounted_root_is_offline_and_stays_searchable(library, photos, mount_point_stays):
    library.index(write(photos, {"a.jpg": 1, "x/b.jpg": 2}))
    away = photos.rename(photos.with_name("away"))
    if mount_point_stays:
        (photos / "x").mkdir(parents=True)
    assert "offline" in library.index(photos).error
    found = library.search(by_name(library)["a.jpg"].id, crop=(0, 0, 0.5, 0.5), mirror=True)
    assert (len(library), found[0].offline, library.roots()[0].offline) == (2, True, True)
    assert library.preview(found[0].id)
    with pytest.raises(NotFoundError, match="offline"):
        library.original(found[0].id)
    shutil.rmtree(photos, ignore_errors=True)
    away.rename(photos)
    assert counts(library.index(photos)) == (0, 2, 0)
    assert not library.roots()[0].offline


def test_a_root_that_is_unmounted_in_mid_job_loses_nothing(library, photos, monkeypatch):
    library.index(write(photos, {"z/old.jpg": 0}))
    write(photos, {f"a/{n}.jpg": n for n in range(1, 4)})
    hash_files = extraction._hash
    monkeypatch.setattr(
        extraction,
        "_hash",
        lambda *given: (photos.exists() and photos.rename(photos.with_name("away")), hash_files(*given))[1],
    )
    assert "offline" in library.index(photos).error
    assert [(image.name, image.offline) for image in library.images()] == [("z/old.jpg", True)]


def test_a_root_can_be_relocated_and_forgotten(library, photos, tmp_path):
    library.index(write(photos, {"a.jpg": 1}), write(tmp_path / "other", {"b.jpg": 2}))
    image = by_name(library)["a.jpg"]
    moved = photos.rename(photos.with_name("moved"))
    with pytest.raises(InvalidRequestError, match="already indexed"):
        library.relocate(photos, tmp_path / "other")
    library.relocate(photos, moved)
    assert counts(library.index(moved)) == (0, 1, 0)
    assert library.image(image.id).path == str(moved / "a.jpg")
    library.forget(moved)
    assert names(library.search(jpeg(1))) == ["b.jpg"]
    assert (moved / "a.jpg").exists()


def test_read_errors_keep_what_is_known_and_are_retried(library, photos, monkeypatch):
    library.index(write(photos, {"locked/a.jpg": 1, "b.jpg": 2}))
    write(photos, {"b.jpg": 3, "c.jpg": 4})
    scandir = os.scandir

    with monkeypatch.context() as patch:  # permissions do not bind root, under which tests may run
        patch.setattr(extraction, "hash_file", refuse)
        patch.setattr(os, "scandir", lambda path: refuse(path) if "locked" in str(path) else scandir(path))
        job = library.index(photos)
    assert {(failure.name, failure.reason) for failure in library.failures(job.id)} == {
        (name, "cannot be read: Permission denied") for name in ("locked/", "b.jpg", "c.jpg")
    }
    assert len(library) == 2
    assert counts(library.index(photos)) == (2, 1, 0)


def test_a_file_caught_in_mid_copy_is_picked_up_once_complete(library, photos):
    assert counts(library.index(write(photos, {"a.jpg": jpeg(1)[:4000]}))) == (0, 0, 1)
    assert counts(library.index(write(photos, {"a.jpg": 1}))) == (1, 0, 0)


def test_a_deleted_image_stays_out_until_restored_or_named(library, photos):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 2}))
    image = library.update(by_name(library)["a.jpg"].id, tags=["kept"])
    library.delete(image.id)
    (photos / "a.jpg").rename(photos / "moved.jpg")
    library.index(photos)
    assert names(library.search(jpeg(1))) == ["b.jpg"]
    assert (library.restore(image.id).tags, library.search(jpeg(1))[0].id) == (["kept"], image.id)
    library.delete(image.id)
    assert library.purge() == 1
    assert counts(library.index(photos)) == (0, 2, 0)
    with pytest.raises(NotFoundError):
        library.restore(image.id)
    library.index(photos / "moved.jpg")
    assert by_name(library)["moved.jpg"].id > image.id + 1


def test_a_raw_and_jpeg_pair_is_one_image_whichever_is_there(library, photos):
    raw = dng(scene(1), scene(1))
    library.index(write(photos, {"IMG_1.DNG": raw, "IMG_2.dng": dng(scene(2), scene(2)), "IMG_2.jpg": jpeg(2)[:999]}))
    assert set(by_name(library)) == {"IMG_1.DNG", "IMG_2.dng"}
    first = by_name(library)["IMG_1.DNG"].id
    library.index(write(photos, {"img_1.jpg": 1}))
    assert (len(library), library.image(first).name) == (2, "img_1.jpg")
    (photos / "img_1.jpg").unlink()
    library.index(photos)
    assert (len(library), library.image(first).name) == (2, "IMG_1.DNG")


@only_posix
def test_links_neither_loop_nor_double_nor_lead_outside(open_library, photos, tmp_path):
    write(photos, {"x/a.jpg": 1})
    write(tmp_path / "outside", {"b.jpg": 2})
    links = {
        "x/loop": photos,
        "up": tmp_path,
        "self": "self",
        "again.jpg": "x/a.jpg",
        "dangling.jpg": "nowhere",
        "out": tmp_path / "outside",
    }
    for name, target in links.items():
        (photos / name).symlink_to(target)
    os.mkfifo(photos / "pipe.jpg")
    library = open_library()
    assert {failure.name for failure in library.failures(library.index(photos).id)} == {"dangling.jpg", "out"}
    assert names(library.images()) == ["x/a.jpg"]
    open_library(follow_links=True).index(photos)
    assert set(by_name(library)) == {"x/a.jpg", "out/b.jpg"}
    with pytest.raises(NotFoundError):
        library.original(by_name(library)["out/b.jpg"].id)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf_8_stay_apart(library, photos):
    library.index(write(photos, {os.fsdecode(b"\xe9t\xe9/caf\xe9.jpg"): 1, os.fsdecode(b"\xe9t\xe9/caf\xe8.jpg"): 2}))
    assert counts(library.index(photos)) == (0, 2, 0)
    found = library.search(jpeg(2))[0]
    with library.original(found.id) as file:
        assert (found.name, file.read()) == ("\ufffdt\ufffd/caf\ufffd.jpg", jpeg(2))


@only_sqlite
def test_the_home_inside_a_root_is_not_indexed(open_library, photos):
    library = open_library(home=photos / "library")
    library.index(write(photos, {"a.jpg": 1}), files={"b.jpg": jpeg(2)})
    assert counts(library.index(photos)) == (0, 1, 0)


def test_a_started_library_picks_up_changes_and_then_rests(open_library, photos):
    library = open_library(watch_seconds=0.05)
    library.index(write(photos, {"a.jpg": 1, "bad.jpg": b"x"}))
    library.start()
    write(photos, {"x/b.jpg": 2})
    (photos / "a.jpg").unlink()
    eventually(lambda: names(library.images()) == ["x/b.jpg"])
    photos.rename(photos.with_name("away"))
    eventually(lambda: library.roots()[0].offline)
    assert len(library.jobs()) <= 4


@only_sqlite
def test_every_sample_format_indexes(library, shared):
    job = library.index(shared / "formats")
    assert (job.failed, job.indexed) == (
        0,
        sum(path.is_file() and path.name != "LICENSE" for path in (shared / "formats").rglob("*")),
    )
    upright = by_name(library)["exif_orientation/Landscape_1.jpg"]
    assert {(match.name[:-6], match.width) for match in library.search(upright.id, k=7)} == {
        ("exif_orientation/Landscape", upright.width)
    }
