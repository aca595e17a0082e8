"""Metadata that crashes its reader costs as little as it can."""

import pytest

from sceneseek.jobs import extraction
from tests.imaging.files import crash
from tests.marks import only_sqlite
from tests.packets import packet
from tests.pictures import write
from tests.running import by_name

pytestmark = only_sqlite


@pytest.fixture
def folder(photos):
    return write(photos, {"a.jpg": 1, "a.xmp": packet({"dc:subject": ["harbour"]})})


def test_the_picture_is_indexed_with_what_its_sidecar_says(library, folder, monkeypatch, caplog):
    monkeypatch.setattr(extraction, "describe", crash)
    assert library.index(folder).indexed == 1
    assert by_name(library)["a.jpg"].tags == ["harbour"]
    assert "The metadata of a.jpg cannot be read" in caplog.text


def test_a_sidecar_that_crashes_too_is_reported(library, folder, monkeypatch):
    monkeypatch.setattr(extraction, "describe", crash)
    monkeypatch.setattr(extraction, "describe_by_sidecars", crash)
    [failure] = library.failures(library.index(folder).id)
    assert failure.name == "a.xmp"
    assert "crashed" in failure.reason
    assert list(by_name(library)) == ["a.jpg"]


def test_labels_that_were_read_before_stay(library, folder, monkeypatch):
    library.index(folder)
    monkeypatch.setattr(extraction, "describe", crash)
    library.index(write(folder, {"a.xmp": packet({"dc:title": "Only a title"})}))
    assert by_name(library)["a.jpg"].tags == ["harbour"]
