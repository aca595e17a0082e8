"""Labels and deletions belong to the picture, and not to its file name."""

import os
import random
import shutil

import pytest
from PIL import ImageEnhance

from sceneseek import NotFoundError
from tests.marks import only_sqlite
from tests.pictures import jpeg, saved, scene, write
from tests.running import by_name, eventually, names


def edited(seed, strength=1.2):
    image = ImageEnhance.Brightness(scene(seed)).enhance(strength)
    image.paste("red", (10, 10, 30, 30))
    return saved(image)


def tags_by_name(library):
    return {image.name: image.tags for image in library.images()}


@pytest.fixture
def library(library, photos):
    """a.jpg has a tag, b.jpg is deleted, and c.jpg keeps the root online."""
    library.index(write(photos, {"x/a.jpg": 1, "x/b.jpg": 2, "c.jpg": 3}))
    library.update(by_name(library)["x/a.jpg"].id, tags=["kept"], metadata={"by": "Ana"})
    library.delete(by_name(library)["x/b.jpg"].id)
    return library


@pytest.mark.parametrize("purged", [False, True])
def test_another_photo_under_a_name_that_was_seen_empty_is_a_new_image(library, photos, purged):
    if purged:
        library.purge()
    shutil.rmtree(photos / "x")
    library.index(photos)
    library.index(write(photos, {"x/a.jpg": 4, "x/b.jpg": 5}))
    assert tags_by_name(library) == {"x/a.jpg": [], "x/b.jpg": [], "c.jpg": []}
    library.index(write(photos, {"back.jpg": 1}))
    assert tags_by_name(library)["back.jpg"] == ["kept"]


@pytest.mark.parametrize("purged", [False, True])
def test_a_folder_that_is_copied_and_later_removed_keeps_its_labels_and_deletions(library, photos, purged):
    if purged:
        library.purge()
    shutil.copytree(photos / "x", photos / "y", copy_function=shutil.copy)
    library.index(photos)
    shutil.rmtree(photos / "x")
    library.index(photos)
    assert tags_by_name(library) == {"y/a.jpg": ["kept"], "c.jpg": []}
    assert by_name(library)["y/a.jpg"].metadata == {"by": "Ana"}


@pytest.mark.parametrize("old_first", [False, True])
def test_a_root_that_is_emptied_into_another_keeps_its_labels_and_deletions(library, photos, tmp_path, old_first):
    library.index(other := write(tmp_path / "other", {"d.jpg": 4}))
    for name in ("x", "c.jpg"):
        shutil.move(photos / name, other)
    for root in [photos, other, photos] if old_first else [other, photos]:
        library.index(root)
    assert tags_by_name(library) == {"x/a.jpg": ["kept"], "c.jpg": [], "d.jpg": []}
    assert not any(image.offline for image in library.images())


def test_a_purged_photo_stays_out_when_its_folder_is_renamed(library, photos):
    library.purge()
    (photos / "x").rename(photos / "y")
    library.index(photos)
    assert tags_by_name(library) == {"y/a.jpg": ["kept"], "c.jpg": []}


def test_labels_follow_files_that_swap_names_and_get_new_times(library, photos):
    library.index(write(photos, {"x/a.jpg": 2, "x/b.jpg": 1}))
    assert tags_by_name(library) == {"x/b.jpg": ["kept"], "c.jpg": []}
    assert names(library.images(state="deleted")) == ["x/a.jpg"]


@pytest.mark.parametrize("name", ["x/a.jpg", "renamed.jpg"])
def test_an_edit_keeps_its_id_and_labels_in_place_or_renamed(library, photos, name):
    before = by_name(library)["x/a.jpg"]
    (photos / "x/a.jpg").unlink()
    assert library.index(write(photos, {name: edited(1), "other.jpg": 7})).missing == 0
    assert (library.image(before.id).name, library.image(before.id).tags) == (name, ["kept"])
    assert tags_by_name(library)["other.jpg"] == []


def test_an_edit_beside_a_copy_of_the_old_file_keeps_the_id(library, photos):
    before = by_name(library)["x/a.jpg"]
    library.index(write(photos, {"backup.jpg": 1, "x/a.jpg": edited(1)}))
    assert by_name(library)["x/a.jpg"].id == before.id


def test_deleting_one_of_two_copies_never_hides_the_other(library, photos):
    library.index(write(photos, {"twin.jpg": 3}))
    library.delete(by_name(library)["c.jpg"].id)
    (photos / "c.jpg").unlink()
    library.index(photos)
    assert "twin.jpg" in by_name(library)


@pytest.mark.parametrize("scanned", [False, True])
def test_a_photo_whose_file_is_gone_cannot_be_restored(library, photos, scanned):
    [image] = library.images(state="deleted")
    (photos / "x/b.jpg").unlink()
    if scanned:
        library.index(photos)
    with pytest.raises(NotFoundError, match=r"x/b\.jpg is gone"):
        library.restore(image.id)


@only_sqlite
def test_reindex_reads_originals_whose_times_have_changed(library, photos):
    library.index(write(photos, {"large.jpg": jpeg(9, (2000, 1500))}))
    for path in photos.rglob("*.jpg"):
        os.utime(path, (1e9, 1e9))
    library.reindex("classic")
    assert library.encode(by_name(library)["large.jpg"].id).y == pytest.approx(
        library.encode(photos / "large.jpg").y, abs=0.003
    )


@only_sqlite
def test_only_cancelling_a_whole_root_s_scan_pauses_it_and_that_is_shown(library, open_library, photos):
    watching = open_library(watch_seconds=0.02)
    watching.cancel(watching.submit(photos).id)
    assert watching.roots()[0].paused
    watching.index(photos)
    watching.cancel(watching.submit(photos / "x").id)
    assert not watching.roots()[0].paused
    watching.start()
    write(photos, {"new.jpg": 8})
    eventually(lambda: "new.jpg" in by_name(library))


@only_sqlite
@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_HISTORIES", 6))))
def test_random_file_operations_leave_every_label_on_its_picture(open_library, tmp_path, seed):
    """Up to three operations fall between two scans, each on other pictures. Every picture is tagged with its seed."""
    library, chance = open_library(), random.Random(seed)
    folder = write(tmp_path / "roll", {"notes.txt": b"never empty"})
    files, deleted, tagged, serials = {}, set(), set(), iter(range(100, 1000))  # `files` has the picture at each name
    places = [f"{prefix}IMG_{n}.jpg" for prefix in ("", "x/", "y/") for n in range(4)]

    def move(old, new, data=None):
        write(folder, {new: data or (folder / old).read_bytes()})
        (folder / old).unlink()
        files[new] = files.pop(old)

    for _ in range(10):
        free = chance.sample([name for name in places if name not in files], len(places) - len(files))
        idle = chance.sample(sorted(files), len(files))
        for operation in chance.choices(["add", "add", "move", "swap", "edit", "move and edit", "copy", "remove"], k=3):
            if operation == "add" and free:
                files[name := free.pop()] = next(serials)
                write(folder, {name: files[name]})
            elif operation == "swap" and len(idle) > 1:
                a, b = idle.pop(), idle.pop()
                for old, new in ((a, "spare"), (b, a), ("spare", b)):
                    move(old, new)
            elif not (idle and free):
                continue
            elif operation == "remove":
                (folder / (name := idle.pop())).unlink()
                del files[name]
            elif operation == "edit":
                write(folder, {(name := idle.pop()): edited(files[name], chance.uniform(0.8, 1.2))})
            elif operation == "move and edit" and files[idle[-1]] not in deleted:
                move(name := idle.pop(), free.pop(), edited(files[name], chance.uniform(0.8, 1.2)))
            elif operation == "copy":  # a move between disks, which a scan sees half-way
                write(folder, {(new := free.pop()): (folder / (old := idle.pop())).read_bytes()})
                library.index(folder)
                (folder / old).unlink()
                files[new] = files.pop(old)
            else:
                move(idle.pop(), free.pop())
        library.index(folder)
        images = by_name(library, root=library.roots()[-1].id)
        assert {name: image.tags for name, image in images.items()} == {
            name: [str(picture)] * (picture in tagged) for name, picture in files.items() if picture not in deleted
        }
        for name, image in images.items():
            library.update(image.id, tags=[str(files[name])])
            tagged.add(files[name])
            if chance.random() < 0.08:
                library.delete(image.id)
                deleted.add(files[name])
