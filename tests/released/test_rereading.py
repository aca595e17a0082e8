"""A library of schema 0005 gains what is now read from its files, and loses what was misread."""

import contextlib
import json
import os
from datetime import datetime

import pytest
from sqlalchemy import text

from sceneseek.catalog.database import Database
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.weights import Weights
from tests.packets import packet
from tests.released.opening import Released
from tests.released.test_0005 import FIXTURES, bring_photos_back
from tests.running import by_name, names


@pytest.fixture
def released(released_default, tmp_path):
    weights = Weights.find(released_default)
    return Released.unpack(FIXTURES / "default.zip", tmp_path / "released", {weights.identity: weights.data})


def test_an_unchanged_sidecar_in_a_folder_is_read_again(released, settings, open_library, monkeypatch):
    released.install(settings)
    sidecar = released.folder / "photos/a.xmp"
    status = sidecar.stat()
    sidecar.write_bytes(sidecar.read_bytes().replace(b'darktable:history_end="7"', b'dc:title="Colonnes vides"'))
    os.utime(sidecar, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert sidecar.stat().st_size == status.st_size
    monkeypatch.setattr(Encoder, "encode", None)
    library = open_library()
    bring_photos_back(library, released)
    library.duplicates()  # which waits for the backfills
    image = by_name(library)["a.jpg"]
    assert (image.title, image.rating, "dull" in image.tags) == ("Colonnes vides", 5, False)
    assert names(library.images(keyword="vides forum")) == ["a.jpg"]
    assert names(library.images(keyword="plzen")) == ["embedded.jpg", "trip/c.jpg"]


def test_an_upload_is_read_again_and_keeps_what_its_lost_sidecars_said(released, settings, open_library):
    released.install(settings)
    kept = packet({"dc:subject": ["posted"], "xmp:Rating": 5, "digiKam:PickLabel": 1, "dc:title": "Quay"})
    said = {"tags": ["posted"], "rating": 5, "caption": "From Takeout", "metadata": {}}
    with contextlib.closing(Database(settings.get("database_url"), settings["home"])) as old, old.write() as write:
        write.connection.execute(text("UPDATE uploaded_sidecars SET data = :kept"), {"kept": kept})
        write.connection.exec_driver_sql(
            f"UPDATE images SET described = '{json.dumps(said)}', caption = 'From Takeout', "
            "taken = '2016-07-01 12:00:00.000000' WHERE name = 'upload.jpg'"
        )
    library = open_library()
    assert b"Quay" in b"".join(library.export_xmp([by_name(library)["upload.jpg"]]))  # also before the backfills
    library.duplicates()
    image = by_name(library)["upload.jpg"]
    assert (image.title, image.rating) == ("Quay", -1)
    assert (image.tags, image.caption, image.taken) == (["posted"], "From Takeout", datetime(2016, 7, 1, 12))
