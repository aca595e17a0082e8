"""A library and a backup that a released version made: schema 0005 and weights format 2."""

import json
from pathlib import Path

import pytest

from sceneseek import InvalidRequestError, Library
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.weights import Weights
from tests.ingest.test_describing import sidecar
from tests.marks import only_sqlite
from tests.pictures import jpeg, write
from tests.released.make_0005 import SIZE, answers
from tests.released.opening import Released, assert_same
from tests.running import by_name, eventually, names

FIXTURES = Path(__file__).with_name("0005")


@pytest.fixture
def released(released_default, tmp_path):
    weights = Weights.find(released_default)
    return Released.unpack(FIXTURES / "default.zip", tmp_path / "released", {weights.identity: weights.data})


def bring_photos_back(library, released):
    photos = (released.folder / "photos").resolve()
    library.relocate(library.roots()[0].path, photos)
    return photos


def assert_goes_on(library, released, expected):
    """A rescan changes nothing, the queued upload is indexed, and what was deleted comes back."""
    photos = bring_photos_back(library, released)
    assert library.index(photos).indexed == 0
    unmoved = {"root", "path", "offline"}
    for state, images in expected["images"].items():
        assert_same(json.loads(library.page(state=state).model_dump_json())["items"], images, changed=unmoved)
    with library.original(by_name(library)["upload.jpg"].id) as file:
        assert (
            file.read() == (released.folder / "backup/originals" / by_name(library)["upload.jpg"].sha256).read_bytes()
        )
    assert all(library.thumbnail(image.id).startswith(b"\xff\xd8") for image in library.images())

    library.start()
    eventually(lambda: library.job(expected["jobs"][0][0]).state == "done")
    assert names(library.search(jpeg(11, SIZE), tags=["late", "waiting"])) == ["queued.jpg"]
    for image in expected["images"]["deleted"]:
        assert library.restore(image["id"]).tags == image["tags"]
    assert library.search(photos / "removed.jpg", k=1)[0].name == "removed.jpg"
    assert library.search(jpeg(10, SIZE), k=1)[0].name == "trip/unwanted.jpg"
    assert not any(finding.remedy for finding in library.examine() if finding.subject not in ("disk", "model"))


def test_a_released_library_opens_whole(released, settings, open_library):
    expected = released.install(settings)
    library = open_library()
    assert_same(answers(library), expected)
    assert_goes_on(library, released, expected)


def test_a_released_backup_restores_whole(released, settings, open_library):
    expected = released.expected["sqlite"]
    assert Library.restore_backup(released.backup(), **settings) == len(expected["images"]["present"])
    library = open_library()
    assert_same(answers(library), expected)
    assert_goes_on(library, released, expected)


@only_sqlite
def test_a_released_library_whose_folder_is_there_answers_as_it_did_and_encodes_nothing(
    released, settings, open_library, monkeypatch
):
    expected = released.install(settings)
    library = open_library(model="default")
    monkeypatch.setattr(Encoder, "encode", None)
    bring_photos_back(library, released)
    library.duplicates()  # which waits for whatever the upgrade left to do
    assert_same(answers(library), expected, changed={"root", "path"})


def test_labels_from_files_still_follow_them_and_those_set_in_the_library_stay(released, settings, open_library):
    released.install(settings)
    library = open_library()
    photos = bring_photos_back(library, released)
    library.index(write(photos, {"a.xmp": sidecar("Italy|Ostia", "dull", rating=1)}))
    image = by_name(library)["a.jpg"]
    assert image.tags == ["Italy", "Ostia", "disk", "pinned"]
    assert image.caption == "The forum at dusk"


@only_sqlite
def test_a_released_library_finds_crops_once_it_is_converted(released, settings, open_library):
    released.install(settings)
    library = open_library()
    photos = bring_photos_back(library, released)
    with pytest.raises(InvalidRequestError, match="sceneseek reindex --model default"):
        library.search(paint="e" * 36, aspect="3:1")
    library.reindex("default")
    [match] = library.search(photos / "a.jpg", crop=(0, 0, 1, 0.5), aspect="query", k=1)
    assert match.name == "a.jpg"
    assert match.box == pytest.approx((0, 0, 1, 0.5), abs=0.1)


@only_sqlite
def test_a_released_library_converts_to_todays_default_with_its_labels(released, settings, open_library):
    released.install(settings)
    library = open_library()
    photos = bring_photos_back(library, released)
    library.index(photos)
    before = by_name(library)
    assert library.reindex("default").state == "done"
    assert library.health().model == Weights.find("default").identity
    assert by_name(library) == before
    assert library.search(photos / "a.jpg", k=1)[0].name == "a.jpg"
