"""A library puts right by itself what the released version misread, refused or should have passed over."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sceneseek.catalog import backlog
from sceneseek.legacy import pictures as repairs
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.weights import Weights
from tests.marks import only_sqlite
from tests.pictures import saved
from tests.released.make_misread import SHOWN, shown
from tests.released.opening import Released
from tests.running import by_name, eventually, names

MISREAD_ON_DISK = ["samsung.heic", "copy of samsung.heic", "hdr.avif", "adobe.jpg"]


@pytest.fixture
def released(released_default, tmp_path):
    weights = Weights.find(released_default)
    fixture = Path(__file__).with_name("0005") / "misread.zip"
    return Released.unpack(fixture, tmp_path.resolve() / "released", {weights.identity: weights.data})


@pytest.fixture
def before(released, settings):
    """The images in any state as the released version had them, by name."""
    return {image["name"]: image for images in released.install(settings).values() for image in images}


@pytest.fixture
def library(before, released, open_library):
    library = open_library()
    library.relocate(library.roots()[0].path, released.folder / "photos")
    return library


@pytest.fixture
def encoded(monkeypatch):
    pictures, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, some: pictures.extend(some) or encode(self, some))
    return pictures


def run_backfills(library):
    library.duplicates()


def is_right(library, name):
    """Whether an image has the size, thumbnail and codes of what it shows."""
    image, picture = by_name(library)[name], shown(name)
    thumbnail = Image.open(io.BytesIO(library.thumbnail(image.id)))
    if (image.width, image.height) != picture.size or thumbnail.size != picture.size:
        return False
    tints = np.asarray(thumbnail).mean((0, 1)) - np.asarray(picture).mean((0, 1))
    distances = {match.name: match.distance for match in library.search(saved(picture, "PNG"), k=20)}
    tolerance = 5 if name == "hdr.avif" else 1  # whose highlights are compressed
    return bool(np.abs(tints).max() < tolerance and distances[name] < 0.3)


def test_misread_pictures_are_decoded_again_and_keep_their_ids_and_labels(library, before, encoded):
    misread = [*MISREAD_ON_DISK, "uploaded.heic"]
    assert not any(is_right(library, name) for name in misread)
    encoded.clear()
    run_backfills(library)
    assert len(encoded) == len(SHOWN) - 2  # one is a copy, and one is missing
    assert all(is_right(library, name) for name in misread)
    for name in misread:
        image = by_name(library)[name]
        assert all(getattr(image, field) == before[name][field] for field in ("id", "tags", "rating", "collection"))
    assert is_right(library, library.restore(before["deleted.heic"]["id"]).name)


def test_a_file_that_was_refused_for_its_exif_is_indexed_and_a_damaged_one_is_not(library, before):
    assert "2019/refused.jpg" not in before
    run_backfills(library)
    assert is_right(library, "2019/refused.jpg")
    assert names(library.images(folder="2019", collection="disk")) == ["2019/refused.jpg"]


@only_sqlite
def test_files_that_were_offline_or_missing_are_mended_by_the_scan_that_finds_them(library, released, encoded):
    photos = released.folder / "photos"
    unmounted = photos.rename(released.folder / "unmounted")
    run_backfills(library)
    assert is_right(library, "uploaded.heic")
    assert not is_right(library, "samsung.heic")

    unmounted.rename(photos)
    (released.folder / "away.heic").rename(photos / "away.heic")
    library.index(photos)
    assert all(is_right(library, name) for name in [*MISREAD_ON_DISK, "away.heic", "2019/refused.jpg"])
    encoded.clear()
    library.index(photos)
    assert not encoded


@only_sqlite
def test_an_interrupted_backfill_goes_on_where_it_was(library, encoded, monkeypatch):
    check, pages = repairs._check, []

    def check_until_the_disk_fails(*arguments):
        pages.append(arguments)
        if len(pages) == 5:
            raise OSError("the disk has failed")
        return check(*arguments)

    monkeypatch.setattr(backlog, "PAGE_SIZE", 1)
    monkeypatch.setattr(repairs, "_check", check_until_the_disk_fails)
    run_backfills(library)
    assert library.jobs(1)[0].state == "failed"
    assert 0 < len(encoded) < len(SHOWN) - 2
    run_backfills(library)
    assert len(encoded) == len(SHOWN) - 2
    assert all(is_right(library, name) for name in MISREAD_ON_DISK)


@only_sqlite
def test_a_server_mends_in_the_background(library):
    library.start()
    eventually(lambda: "2019/refused.jpg" in by_name(library) and is_right(library, "samsung.heic"))


def test_photos_from_trash_folders_leave_and_can_come_back_with_their_labels(library, before, released):
    run_backfills(library)
    assert not [name for name in by_name(library) if name.startswith(".")]
    assert library.restore(before[".dtrash/files/sent.jpg"]["id"]).state == "present"

    photos = released.folder / "photos"
    (photos / ".dtrash/files/binned.jpg").rename(photos / "binned.jpg")
    library.index(photos)
    assert by_name(library)["binned.jpg"].id == before[".dtrash/files/binned.jpg"]["id"]
    assert by_name(library)["binned.jpg"].tags == ["regretted"]


def test_a_name_past_the_limits_keeps_its_end(library):
    run_backfills(library)
    image = by_name(library)["a/" * 64 + "deep.jpg"]
    with zipfile.ZipFile(io.BytesIO(b"".join(library.export_zip([image])))) as exported:
        assert len(exported.namelist()) == 1
