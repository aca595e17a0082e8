"""Only the picture decides whose labels they are."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

from sceneseek.ingest.placement import Placement
from sceneseek.jobs.context import StartAgainError
from tests import edits, lookalikes
from tests.exiftool import exiftool, needs_exiftool
from tests.imaging.files import exif
from tests.ingest.interruptions import interrupted
from tests.marks import only_sqlite
from tests.pictures import jpeg, saved, scene, write
from tests.running import by_name, counts, eventually, names

BATCH_TIME = "1985:06:01 12:00:00"


def shot(picture, taken=None, **options):
    picture = scene(picture) if isinstance(picture, int) else picture
    return saved(picture, **({"exif": exif(1, taken)} if taken else {}), **options)


def edited(seed, edit=edits.regraded, taken=None):
    return shot(edit(scene(seed), np.random.default_rng(seed)), taken)


def labelled(library):
    """Tag each image with its name. Returns what `tagged` then gives."""
    for image in library.images():
        library.update(image.id, tags=[image.name])
    return tagged(library)


def tagged(library):
    return {image.name: (image.id, image.tags) for image in library.images()}


@pytest.fixture
def other(library, tmp_path):
    """A second root."""
    library.index(folder := write(tmp_path / "other", {"notes.txt": b"never empty"}))
    return folder


@needs_exiftool
@only_sqlite
@pytest.mark.parametrize("times", [[None] * 6, [f"2020:01:02 03:04:0{n}" for n in range(6)], [BATCH_TIME] * 6])
@pytest.mark.parametrize("options", [["-overwrite_original"], []], ids=["plain", "leaving originals"])
def test_renumbered_frames_of_a_burst_with_a_new_copyright_keep_their_own_labels(library, photos, times, options):
    library.index(write(photos, {f"{n}.jpg": shot(lookalikes.frame(n, scene(0)), times[n]) for n in range(6)}))
    before = labelled(library)
    for n in reversed(range(6)):
        (photos / f"{n}.jpg").rename(photos / f"{n + 1}.jpg")
    exiftool("-Copyright=Ana", *options, str(photos))
    assert library.index(photos).missing == 0
    after = tagged(library)
    assert [after[f"{n + 1}.jpg"] for n in range(6)] == [before[f"{n}.jpg"] for n in range(6)]


@only_sqlite
@pytest.mark.parametrize("renamed", [False, True])
def test_every_ordinary_edit_keeps_its_record(library, photos, renamed):
    kinds = [edit for edit in edits.EDITS if edit is not edits.all_at_once]
    if renamed:  # for which the next test stands
        kinds.remove(edits.retouched)
    library.index(write(photos, {f"{n}.jpg": n for n in range(len(kinds))}))
    before = labelled(library)
    (photos / "0.jpg").unlink()
    library.index(write(photos, {f"{n + renamed}.jpg": edited(n, edit) for n, edit in enumerate(kinds)}))
    assert tagged(library) == {f"{n + renamed}.jpg": before[f"{n}.jpg"] for n in range(len(kinds))}


@only_sqlite
@pytest.mark.parametrize(
    ("name", "taken", "is_kept"),
    [("x/1.jpg", None, True), ("1-edit.jpg", None, True), ("2.jpg", BATCH_TIME, True), ("12.jpg", None, False)],
)
def test_a_retouched_photo_is_followed_by_its_name_or_time(library, photos, name, taken, is_kept):
    library.index(write(photos, {"1.jpg": shot(1, taken)}))
    before = labelled(library)
    (photos / "1.jpg").unlink()
    library.index(write(photos, {name: edited(1, edits.retouched, taken)}))
    assert (tagged(library)[name] == before["1.jpg"]) == is_kept


@only_sqlite
@pytest.mark.parametrize("make", [lambda n: lookalikes.frame(n, scene(0)), lookalikes.screenshot])
def test_the_next_of_an_undated_series_takes_nothing_from_one_that_has_gone(library, photos, make):
    library.index(write(photos, {"1.jpg": shot(make(1))}))
    labelled(library)
    (photos / "1.jpg").unlink()
    assert library.index(write(photos, {"2.jpg": shot(make(2))})).missing == 1
    assert by_name(library)["2.jpg"].tags == []


@only_sqlite
def test_a_whole_folder_of_undated_photos_is_followed_through_a_crop_and_new_names(library, photos):
    library.index(write(photos, {f"old{n}.jpg": n for n in range(24)}))
    before = labelled(library)
    shutil.rmtree(photos)
    library.index(write(photos, {f"new{n}.jpg": edited(n, edits.half_the_area) for n in range(24)}))
    assert tagged(library) == {f"new{n}.jpg": before[f"old{n}.jpg"] for n in range(24)}


@pytest.mark.parametrize("removed_first", [False, True])
def test_an_edit_that_is_seen_and_then_moved_over_its_original_gets_its_labels(library, photos, removed_first):
    library.index(write(photos, {"a.jpg": 1}))
    library.update(1, tags=["kept"], rating=5)
    library.index(write(photos, {"out/a.jpg": edited(1, edits.half_the_area)}))
    if removed_first:
        (photos / "a.jpg").unlink()
        library.index(photos)
    (photos / "out/a.jpg").replace(photos / "a.jpg")
    library.index(photos)
    assert [(image.name, image.tags, image.rating) for image in library.images()] == [("a.jpg", ["kept"], 5)]


@only_sqlite
@pytest.mark.parametrize("together", [True, False], ids=["a still burst", "another photo"])
def test_a_photo_that_is_moved_over_a_culled_one_takes_nothing_from_it(library, photos, together):
    write(photos, {"1.jpg": 1})
    if not together:
        library.index(photos)
    library.index(write(photos, {"2.jpg": jpeg(1, quality=80) if together else 2}))
    before = labelled(library)
    (photos / "2.jpg").replace(photos / "1.jpg")
    library.index(photos)
    assert tagged(library) == {"1.jpg": before["2.jpg"]}


def test_a_photo_that_is_copied_back_has_the_labels_that_were_set_meanwhile(library, photos, other):
    library.index(write(photos, {"a.jpg": 1, "notes.txt": b"never empty"}))
    library.update(1, tags=["old"], rating=1)
    library.index(write(other, {"copy.jpg": 1}))
    (photos / "a.jpg").unlink()
    library.index(photos)
    library.update(by_name(library)["copy.jpg"].id, tags=["new"], rating=5)
    library.index(write(photos, {"a.jpg": 1}))
    back = by_name(library)["a.jpg"]
    assert (back.id, back.tags, back.rating) == (1, ["new"], 5)
    library.update(by_name(library)["copy.jpg"].id, rating=2)
    assert library.image(1).rating == 5


@only_sqlite
def test_a_copy_that_took_over_keeps_its_record_when_it_is_edited_and_reverted(library, photos):
    library.index(write(photos, {"a.jpg": 1, "copy.jpg": 1}))
    (photos / "a.jpg").unlink()
    library.index(photos)
    library.index(write(photos, {"copy.jpg": edited(1)}))
    before = labelled(library)
    library.index(write(photos, {"copy.jpg": 1}))
    assert tagged(library) == before


@only_sqlite
def test_a_removed_export_does_not_take_an_edit_in_place_from_its_original(library, photos):
    times = [f"2020:01:02 03:04:{n:02}" for n in range(12)]
    write(photos, {f"{n}.jpg": shot(n, taken) for n, taken in enumerate(times)})
    exports = {f"web/{n}.jpg": shot(scene(n).resize((256, 192)), taken) for n, taken in enumerate(times)}
    library.index(write(photos, exports))
    before = labelled(library)
    shutil.rmtree(photos / "web")
    library.index(photos)
    library.index(write(photos, {f"{n}.jpg": edited(n, edits.all_at_once, taken) for n, taken in enumerate(times)}))
    assert {f"web/{n}.jpg" for n in range(12)} <= {image.name for image in library.images(state="missing")}
    assert any(before[name] == labels for name, labels in tagged(library).items())


@only_sqlite
def test_what_was_set_on_a_moved_edit_before_its_old_root_was_scanned_stays(library, photos, other):
    library.index(write(photos, {"a.jpg": 1, "notes.txt": b"never empty"}))
    library.update(1, tags=["old"], rating=1, caption="Mine")
    (photos / "a.jpg").unlink()
    library.index(write(other, {"a.jpg": edited(1)}))
    library.update(2, tags=["new"], rating=5)
    library.index(photos)
    [image] = library.images()
    assert (image.id, image.tags, image.rating, image.caption) == (1, ["new", "old"], 5, "Mine")


@pytest.mark.parametrize("order", [[0, 1], [1, 0]], ids=["old root first", "new root first"])
def test_a_root_whose_photos_have_all_turned_up_as_edits_has_been_emptied(library, photos, other, order):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 2, "c.jpg": 3}))
    labelled(library)
    for path in list(photos.iterdir()):
        path.unlink()
    write(other, {"1.jpg": jpeg(1, comment="Ana"), "2.jpg": edited(2), "3.jpg": 3})
    for n in order:
        library.index([photos, other][n])
    tags = {image.name: image.tags for image in library.images()}
    assert tags == {"1.jpg": ["a.jpg"], "2.jpg": ["b.jpg"], "3.jpg": ["c.jpg"]}
    assert not any(root.offline for root in library.roots())


@only_sqlite
def test_an_unmounted_root_s_photo_shares_its_labels_with_an_edit_once_and_keeps_them(library, photos, other):
    files = {"a.jpg": 1, "b.jpg": 2}
    library.index(write(photos, files))
    before = labelled(library)
    shutil.rmtree(photos)
    photos.mkdir()
    library.index(photos, write(other, {"edit.jpg": edited(1)}))
    assert by_name(library)["edit.jpg"].tags == ["a.jpg"]
    assert by_name(library)["a.jpg"].offline
    edit = library.update(by_name(library)["edit.jpg"].id, tags=[])
    library.index(other)
    library.index(write(photos, files))
    assert tagged(library) == before | {"edit.jpg": (edit.id, [])}


@pytest.mark.parametrize("state", ["present", "deleted", "purged"])
def test_another_photo_in_a_record_s_place_is_a_new_visible_image(library, photos, state):
    library.index(write(photos, {"a.jpg": 1}))
    old = library.update(1, tags=["kept"], rating=5, caption="Mine")
    if state != "present":
        library.delete(old.id)
    if state == "purged":
        library.purge()
    library.index(write(photos, {"a.jpg": 2}))
    [new] = library.images()
    assert (new.id > old.id, new.tags, new.rating, new.caption) == (True, [], None, None)
    library.index(write(photos, {"back.jpg": 1}))
    assert tagged(library).get("back.jpg") == ((old.id, ["kept"]) if state == "present" else None)


@only_sqlite
@pytest.mark.parametrize("make", [lookalikes.page, lambda seed: Image.new("RGB", (320, 240), (90 * seed,) * 3)])
def test_another_page_or_flat_tone_is_another_photo(library, photos, make):
    library.index(write(photos, {"a.jpg": shot(make(1))}))
    labelled(library)
    assert library.index(write(photos, {"a.jpg": shot(make(2))})).missing == 1
    assert by_name(library)["a.jpg"].tags == []


@only_sqlite
@pytest.mark.parametrize("edit", [None, edits.half_the_area], ids=["as it is", "cropped"])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]], ids=["old root first", "new root first"])
def test_a_photo_that_leaves_its_name_to_another_is_followed_to_another_root(library, photos, other, order, edit):
    library.index(write(photos, {"a.jpg": 1}))
    before = labelled(library)
    write(other, {"moved.jpg": edited(1, edit) if edit else 1})
    write(photos, {"a.jpg": 2})
    for n in order:
        library.index([photos, other][n])
    assert tagged(library)["moved.jpg"] == before["a.jpg"]
    assert tagged(library)["a.jpg"][1] == []
    assert not list(library.images(state="missing"))


@only_sqlite
def test_one_of_two_twins_is_followed_to_a_root_that_is_scanned_later(library, photos, other):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 1}))
    before = labelled(library)
    (photos / "a.jpg").rename(other / "a.jpg")
    library.index(photos)
    library.index(other)
    assert tagged(library)["a.jpg"] == before["a.jpg"]


@only_sqlite
def test_a_renamed_file_goes_before_the_lookalike_that_takes_its_name(library, photos):
    library.index(write(photos, {"a.jpg": shot(lookalikes.frame(1, scene(0)))}))
    before = labelled(library)
    (photos / "a.jpg").rename(photos / "b.jpg")
    library.index(write(photos, {"a.jpg": shot(lookalikes.frame(2, scene(0)))}))
    assert tagged(library)["b.jpg"] == before["a.jpg"]


@only_sqlite
def test_a_shared_capture_time_joins_nothing(library, photos):
    library.index(write(photos, {f"x/{n}.jpg": shot(n, BATCH_TIME) for n in range(3)}))
    labelled(library)
    (photos / "x/0.jpg").unlink()
    library.index(write(photos, {"y/0.jpg": shot(4, BATCH_TIME), "x/1.jpg": shot(5, BATCH_TIME)}))
    assert names(library.images(state="missing")) == ["x/0.jpg", "x/1.jpg"]


@only_sqlite
@pytest.mark.parametrize(("taken", "is_kept"), [("2020:01:02 03:04:05", True), ("2020:01:02 00:00:00", False)])
def test_the_same_place_and_exact_time_keep_an_edit_that_is_past_recognising(library, photos, taken, is_kept):
    library.index(write(photos, {"a.jpg": shot(1, taken)}))
    before = labelled(library)
    library.index(write(photos, {"a.jpg": shot(2, taken)}))
    assert (tagged(library) == before) == is_kept


@only_sqlite
def test_a_corrected_clock_keeps_a_record_and_the_next_frame_does_not(library, photos):
    first, second = (lookalikes.frame(n, scene(0)) for n in (1, 2))
    library.index(write(photos, {"a.jpg": shot(first, "2020:01:02 03:04:05")}))
    before = labelled(library)
    library.index(write(photos, {"a.jpg": shot(first, "2020:01:02 04:04:05", quality=80)}))
    assert tagged(library) == before
    assert library.index(write(photos, {"a.jpg": shot(second, "2020:01:02 04:04:06")})).missing == 1


@only_sqlite
@pytest.mark.parametrize(("name", "stays_out"), [("x/a.jpg", True), ("x/a-crop.jpg", False)])
def test_a_deleted_photo_that_is_moved_and_cropped_stays_out_under_its_own_name(library, photos, name, stays_out):
    library.index(write(photos, {"a.jpg": 1}))
    library.delete(1)
    (photos / "a.jpg").unlink()
    library.index(write(photos, {name: edited(1, edits.half_the_area)}))
    assert names(library.images()) == ([] if stays_out else [name])
    assert names(library.images(state="deleted")) == [name if stays_out else "a.jpg"]


@only_sqlite
def test_a_deleted_frame_does_not_hide_another_day_s_frame_of_its_name(library, photos):
    library.index(write(photos, {"monday/1.jpg": shot(lookalikes.frame(1, scene(0)))}))
    library.delete(1)
    shutil.rmtree(photos / "monday")
    library.index(write(photos, {"tuesday/1.jpg": shot(lookalikes.frame(2, scene(0)))}))
    assert names(library.images()) == ["tuesday/1.jpg"]


@only_sqlite
def test_a_deleted_crop_does_not_hide_its_original_when_that_is_moved_and_cropped(library, photos):
    library.index(write(photos, {"a.jpg": 1, "web/a.jpg": shot(scene(1).crop((0, 0, 200, 240)))}))
    before = labelled(library)
    library.delete(before["web/a.jpg"][0])
    shutil.rmtree(photos)
    library.index(write(photos, {"x/a.jpg": shot(scene(1).crop((0, 0, 200, 200)))}))
    assert tagged(library) == {"x/a.jpg": before["a.jpg"]}


def test_a_purged_photo_stays_out_when_its_file_is_changed(library, photos):
    taken = "2020:01:02 03:04:05"
    library.index(write(photos, {"a.jpg": 1, "b.jpg": shot(2, taken)}))
    library.delete(1), library.delete(2), library.purge()
    (photos / "a.jpg").unlink()
    library.index(write(photos, {"renamed.jpg": jpeg(1, comment="Ana"), "b.jpg": edited(2, taken=taken)}))
    assert len(library) == 0


@only_sqlite
def test_an_old_deletion_hides_no_copy_of_the_twin_that_was_kept(library, photos):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 1}))
    library.delete(by_name(library)["a.jpg"].id)
    (photos / "a.jpg").unlink()
    library.index(photos)
    library.index(write(photos, {"copy.jpg": 1, "small.jpg": saved(scene(1).reduce(2))}))
    assert set(by_name(library)) == {"b.jpg", "copy.jpg", "small.jpg"}


@only_sqlite
@pytest.mark.parametrize("purged", [False, True])
def test_a_deleted_version_hides_no_copy_of_the_photo_that_was_kept(library, photos, purged):
    versions = [saved(scene(0).reduce(2)), edited(1, edits.half_the_area), jpeg(2, comment="Ana")]
    write(photos, {f"web/{n}.jpg": version for n, version in enumerate(versions)})
    library.index(write(photos, {f"old/{n}.jpg": n for n in range(3)}))
    before = labelled(library)
    for n in range(3):
        library.delete(before[f"web/{n}.jpg"][0])
    if purged:
        library.purge()
    shutil.rmtree(photos / "web")
    shutil.copytree(photos / "old", photos / "new")
    library.index(photos)
    shutil.rmtree(photos / "old")
    library.index(photos)
    assert {image.name: image.tags for image in library.images()} == {
        f"new/{n}.jpg": [f"old/{n}.jpg"] for n in range(3)
    }


def test_a_culled_frame_takes_no_copy_of_the_frame_that_was_kept(library, photos):
    library.index(write(photos, {f"old/{n}.jpg": shot(lookalikes.frame(n, scene(0)), BATCH_TIME) for n in (1, 2)}))
    labelled(library)
    (photos / "old/1.jpg").unlink()
    library.index(photos)
    shutil.copytree(photos / "old", photos / "new")
    library.index(photos)
    shutil.rmtree(photos / "old")
    library.index(photos)
    assert [(image.name, image.tags) for image in library.images()] == [("new/2.jpg", ["old/2.jpg"])]


@only_sqlite
def test_twins_that_are_renamed_and_get_a_copyright_a_scan_apart_keep_their_records(library, photos, other):
    library.index(write(photos, {"a.jpg": 1}), write(other, {"b.jpg": 1}))
    before = labelled(library)
    for root, name in ((photos, "a.jpg"), (other, "b.jpg")):
        (root / name).unlink()
        library.index(write(root, {f"new-{name}": jpeg(1, comment="Ana")}))
    assert tagged(library) == {f"new-{name}": labels for name, labels in before.items()}


@only_sqlite
def test_a_deleted_twin_stays_out_when_both_get_a_copyright(library, photos, other):
    library.index(write(photos, {"a.jpg": 1}), write(other, {"b.jpg": 1}))
    library.delete(by_name(library)["b.jpg"].id)
    library.index(write(photos, {"a.jpg": jpeg(1, comment="Ana")}))
    library.index(write(other, {"b.jpg": jpeg(1, comment="Ana")}))
    assert names(library.images()) == ["a.jpg"]


@only_sqlite
def test_deleting_a_photo_in_favour_of_its_export_in_another_root_keeps_that(library, photos, other):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 2}))
    library.index(write(other, {"export.jpg": jpeg(1, quality=70)}))
    library.delete(by_name(library)["a.jpg"].id)
    (photos / "a.jpg").unlink()
    library.index(photos)
    assert set(by_name(library)) == {"b.jpg", "export.jpg"}


@only_sqlite
def test_an_edit_that_was_seen_beside_its_original_keeps_its_own_id(library, photos):
    library.index(write(photos, {"a.jpg": 1}))
    library.index(write(photos, {"edit.jpg": edited(1)}))
    before = labelled(library)
    (photos / "a.jpg").unlink()
    library.index(photos)
    assert tagged(library) == {"edit.jpg": before["edit.jpg"]}


@only_sqlite
def test_a_server_s_look_counts_as_having_seen_both(open_library, library, photos, other):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 2}))
    library.index(write(other, {"edit.jpg": edited(1)}))
    before = labelled(library)
    open_library(watch_seconds=0.02).start()
    with library._database.read() as connection:
        eventually(lambda: connection.exec_driver_sql("SELECT min(horizon) FROM roots").scalar() == 3)
    (photos / "a.jpg").unlink()
    eventually(lambda: "a.jpg" not in by_name(library))
    assert tagged(library)["edit.jpg"] == before["edit.jpg"]


@pytest.mark.parametrize("how", ["stop", "cancel"])
def test_a_scan_that_is_interrupted_at_any_step_ends_as_one_that_is_not(library, photos, how):
    library.index(write(photos, {f"{n}.jpg": n for n in range(4)}))
    before = labelled(library)
    for step in range(1, 99):
        for path in list(photos.iterdir()):
            path.unlink()
        shift = step % 2 * 2  # so that two take others' names, and two get new ones
        write(photos, {f"{n + shift}.jpg": jpeg(n, quality=95 - step) for n in range(4)})
        with interrupted(library, step, how) as happened:
            job = library.index(photos)
        if how == "cancel":
            job = library.index(photos)
        assert tagged(library) == {f"{n + shift}.jpg": before[f"{n}.jpg"] for n in range(4)}
        assert (job.indexed + job.skipped, job.missing) == (4, 0)
        if not happened:
            break
    assert step > 5


@only_sqlite
def test_a_resumed_scan_reads_again_only_what_has_changed_meanwhile(library, photos, monkeypatch, opened):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 2, "c.jpg": 3}))
    before, run = labelled(library), Placement.run

    def stop(self):
        monkeypatch.setattr(Placement, "run", run)
        write(photos, {"b.jpg": edited(2, edits.turned)})
        (photos / "c.jpg").unlink()
        opened.clear()
        raise StartAgainError

    monkeypatch.setattr(Placement, "run", stop)
    job = library.index(write(photos, {"a.jpg": edited(1), "b.jpg": edited(2), "c.jpg": edited(3)}))
    assert opened == ["b.jpg"]
    assert (counts(job), job.missing) == ((2, 0, 0), 1)
    assert tagged(library) == {name: before[name] for name in ("a.jpg", "b.jpg")}


@only_sqlite
def test_an_edit_in_place_is_known_without_the_old_thumbnail(library, photos):
    library.index(write(photos, {"a.jpg": 1}))
    before = labelled(library)
    shutil.rmtree(library.settings.home / "store/thumbnails")
    library.index(write(photos, {"a.jpg": edited(1)}))
    assert tagged(library) == before
    assert Image.open(io.BytesIO(library.thumbnail(1))).size == (320, 240)


@only_sqlite
def test_many_twins_are_told_apart_by_their_paths(library, photos):
    library.index(write(photos, {f"x/{n}/a.jpg": jpeg(1, (64, 48)) for n in range(50)}))
    before = labelled(library)
    (photos / "x").rename(photos / "y")
    library.index(photos)
    assert tagged(library) == {"y" + name[1:]: value for name, value in before.items()}
