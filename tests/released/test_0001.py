"""Libraries and backups that a released version made: schema 0001 and weights format 1."""

import contextlib
import json
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from sceneseek import InvalidRequestError, Library
from sceneseek.catalog.database import Database
from sceneseek.signals.encoder import Encoder
from sceneseek.signals.weights import Weights
from tests.ingest.test_describing import sidecar
from tests.marks import only_posix, only_sqlite
from tests.pictures import jpeg
from tests.released.make_0001 import answers
from tests.released.opening import Released, assert_same
from tests.running import by_name, counts, environment, eventually, names

FIXTURES = Path(__file__).with_name("0001")
SHIPPED = {"default-be11303a1fb8": "classic", "paper-0a88b2558ee7": "paper"}


@pytest.fixture(params=["default", "paper"])
def released(request, tmp_path):
    weights = {identity: Weights.find(name).data for identity, name in SHIPPED.items()}
    return Released.unpack(FIXTURES / f"{request.param}.zip", tmp_path / "released", weights)


def assert_answers(library, expected):
    assert_same(answers(library), expected, changed={"closeness"})  # which has since been calibrated


def assert_whole(library, released, expected):
    """It answers as it did, and goes on from where it was."""
    assert_answers(library, expected)
    assert library.thumbnail(1).startswith(b"\xff\xd8")
    with library.original(by_name(library)["upload.jpg"].id) as file:
        assert library.search(file, k=1)[0].distance < 0.01

    library.relocate(library.roots()[0].path, released.folder / "photos")
    assert counts(library.index(released.folder / "photos")) == (0, 4, 0)
    library.start()
    eventually(lambda: library.job(expected["jobs"][0][0]).state == "done")
    assert names(library.search(jpeg(6, (160, 120)), tags=["late"])) == ["queued.jpg"]
    restored = library.restore(expected["images"]["deleted"][0]["id"])
    assert library.search(released.folder / "photos/removed.jpg", k=1)[0].id == restored.id
    assert not any(finding.remedy for finding in library.examine() if finding.subject != "disk")


def test_a_released_library_opens_whole(released, settings, open_library):
    expected = released.install(settings)
    assert_whole(open_library(), released, expected)


def test_a_released_backup_restores_whole(released, settings, open_library):
    assert Library.restore_backup(released.backup(), **settings) == 4
    assert_whole(open_library(), released, released.expected["sqlite"])


@only_sqlite
def test_a_released_library_keeps_its_weights_when_opened_with_default_and_hears_of_better(
    released, settings, open_library
):
    expected = released.install(settings)
    library = open_library(model="default")
    assert_answers(library, expected)
    [finding] = [finding for finding in library.examine() if finding.subject == "model"]
    assert "sceneseek reindex --model default" in finding.detail == library.health().advice

    library.relocate(library.roots()[0].path, released.folder / "photos")
    before = by_name(library)
    assert library.reindex("default").state == "done"
    assert (library.health().model, library.health().advice) == (Weights.find("default").identity, None)
    assert by_name(library) == before
    assert library.search(released.folder / "photos/a.jpg", k=1)[0].name == "a.jpg"


@pytest.mark.parametrize("released", ["default"], indirect=True)
def test_a_released_library_gains_fingerprints_and_loses_its_false_groups(released, settings, open_library):
    released.install(settings)
    with contextlib.closing(Database(settings.get("database_url"), settings["home"])) as old, old.write() as write:
        write.connection.exec_driver_sql("INSERT INTO duplicates SELECT id, 1 FROM images")
    library = open_library()
    assert [sorted(names(group)) for group in library.duplicates().groups] == [["é/b.jpg", "é/twin.jpg"]]
    library.index(files={"copy.jpg": jpeg(1, (160, 120), quality=60)})
    assert len(library.search(jpeg(1, (160, 120)), collapse=True)[0].duplicates) == 1


@pytest.mark.parametrize("released", ["default"], indirect=True)
def test_a_released_library_gains_keywords_and_encodes_only_what_may_have_been_misread(
    released, settings, open_library, monkeypatch
):
    released.install(settings)
    with contextlib.closing(Database(settings.get("database_url"), settings["home"])) as old, old.write() as write:
        write.connection.exec_driver_sql("UPDATE contents SET blank = TRUE WHERE id = 1")  # as a star field was
    library, encoded, encode = open_library(), [], Encoder.encode
    library.relocate(library.roots()[0].path, released.folder / "photos")
    (released.folder / "photos/é/b.xmp").write_bytes(sidecar("sea"))
    assert library.image(1).blank
    monkeypatch.setattr(Encoder, "encode", lambda self, some: encoded.extend(some) or encode(self, some))
    library.duplicates()
    assert (by_name(library)["é/b.jpg"].tags, library.image(1).blank, len(encoded)) == (["kept", "sea"], False, 1)
    assert library.search(released.folder / "photos/a.jpg", k=1)[0].id == 1


@pytest.mark.parametrize("released", ["default"], indirect=True)
def test_what_may_have_been_misread_while_its_folder_was_offline_is_encoded_by_the_next_scan(
    released, settings, open_library, monkeypatch
):
    released.install(settings)
    with contextlib.closing(Database(settings.get("database_url"), settings["home"])) as old, old.write() as write:
        write.connection.exec_driver_sql("UPDATE contents SET blank = TRUE WHERE id = 1")
    library, encoded, encode = open_library(), [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, some: encoded.extend(some) or encode(self, some))
    library.duplicates()
    assert library.image(1).blank

    library.relocate(library.roots()[0].path, released.folder / "photos")
    for _ in range(2):
        library.index(released.folder / "photos")
    assert not library.image(1).blank
    assert len(encoded) == 1


@pytest.mark.parametrize("released", ["default"], indirect=True)
def test_a_released_library_gains_colours_by_itself(released, settings, open_library):
    released.install(settings)
    library = open_library()
    assert (len(list(library.images(monochrome=False))), len(library.search(paint="e" * 36))) == (4, 4)


KILLED_HALF_WAY = """if True:
    import os, signal, sqlalchemy, sceneseek

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
    def kill(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO signal_sketches"):
            os.kill(os.getpid(), signal.SIGKILL)

    sceneseek.Library()
"""


@only_posix
@pytest.mark.parametrize("released", ["paper"], indirect=True)
def test_a_killed_migration_loses_nothing_and_encodes_nothing(released, settings, open_library, monkeypatch):
    expected = released.install(settings)
    assert subprocess.call([sys.executable, "-c", KILLED_HALF_WAY], env=environment(settings)) == -signal.SIGKILL
    monkeypatch.setattr(Encoder, "encode", None)
    library = open_library()
    assert_answers(library, expected)

    # Its interrupted conversion had made every code, and those are kept too.
    library.relocate(library.roots()[0].path, released.folder / "photos")
    assert (library.reindex().state, library.health().model) == ("done", "default-be11303a1fb8")
    with zipfile.ZipFile(FIXTURES / "default.zip") as other:
        assert_same(library.encode(1).y, json.loads(other.read("expected.json"))["sqlite"]["y"])


@pytest.mark.parametrize("released", ["default"], indirect=True)
def test_a_refused_restore_leaves_a_released_library_as_it_is(released, settings):
    released.install(settings)
    with pytest.raises(InvalidRequestError, match="there is a library here already"):
        Library.restore_backup(released.backup(), **settings)
    with contextlib.closing(Database(settings.get("database_url"), settings["home"])) as database:
        assert database.version() == "0001"
