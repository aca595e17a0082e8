import json
import shutil

import numpy as np
import pytest
import scipy.sparse

from sceneseek import Library
from sceneseek.errors import InvalidRequestError
from tests.marks import only_sqlite
from tests.pictures import jpeg, write
from tests.running import by_name, command, counts, names


@pytest.fixture
def original(tmp_path, photos):
    """A SQLite library with a folder, an upload, labels and an exclusion."""
    with Library(tmp_path / "original") as library:
        library.index(
            write(photos, {f"{n}.jpg": n for n in range(4)}),
            files={"up.jpg": jpeg(9)},
            tags=["t"],
            metadata={"by": "é"},
        )
        library.delete(by_name(library)["0.jpg"].id)
        yield library


@pytest.fixture
def backup(original, tmp_path):
    assert original.backup(tmp_path / "backup.zip") == []
    return tmp_path / "backup.zip"


def test_a_backup_restores_whole_to_either_database_after_the_home_is_deleted(
    original, backup, settings, open_library, photos
):
    before = original.search(jpeg(2), metadata={"by": "é"}), original.health()
    original.close()
    shutil.rmtree(original.settings.home)
    assert "4 images restored" in command(settings, "restore", backup).stdout
    library = open_library()
    assert (library.search(jpeg(2), metadata={"by": "é"}), library.health()) == before
    with library.original(by_name(library)["up.jpg"].id) as file:
        assert file.read() == jpeg(9)
    assert counts(library.index(write(photos, {"new.jpg": 7}))) == (1, 4, 0)
    assert not any(finding.remedy for finding in library.examine() if finding.subject != "disk")


def test_restore_overwrites_only_when_asked_and_a_running_library_follows(backup, settings, library):
    library.index(files={f"other{n}.jpg": jpeg(20 + n) for n in range(6)})
    with pytest.raises(InvalidRequestError, match="--overwrite"):
        Library.restore_backup(backup, **settings)
    assert len(library) == 6
    Library.restore_backup(backup, overwrite=True, **settings)
    assert names(library.search(jpeg(9), k=1)) == ["up.jpg"]
    assert len(library) == 4


@only_sqlite
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-50], lambda data: data[:5000] + b"oops" + data[5004:], lambda _: b""],
    ids=["cut", "corrupt", "empty"],
)
def test_a_damaged_backup_changes_nothing(backup, settings, damage):
    backup.write_bytes(damage(backup.read_bytes()))
    with pytest.raises(InvalidRequestError, match="nothing was changed"):
        Library.restore_backup(backup, overwrite=True, **settings)
    assert not settings["home"].exists()


def test_an_export_is_read_by_numpy_and_scipy(library, tmp_path):
    library.index(files={"a.jpg": jpeg(1), "twin.jpg": jpeg(1), "b.jpg": jpeg(2)}, metadata={"n": 1})
    out = tmp_path / "out"
    assert library.export(out) == 3
    records = [json.loads(line) for line in (out / "images.jsonl").read_text().splitlines()]
    assert [(record["id"], record["metadata"]) for record in records] == [
        (id, {"n": 1}) for id in np.load(out / "ids.npy")
    ]
    code, beta = library.encode(records[2]["id"]), scipy.sparse.load_npz(out / "beta.npz")
    assert np.load(out / "y.npy")[2].tolist() == code.y
    assert beta.shape == (3, 86016)
    assert beta[2].indices.tolist() == code.beta.indices
    assert beta[2].data.tolist() == pytest.approx(code.beta.values)


def test_the_doctor_finds_lost_files_and_a_viewed_thumbnail_mends_itself(original, photos):
    for shelf in ("originals", "thumbnails"):
        shutil.rmtree(original.settings.home / "store" / shelf)
    assert original.thumbnail(by_name(original)["1.jpg"].id)
    photos.rename(photos.with_name("away"))
    report = command({"home": original.settings.home}, "doctor", status=1).stdout
    assert all(
        part in report for part in ("1 are lost, such as ['up.jpg']", "4 are lost", "is offline", "roots relocate")
    )
