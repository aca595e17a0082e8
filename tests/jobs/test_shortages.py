"""Nothing that was accepted is lost for want of disk or memory."""

import errno
import shutil
import tempfile

import pytest

from sceneseek.jobs import extraction
from tests.imaging.files import run_out_of_memory
from tests.ingest.test_uploads import tarred, zipped
from tests.marks import only_sqlite
from tests.pictures import jpeg, write
from tests.running import counts, eventually, names

pytestmark = only_sqlite


def full_disk(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def retried(library, job):
    library.start()
    library.retry(job.id)
    return eventually(lambda: (now := library.job(job.id)).finished and now)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_that_fills_the_disk_fails_its_job_and_can_be_retried(library, monkeypatch, pack):
    job = library.submit(files={"trip": pack({"a.jpg": jpeg(1), "b.jpg": jpeg(2)})})
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", full_disk)
        library.start()
        assert "is full" in eventually(lambda: library.job(job.id).error)
    assert counts(retried(library, job)) == (2, 0, 0)


def test_a_disk_that_fills_while_an_upload_arrives_gives_507(serve, monkeypatch):
    client = serve()
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", full_disk)
    response = client.post("/index", files={"files": ("a.jpg", jpeg(1) + bytes(2**21))})
    assert (response.status_code, "is full" in response.json()["detail"]) == (507, True)


def test_a_shortage_of_memory_condemns_no_file_and_discards_no_upload(library, photos, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(extraction, "read_file", run_out_of_memory)
        scan, upload = library.index(write(photos, {"a.jpg": 1})), library.index(files={"b.jpg": jpeg(2)})
    assert "not enough memory" in library.failures(scan.id)[0].reason
    assert (upload.state, "not enough memory" in upload.error) == ("failed", True)
    library.index(photos)
    assert retried(library, upload).state == "done"
    assert names(library.images()) == ["a.jpg", "b.jpg"]
