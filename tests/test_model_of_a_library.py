"""Random histories of two folders and their library, against a model that knows which picture is which.

Any number of changes to the files fall between two scans. The roots are scanned in any order, and a scan may be
stopped or cancelled at any step. Set TEST_HISTORIES for a longer run.
"""

import itertools
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from PIL import Image

from sceneseek import Library
from tests import edits
from tests.imaging.files import dng, exif
from tests.ingest.interruptions import interrupted
from tests.ingest.test_describing import sidecar
from tests.pictures import jpeg, saved, scene, write

PLACES = [Path(root, folder, f"IMG_{n}.jpg") for root in "ab" for folder in ("", "x") for n in range(4)]
EDITS = [edits.regraded, edits.black_and_white, edits.turned, edits.half_the_area, edits.retouched]
BATCH_TIME = "1985:06:01 12:00:00"
ANY = st.integers(0, 99)  # chooses among what there is
DATING = st.sampled_from(["undated", "dated", "in a batch"])


@dataclass(eq=False)
class Photo:
    """One picture, with its file and what the library should say of it."""

    picture: Image.Image  # before its latest regrade
    taken: str | None
    place: Path | None = None  # None while its file is away
    data: bytes = b""
    sidecar: tuple[str, ...] | None = None  # the keywords in it
    raw: bytes | None = None  # a RAW file of the same shot, which lies beside it
    id: int | None = None  # None until it has been scanned
    state: str = "present"  # or deleted, or purged
    tags: set = field(default_factory=set)  # this and the next two were set here
    removed_tags: set = field(default_factory=set)
    rating: int | None = None
    left_behind: set = field(default_factory=set)  # names whose record a copy with that name would bring back
    is_reworked: bool = False  # it has had an edit that can be made only once


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.roots = [write(self.folder / name, {"notes.txt": b"never empty"}) for name in "ab"]
        self.library = Library(self.folder / "home")
        self.photos, self.uploads, self.serial = [], {}, itertools.count()
        self.highest_id, self.is_scanned = 0, True
        self.superseded = set()  # the ids of the images whose copy has taken over

    def teardown(self):
        try:
            self.settle()
        finally:
            self.library.close()
            shutil.rmtree(self.folder)

    @initialize(dating=st.lists(DATING, min_size=5, max_size=5))
    def begin(self, dating):
        for n, each in enumerate(dating):
            self.add(n * 5 % 9, each)
        # These stay, since a time is known to be a batch's only while other photos have it.
        for _ in range(2):
            self.upload(BATCH_TIME)
        self.scan([0, 1], None)

    def choose(self, number, condition):
        fitting = list(filter(condition, self.photos))
        return fitting[number % len(fitting)] if fitting else None

    def free_place(self, number):
        free = [place for place in PLACES if place not in {photo.place for photo in self.photos}]
        return free[number % len(free)] if free else None

    def put(self, photo, place):
        photo.place, self.is_scanned = place, False
        write(self.folder, {place: photo.data})
        if photo.raw:
            write(self.folder, {place.with_suffix(".dng"): photo.raw})
        if photo.sidecar is not None:
            write(self.folder, {f"{place}.xmp": sidecar(*photo.sidecar)})

    def take_away(self, photo):
        (self.folder / photo.place).unlink()
        (self.folder / f"{photo.place}.xmp").unlink(missing_ok=True)
        (self.folder / photo.place.with_suffix(".dng")).unlink(missing_ok=True)
        photo.place, self.is_scanned = None, False

    def save(self, photo, picture):
        """Every saving gives other bytes."""
        photo.data = saved(picture, exif=exif(1, photo.taken), comment=str(next(self.serial)))

    # What happens to the files

    @rule(where=ANY, dating=DATING)
    def add(self, where, dating):
        """A new photo, which overwrites any that is there."""
        place, number = PLACES[where % len(PLACES)], next(self.serial)
        if old := self.choose(0, lambda photo: photo.place == place):
            self.take_away(old)
        times = {"dated": f"2020:01:02 03:{number // 60:02}:{number % 60:02}", "in a batch": BATCH_TIME}
        self.photos.append(photo := Photo(scene(number), times.get(dating)))
        self.save(photo, photo.picture)
        self.put(photo, place)

    @rule(which=ANY, where=ANY)
    def move_or_bring_back(self, which, where):
        photo, place = self.choose(which, lambda _: True), self.free_place(where)
        if place:
            if photo.place:
                self.take_away(photo)
            self.put(photo, place)

    @rule(which=ANY)
    def remove(self, which):
        if photo := self.choose(which, lambda photo: photo.place):
            self.take_away(photo)

    @rule(root=st.sampled_from("ab"), stamp=st.booleans())
    def renumber(self, root, stamp):
        """Each photo takes the next one's name, perhaps with a new line in its metadata."""
        places = [place for place in PLACES if place.parts[0] == root]
        moving = {photo: photo.place for photo in self.photos if photo.place in places}
        for photo in moving:
            self.take_away(photo)
        for photo, place in moving.items():
            if stamp:
                photo.data += b"%d" % next(self.serial)
            self.put(photo, places[(places.index(place) + 1) % len(places)])

    @rule(which=ANY, edit=st.sampled_from(EDITS), where=st.none() | ANY)
    def edit(self, which, edit, where):
        """Perhaps under another name.

        The library does not promise to follow a removed photo that far, nor a retouched one without a capture time.
        """
        photo = self.choose(which, lambda photo: photo.place and photo.state == "present")
        if photo and edit is edits.retouched and not photo.taken:
            self.edit_in_place(photo, edit, which)
        elif photo:
            self.change_picture(photo, edit, which, photo.place if where is None else self.free_place(where))

    @rule(which=ANY, edit=st.sampled_from(EDITS))
    def edit_a_removed_photo(self, which, edit):
        """It stays out. Of a purged one, only a capture time of its own is left to know it by."""
        self.settle()

        def can_be_known(photo):
            return photo.state == "deleted" or (photo.state == "purged" and photo.taken not in (None, BATCH_TIME))

        if photo := self.choose(which, lambda photo: photo.place and can_be_known(photo)):
            self.edit_in_place(photo, edit, which)

    def edit_in_place(self, photo, edit, seed):
        self.settle()
        self.change_picture(photo, edit, seed, photo.place)
        self.settle()

    def change_picture(self, photo, edit, seed, place):
        if place and not (photo.is_reworked and edit in (edits.half_the_area, edits.retouched)):
            result = edit(photo.picture, np.random.default_rng(seed))
            if edit is not edits.regraded:
                photo.picture = result
            photo.is_reworked |= edit in (edits.half_the_area, edits.retouched)
            self.take_away(photo)
            self.save(photo, result)
            self.put(photo, place)

    @rule(which=ANY)
    def add_or_cull_its_raw_file(self, which):
        if photo := self.choose(which, lambda photo: photo.place):
            place, even = photo.place, photo.picture.resize([side // 2 * 2 for side in photo.picture.size])
            self.take_away(photo)
            photo.raw = None if photo.raw else dng(even, even)
            self.put(photo, place)

    @rule(which=ANY)
    def do_without_its_jpeg_for_a_scan(self, which):
        """The RAW file then stands for the photo."""
        self.settle()
        if photo := self.choose(which, lambda photo: photo.place and photo.raw and photo.state == "present"):
            (self.folder / photo.place).unlink()
            self.library.index(*self.roots)
            image = self.library.image(photo.id)
            assert image.path == str(self.folder / photo.place.with_suffix(".dng"))
            assert photo.tags <= set(image.tags)
            self.put(photo, photo.place)
            self.settle()

    @rule(which=ANY, keywords=st.none() | st.sampled_from([(), ("sea",), ("sea", "dull")]))
    def change_sidecar(self, which, keywords):
        """A keyword that was removed here is not written again, since the library may then follow that."""
        if photo := self.choose(which, lambda photo: photo.place):
            place, is_lost = photo.place, keywords is None
            self.take_away(photo)
            photo.sidecar = None if is_lost else tuple(each for each in keywords if each not in photo.removed_tags)
            self.put(photo, place)

    @rule(which=ANY, where=ANY)
    def move_slowly(self, which, where):
        """As between disks, where a scan sees both the photo and its copy. The copy has an id of its own."""
        self.settle()
        photo, place = (
            self.choose(which, lambda photo: photo.place and photo.state == "present"),
            self.free_place(where),
        )
        if photo and place and place.name not in photo.left_behind:
            old = photo.place
            photo.left_behind.add(old.name)
            self.put(photo, place)
            self.library.index(*self.roots)
            [copy] = [image for image in self.library.images() if image.path == str(self.folder / place)]
            photo.place = old
            self.take_away(photo)
            self.superseded.add(photo.id)
            photo.place, photo.id = place, copy.id
            self.highest_id = max(self.highest_id, copy.id)
            self.settle()

    @rule(which=ANY, where=ANY)
    def rename_its_sidecar_a_scan_later(self, which, where):
        photo, place = self.choose(which, lambda photo: photo.place and photo.sidecar), self.free_place(where)
        if photo and place:
            keywords, photo.sidecar = photo.sidecar, None
            self.take_away(photo)
            self.put(photo, place)
            self.settle()
            photo.sidecar = keywords
            self.put(photo, place)

    # What happens in the library

    @rule(
        order=st.sampled_from([[0, 1], [1, 0], []]),
        stop=st.none() | st.tuples(st.integers(1, 9), st.sampled_from(["stop", "cancel"])),
    )
    def scan(self, order, stop):
        """The roots one by one, or both in one job."""
        for roots in [[self.roots[n]] for n in order] or [self.roots]:
            if stop:
                with interrupted(self.library, *stop):
                    job = self.library.index(*roots)
            if not stop or job.state == "cancelled":
                job = self.library.index(*roots)
            assert (job.state, job.failed) == ("done", 0)
        self.is_scanned = True
        self.check()

    def settle(self):
        if not self.is_scanned:
            self.scan([], None)

    @rule(taken=st.none())
    def upload(self, taken):
        name = f"upload{next(self.serial)}.jpg"
        self.library.index(files={name: jpeg(next(self.serial), (96, 72), exif=exif(1, taken))})
        self.uploads[name] = next(self.library.images(order="newest")).id

    @rule(which=ANY, rating=st.integers(0, 5), remove=st.booleans())
    def label(self, which, rating, remove):
        self.settle()
        if photo := self.choose(which, lambda photo: photo.place and photo.state == "present"):
            removed = {"dull"} & {*(photo.sidecar or ())} if remove else set()
            # A rating that the sidecar has too would be the sidecar's.
            photo.rating = photo.rating if rating == 3 else rating
            changes = {} if rating == 3 else {"rating": rating}
            self.library.update(photo.id, add_tags=[f"own{photo.id}"], remove_tags=list(removed), **changes)
            photo.tags.add(f"own{photo.id}")
            photo.removed_tags |= removed

    @rule(which=ANY)
    def delete_or_restore(self, which):
        self.settle()
        if photo := self.choose(which, lambda photo: photo.place and photo.state != "purged"):
            change = self.library.delete if photo.state == "present" else self.library.restore
            photo.state, self.is_scanned = change(photo.id).state, False

    @rule(missing=st.booleans())
    def purge(self, missing):
        self.settle()
        self.library.purge(missing)
        if missing:
            self.superseded.clear()
        for photo in self.photos:
            if photo.state == "deleted":
                photo.state = "purged"
            elif missing and photo.state == "present" and not photo.place:  # it may come back as a new image
                photo.id, photo.tags, photo.removed_tags, photo.rating = None, set(), set(), None

    @rule(keep_index=st.booleans())
    def restart(self, keep_index):
        self.library.close()
        if not keep_index:
            shutil.rmtree(self.folder / "home/index", ignore_errors=True)
        self.library = Library(self.folder / "home")

    # What must hold after every scan

    def check(self):
        found = {image.path: image for image in self.library.images() if image.path}
        visible = {
            str(self.folder / each.place): each for each in self.photos if each.place and each.state == "present"
        }
        assert found.keys() == visible.keys()
        for path, photo in visible.items():
            image = found[path]
            if photo.id is None:
                assert image.id > self.highest_id
                photo.id = image.id
            assert image.id == photo.id
            assert set(image.tags) == photo.tags | ({*(photo.sidecar or ())} - photo.removed_tags)
            from_sidecar = None if photo.sidecar is None else 3
            assert image.rating == (from_sidecar if photo.rating is None else photo.rating)
        self.highest_id = max([self.highest_id, *(image.id for image in found.values())])

        def ids(state):
            return {image.id for image in self.library.images(state=state)}

        known = [photo for photo in self.photos if photo.id]
        away = {photo.id for photo in known if photo.state == "present" and not photo.place}
        assert ids("missing") == away | self.superseded
        assert ids("deleted") == {photo.id for photo in known if photo.state == "deleted"}
        self.check_search(list(visible.values()))

    def check_search(self, visible):
        matches = self.library.search(visible[-1].data if visible else jpeg(0), k=99)
        assert {match.id for match in matches} == {*(photo.id for photo in visible), *self.uploads.values()}
        assert [match.id for match in matches if match.distance < 0.01] == [photo.id for photo in visible[-1:]]
        at_sea = {photo.id for photo in visible if "sea" in (photo.sidecar or ())}
        assert {match.id for match in self.library.search(jpeg(0), k=99, tags=["sea"])} == at_sea


TestHistory = History.TestCase
TestHistory.settings = settings(
    max_examples=int(os.environ.get("TEST_HISTORIES", 8)),
    stateful_step_count=30,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],  # shrinking a history takes minutes
)
