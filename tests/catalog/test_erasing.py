"""What is removed is gone, also when a process is killed half-way."""

import shutil
import signal
import stat
import subprocess
import sys
import zipfile

import pytest

from sceneseek import Library
from tests.imaging.files import dng
from tests.ingest.test_uploads import stored
from tests.marks import only_posix, only_sqlite
from tests.pictures import jpeg, scene, write
from tests.running import counts, environment, names

KILLED_AT = """if True:
    import os, pkgutil, signal, sys
    from sceneseek import Library

    owner, name, call = sys.argv[1:]
    setattr(pkgutil.resolve_name(f"sceneseek.{owner}"), name, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    exec(call)
"""


def killed(settings, at, call):
    arguments = [sys.executable, "-c", KILLED_AT, *at.rsplit(".", 1), call]
    assert subprocess.call(arguments, env=environment(settings)) == -signal.SIGKILL


def problems(library):
    return [finding.subject for finding in library.examine() if finding.remedy and finding.subject != "disk"]


@pytest.fixture
def backup(tmp_path):
    with Library(tmp_path / "other") as other:
        other.index(files={"theirs.jpg": jpeg(9)})
        other.backup(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


@only_posix
@only_sqlite
def test_a_killed_purge_is_seen_by_the_doctor_and_finished_by_the_next_start(library, settings):
    library.index(files={"a.jpg": jpeg(1), "b.jpg": jpeg(2)})
    library.delete(1)
    killed(settings, "catalog.store.Store.remove", "Library().purge()")
    assert (len(stored(library)), problems(library)) == (2, ["store"])
    library.index(files={"b.jpg": jpeg(2)})
    assert (len(stored(library)), problems(library)) == (1, [])


def test_a_restore_erases_the_uploads_of_the_library_that_it_replaces(library, settings, backup):
    library.index(files={"mine.jpg": jpeg(1)})
    Library.restore_backup(backup, overwrite=True, **settings)
    assert [path.read_bytes() for path in stored(library)] == [jpeg(9)]


@only_posix
@only_sqlite
@pytest.mark.parametrize(
    ("at", "left"),
    [("catalog.copying.restore_tables", "mine.jpg"), ("catalog.database.Database.analyse", "theirs.jpg")],
)
def test_a_killed_restore_leaves_one_whole_library_and_no_scratch(open_library, settings, backup, at, left):
    open_library().index(files={"mine.jpg": jpeg(1)})
    killed(settings, at, f"Library.restore_backup({str(backup)!r}, overwrite=True)")
    [image] = (library := open_library()).images()
    with library.original(image.id) as file:
        assert (image.name, len(file.read())) == (left, image.bytes)
    assert not list(settings["home"].glob(".sceneseek-*"))


@only_posix
@only_sqlite
def test_a_backup_is_private_and_a_killed_one_leaves_no_scratch(open_library, settings, tmp_path):
    open_library().index(files={"a.jpg": jpeg(1)})
    killed(settings, "transfer.backup._add_files", f"Library().backup({str(tmp_path / 'a.zip')!r})")
    assert list(tmp_path.glob(".sceneseek-*"))
    library = open_library()
    assert not list(tmp_path.glob(".sceneseek-*"))
    library.backup(tmp_path / "a.zip")
    assert stat.S_IMODE((tmp_path / "a.zip").stat().st_mode) == 0o600


def test_a_purged_upload_s_labels_are_in_no_later_backup(library, tmp_path):
    library.index(files={"a.jpg": jpeg(1)}, tags=["secret tag"], metadata={"who": "secret name"}, collection="secrets")
    library.delete(1)
    library.purge()
    library.backup(tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert b"secret" not in archive.read("library.db")


@only_sqlite
def test_a_copy_of_a_home_or_a_backup_inside_a_root_is_not_indexed(library, photos, backup):
    library.index(files={"removed.jpg": jpeg(1)})
    library.delete(1)
    shutil.copytree(library.settings.home, photos / "old home")
    library.index(write(photos, {"a.jpg": 2}))
    assert counts(library.index(backup))[0] == 0
    assert names(library.images()) == ["a.jpg"]


def listed(library):
    lists = (each for job in library.jobs() for each in (*library.failures(job.id), *library.skipped(job.id)))
    return " ".join(f"{each.name} {each.reason}" for each in lists)


def test_a_purge_takes_names_out_of_jobs_lists_for_good(library, photos):
    files = {"secret.jpg": jpeg(1), "secret.dng": dng(scene(1), scene(1)), "secret.xmp": b"<cut", "bad.jpg": b"x"}
    for _ in range(2):
        library.index(write(photos, files), files=files)
    for image in library.images():
        library.delete(image.id)
    library.index(photos)
    assert "secret" in listed(library)
    library.purge()
    library.index(photos)
    assert "secret" not in listed(library)
    assert "bad.jpg" in listed(library)


@only_sqlite
def test_a_purge_leaves_nothing_in_the_files_of_a_library_that_stays_open(library):
    for _ in range(2):
        library.index(files={"secret name.jpg": jpeg(1), "other.jpg": jpeg(2)})
    library.update(1, caption="secret caption", tags=["secret tag"])
    library.search(jpeg(1))
    library.delete(1)
    library.purge()
    files = [path for path in library.settings.home.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"secret" in path.read_bytes()] == []
