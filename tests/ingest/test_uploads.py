import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from sceneseek.ingest import archives
from tests.imaging.files import dng
from tests.pictures import jpeg, scene
from tests.running import by_name, counts, names

MEMBERS = {
    "trip/a.jpg": jpeg(1),
    "../../escape.jpg": jpeg(2),
    "/etc/b.jpg": jpeg(3),
    "bad.jpg": b"x",
    "a.xmp": b"x",
    "__MACOSX/trip/._a.jpg": b"x",
}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def stored(library):
    return [path for path in (library.settings.home / "store/originals").rglob("*") if path.is_file()]


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("named", [True, False])
def test_an_archive_s_names_are_only_labels(library, tmp_path, pack, named):
    (tmp_path / "archive").write_bytes(pack(MEMBERS))
    job = library.index(tmp_path / "archive") if named else library.index(files={"archive": pack(MEMBERS)})
    assert counts(job) == (3, 1, 1)
    assert set(by_name(library)) == {"trip/a.jpg", "escape.jpg", "etc/b.jpg"}
    assert not list(tmp_path.rglob("*.jpg"))
    assert len(stored(library)) == 3


@pytest.mark.parametrize(
    ("data", "indexed"),
    [(zipped(MEMBERS)[:9000], 0), (tarred(MEMBERS, "w")[: len(jpeg(1)) + 5000], 1)],
    ids=["zip", "tar"],
)
def test_a_truncated_archive_gives_what_it_can_and_says_so(library, data, indexed):
    job = library.index(files={"cut.zip": data, "fine.jpg": jpeg(9)})
    assert (job.state, job.indexed) == ("done", indexed + 1)
    assert any("truncated" in failure.reason for failure in library.failures(job.id))


def test_an_archive_that_expands_too_far_is_refused_unread(library, monkeypatch):
    monkeypatch.setattr(archives, "SMALL_ARCHIVE", 2**20)
    job = library.index(files={"bomb.zip": zipped({"a.jpg": jpeg(1), "b.jpg": bytes(2**24)})})
    assert "200 times" in library.failures(job.id)[0].reason
    assert not stored(library)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_tar_of_several_compressed_streams_is_read_to_its_end(library, compress):
    tar = tarred(MEMBERS, "w")
    assert library.index(files={"a": compress(tar[:9000]) + compress(tar[9000:])}).indexed == 3


def test_a_huge_header_is_refused_unread(library):
    job = library.index(files={"a.tgz": tarred({"a.jpg": jpeg(1), "x" * 2**21: b""})})
    assert (job.indexed, "header" in library.failures(job.id)[0].reason) == (1, True)


def test_a_bzip2_member_is_read_no_further_than_its_declared_size(library):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.jpg", jpeg(1))
        archive.writestr("b.jpg", jpeg(2) + bytes(2**23))
        archive.filelist[1].file_size = 9000
    assert counts(library.index(files={"a.zip": buffer.getvalue()})) == (1, 0, 1)


def test_zips_as_windows_and_takeout_write_them(library, shared):
    assert library.index(*sorted((shared / "cases/archives").iterdir())).failed == 0
    assert {"Горы/Озеро.jpg", "trip/chicago_06.jpg", "trip/toronto_04.jpg"} < set(by_name(library))
    assert [str(image.taken) for image in library.images(folder="Takeout")] == [
        "2016-07-01 12:00:00",
        "2016-09-10 12:00:00",
    ]


def test_sending_a_file_again_adds_nothing_but_another_name_does(library):
    library.index(files={"a.jpg": jpeg(1)})
    assert counts(
        library.index(files=[("a.jpg", jpeg(1)), ("b.jpg", jpeg(1)), ("a.jpg", jpeg(2))], tags=["again"])
    ) == (2, 1, 0)
    assert len(list(library.images(tags=["again"]))) == 3


def test_an_upload_can_be_restored_until_it_is_purged(library):
    library.index(files={"a.jpg": jpeg(1), "twin.jpg": jpeg(1), "b.jpg": jpeg(2)})
    images = by_name(library)
    library.delete(images["b.jpg"].id)
    with library.original(library.restore(images["b.jpg"].id).id) as file:
        assert file.read() == jpeg(2)
    library.delete(images["a.jpg"].id)
    library.delete(images["b.jpg"].id)
    assert library.purge() == 2
    assert [path.read_bytes() for path in stored(library)] == [jpeg(1)]
    library.index(files={"new.jpg": jpeg(3)})
    assert by_name(library)["new.jpg"].id > max(image.id for image in images.values())


def test_uploaded_pairs_and_sidecars(library):
    files = {
        "1.dng": dng(scene(1)),
        "1.jpg": jpeg(1),
        "3.xmp": b"<x/>",
        "2.dng": dng(scene(2)),
        "2.jpg": b"",
        "notes.txt": b"hello",
    }
    job = library.index(files=files)
    assert (counts(job), sorted(names(library.images()))) == ((2, 2, 2), ["1.jpg", "2.dng"])
