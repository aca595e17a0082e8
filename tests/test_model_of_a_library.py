"""Random histories of a folder and its library, against a simple model."""

import itertools
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from sceneseek import Library
from tests.pictures import jpeg, write

PICTURES = [jpeg(seed, (96, 72)) for seed in range(12)]
PATHS = st.sampled_from(["a.jpg", "b.jpg", "x/a.jpg", "x/c.jpg", "y/z/d.jpg"])


@dataclass
class Expected:
    id: int
    picture: int
    state: str = "present"
    tags: list = field(default_factory=list)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.photos = write(self.folder / "photos", {"notes.txt": b"never empty"})
        self.library = Library(self.folder / "home")
        self.images = {}  # by name
        self.serial = itertools.count()
        self.highest_id = 0

    def teardown(self):
        self.library.close()
        shutil.rmtree(self.folder)

    def note(self, name, picture):
        if name not in self.images:
            image = next(image for image in self.library.images() if image.name == name)
            assert image.id > self.highest_id
            self.images[name], self.highest_id = Expected(image.id, picture), image.id
        image = self.images[name]
        image.picture, image.state = picture, "deleted" if image.state == "deleted" else "present"

    def some(self, data, *states, on_disk=False):
        choices = [
            name
            for name, image in self.images.items()
            if image.state in states and (not on_disk or (self.photos / name).exists())
        ]
        return data.draw(st.sampled_from(choices)) if choices else None

    @rule(path=PATHS, picture=st.integers(0, 11))
    def add_or_edit(self, path, picture):
        if (old := self.images.get(path)) and old.state == "missing" and old.picture != picture:
            self.images[f"replaced{next(self.serial)}"] = self.images.pop(path)
        self.library.index(write(self.photos, {path: PICTURES[picture] + b"%d" % next(self.serial)}))
        self.note(path, picture)

    @rule(picture=st.integers(0, 11))
    def upload(self, picture):
        self.library.index(files={(name := f"upload{next(self.serial)}.jpg"): PICTURES[picture]})
        self.note(name, picture)

    @precondition(lambda self: self.images)
    @rule(data=st.data(), move=st.booleans())
    def move_or_remove(self, data, move):
        if name := self.some(data, "present", "deleted", on_disk=True):
            if move:
                os.rename(self.photos / name, self.photos / (target := f"moved{next(self.serial)}.jpg"))
                self.images[target] = self.images.pop(name)
            elif self.images[name].state == "present":
                (self.photos / name).unlink()
                self.images[name].state = "missing"
            self.library.index(self.photos)

    @precondition(lambda self: self.images)
    @rule(data=st.data())
    def delete_or_restore(self, data):
        if image := self.images.get(self.some(data, "present", "deleted")):
            image.state = (self.library.delete if image.state == "present" else self.library.restore)(image.id).state

    @precondition(lambda self: self.images)
    @rule(data=st.data(), tags=st.sampled_from([[], ["t"]]))
    def tag(self, data, tags):
        if image := self.images.get(self.some(data, "present")):
            self.library.update(image.id, tags=tags)
            image.tags = tags

    @rule(keep_index=st.booleans())
    def restart(self, keep_index):
        self.library.close()
        if not keep_index:
            shutil.rmtree(self.folder / "home/index", ignore_errors=True)
        self.library = Library(self.folder / "home")

    @invariant()
    def search_finds_exactly_what_is_present(self):
        present = {name: image for name, image in self.images.items() if image.state == "present"}
        picture = max((image.picture for image in self.images.values()), default=0)
        found = self.library.search(PICTURES[picture], k=99)
        assert {match.name: (match.id, match.tags) for match in found} == {
            name: (image.id, image.tags) for name, image in present.items()
        }
        assert {match.name for match in found if match.distance < 0.01} == {
            name for name, image in present.items() if image.picture == picture
        }
        assert {match.name for match in self.library.search(PICTURES[0], k=99, tags=["t"])} == {
            name for name, image in present.items() if image.tags
        }
        assert len(self.library) == len(present)


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=6, stateful_step_count=20, derandomize=True, deadline=None, database=None)
