"""An archive gives each of its files whole, or a failure that says why not."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pytest

from sceneseek import TooLargeError
from sceneseek.ingest.receiving import Unpacking
from sceneseek.schemas.limits import MAX_FOLDERS, MAX_NAME
from tests.marks import only_sqlite
from tests.pictures import jpeg
from tests.running import by_name, counts

PHOTOS = {f"trip/{n}.jpg": jpeg(n, (128, 96)) for n in range(10)}
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress]


def tar_of(files, format=tarfile.GNU_FORMAT):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w", format=format) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(data), 0.5  # for which the pax format adds a header
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, method)
    return buffer.getvalue()


def flipped(data, position, bit=0):
    damaged = bytearray(data)
    damaged[position] ^= 1 << bit
    return bytes(damaged)


def unpack(data):
    """The files that an archive gives, and the reasons of its failures."""
    unpacking, files = Unpacking("a", len(data), []), {}
    for upload in unpacking.images(io.BytesIO(data)):
        with upload.file as file:
            file.seek(0)
            files[upload.name] = file.read()
    return files, [failure.reason for failure in unpacking.failed]


def assert_whole_or_reported(data):
    files, reasons = unpack(data)
    assert set(files.values()) <= set(PHOTOS.values())
    assert reasons or files == PHOTOS


TAR = tar_of(PHOTOS)


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("name", ["trip/0.jpg", "trip/2.jpg", "trip/9.jpg"])
@pytest.mark.parametrize("damage", ["a flipped bit", "a sector of zeros"])
def test_a_damaged_header_costs_its_own_file_alone(format, name, damage):
    data = tar_of(PHOTOS, format)
    at = data.index(name.encode())
    data = flipped(data, at) if damage == "a flipped bit" else data[:at] + bytes(512) + data[at + 512 :]
    files, [reason] = unpack(data)
    assert files == {other: photo for other, photo in PHOTOS.items() if other != name}
    assert "header is damaged" in reason


@pytest.mark.parametrize("into_header", [0, 200])
@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
def test_a_tar_that_is_cut_at_a_header_gives_what_came_before_and_says_so(compress, into_header):
    files, [reason] = unpack(compress(TAR[: TAR.index(b"trip/4.jpg") + into_header]))
    assert list(files) == list(PHOTOS)[:4]
    assert "truncated" in reason


def test_a_download_that_stopped_gives_what_it_has():
    data = gzip.compress(TAR)
    files, reasons = unpack(data[: len(data) // 2])
    assert len(files) >= 3
    assert files.items() < PHOTOS.items()
    assert "truncated" in reasons[-1]


@pytest.mark.parametrize(
    "data",
    [
        tar_of(dict(list(PHOTOS.items())[:3])) + tar_of(dict(list(PHOTOS.items())[3:])),
        TAR + bytes(2**20),
        gzip.compress(TAR) + bytes(4000),
        gzip.compress(TAR) + b"a signature",
        zip_of({"trip/": b""} | PHOTOS) + b"a signature",
    ],
    ids=["joined tars", "from a tape", "padded", "signed", "signed zip"],
)
def test_sound_archives_with_more_after_their_end_are_read_whole(data):
    assert unpack(data) == (PHOTOS, [])


def test_an_empty_archive_is_no_failure_and_another_kind_of_file_is_one():
    assert unpack(tar_of({})) == unpack(zip_of({})) == ({}, [])
    for data in (b"", b"text" * 999, gzip.compress(jpeg(1))):
        files, [reason] = unpack(data)
        assert not files
        assert reason.startswith("not a zip or tar")


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_no_flipped_bit_or_cut_in_a_compressed_tar_passes_unseen(compress):
    data, chance = compress(TAR), random.Random(0)
    for _ in range(25):
        assert_whole_or_reported(flipped(data, chance.randrange(len(data)), chance.randrange(8)))
        assert_whole_or_reported(data[: chance.randrange(len(data))])


def test_damage_that_looks_like_a_cut_gives_no_corrupt_file():
    data = gzip.compress(TAR)
    for kept in range(len(data) // 2, len(data), 997):
        assert_whole_or_reported(data[:kept] + bytes(len(data) - kept))
    for position in range(len(data) - 200, len(data)):
        assert_whole_or_reported(flipped(data, position, position % 8))


def test_zeros_in_the_place_of_whole_files_are_reported():
    start, end = TAR.index(b"trip/2.jpg"), TAR.index(b"trip/8.jpg")
    files, [reason] = unpack(TAR[:start] + bytes(end - start) + TAR[end:])
    assert list(files) == ["trip/0.jpg", "trip/1.jpg", "trip/8.jpg", "trip/9.jpg"]
    assert f"{end - start:,} bytes are zeros" in reason


def test_a_download_that_was_never_filled_in_is_reported():
    files, [reason] = unpack(TAR[: TAR.index(b"trip/2.jpg")] + bytes(2**21))
    assert list(files) == ["trip/0.jpg", "trip/1.jpg"]
    assert "files may be missing" in reason


@only_sqlite
def test_links_are_listed_as_skipped(library):
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        for name, kind in {"hard.jpg": tarfile.LNKTYPE, "soft.jpg": tarfile.SYMTYPE}.items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, "trip/0.jpg"
            archive.addfile(entry)
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        entry = zipfile.ZipInfo("zipped.jpg")
        entry.external_attr = 0o120777 << 16
        archive.writestr(entry, "trip/0.jpg")
    job = library.index(files={"a.tar": tar.getvalue(), "b.zip": zipped.getvalue()})
    assert counts(job) == (0, 3, 0)
    assert {skip.name for skip in library.skipped(job.id) if "link" in skip.reason} == {
        "hard.jpg",
        "soft.jpg",
        "zipped.jpg",
    }


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_no_flipped_bit_in_a_zip_s_data_passes_unseen(method):
    data, chance = zip_of(PHOTOS, method), random.Random(0)
    for _ in range(25):
        assert_whole_or_reported(flipped(data, chance.randrange(len(data)), chance.randrange(8)))


def test_no_flipped_bit_in_a_zip_s_directory_passes_unseen():
    data = zip_of(PHOTOS, zipfile.ZIP_STORED)
    first_entry, end_record = data.index(b"PK\1\2"), data.rindex(b"PK\5\6")
    for position in (*range(first_entry, first_entry + 56), *range(end_record, len(data))):
        for bit in range(8):
            assert_whole_or_reported(flipped(data, position, bit))


def test_joined_zips_are_reported():
    files, [reason] = unpack(zip_of({"first.jpg": jpeg(11)}) + zip_of(PHOTOS))
    assert files == PHOTOS
    assert "does not list" in reason


@only_sqlite
def test_a_job_reports_damage_and_stores_nothing_corrupt(library):
    corrupt = flipped(gzip.compress(tar_of({"corrupt.jpg": jpeg(11)}), 0), 9000)
    job = library.index(files={"a.tar": flipped(TAR, TAR.index(b"trip/2.jpg")), "b.tgz": corrupt})
    assert counts(job) == (9, 0, 2)
    assert "corrupt.jpg" not in by_name(library)
    assert "none was taken" in library.failures(job.id)[1].reason


LONGEST, DEEPEST = "é" * (MAX_NAME - 4) + ".jpg", "a/" * MAX_FOLDERS + "a.jpg"


@only_sqlite
@pytest.mark.parametrize("pack", [zip_of, tar_of])
def test_a_member_whose_name_is_past_the_limits_fails_alone(library, pack):
    names = [LONGEST, DEEPEST, "x" + LONGEST, "a/" + DEEPEST, "a/" * 30_000 + "deep.jpg"]
    job = library.index(files={"archive": pack(dict.fromkeys(names, jpeg(1)))})
    assert set(by_name(library)) == {LONGEST, DEEPEST}
    failures = library.failures(job.id)
    assert ["1,024 characters and 64 folders" in failure.reason for failure in failures] == [True] * 3
    assert max(len(failure.name + failure.reason) for failure in failures) < 300
    with zipfile.ZipFile(io.BytesIO(b"".join(library.export_zip(library.images())))) as exported:
        assert len(exported.namelist()) == 2


@only_sqlite
def test_an_upload_whose_name_is_past_the_limits_is_refused_with_its_request(library, serve):
    with pytest.raises(TooLargeError, match="1,024 characters"):
        library.index(files={"fine.jpg": jpeg(1), "x" + LONGEST: jpeg(2)})
    response = serve(library).post("/index", files={"files": ("a/" + DEEPEST, jpeg(1))})
    assert response.status_code == 413
    assert "64 folders" in response.json()["detail"]
    assert len(library) == 0
