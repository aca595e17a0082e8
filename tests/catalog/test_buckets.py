"""Against moto's S3 server, on loopback."""

import io
import subprocess

import pytest
import s3fs

from sceneseek.errors import SceneseekError
from sceneseek.imaging import locations
from tests.imaging.files import refuse
from tests.marks import only_sqlite
from tests.pictures import jpeg, write
from tests.running import by_name, command, counts, free_port, process

pytestmark = only_sqlite


@pytest.fixture
def endpoint(monkeypatch):
    port = free_port()
    for name, value in {
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "hunter2",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3fs.S3FileSystem.clear_instance_cache()
    return port


@pytest.fixture
def bucket(endpoint):
    with process(["-m", "moto.server", "-H", "127.0.0.1", "-p", endpoint], endpoint, stderr=subprocess.DEVNULL):
        files = locations.file_system("s3://")
        files.mkdir("bucket")
        yield files


def test_uploads_and_thumbnails_can_live_in_a_bucket(bucket, open_library, tmp_path):
    library = open_library(store_url="s3://bucket/store")
    library.index(files={"a.jpg": jpeg(1), "b.jpg": jpeg(2)})
    best = library.search(jpeg(2), mirror=True)[0]
    with library.original(best.id) as file:
        assert file.read() == jpeg(2)
    assert library.thumbnail(best.id).startswith(b"\xff\xd8")
    assert not any(finding.remedy for finding in library.examine() if finding.subject != "disk")
    assert library.backup(tmp_path / "backup.zip") == []
    library.delete(best.id)
    library.purge()
    assert len(bucket.find("bucket/store")) == 3
    assert not (library.settings.home / "store").exists()


@pytest.mark.parametrize("small", [50, 2**20])
def test_an_interrupted_write_leaves_no_object_and_uploading_again_mends_a_short_one(
    bucket, open_library, monkeypatch, small
):
    class Interrupted(io.BytesIO):
        def read(self, size):
            return super().read(size) if self.tell() < 100 else refuse()

    monkeypatch.setattr("sceneseek.catalog.store.SMALL", small)
    library = open_library(store_url="s3://bucket/store")
    with pytest.raises(SceneseekError):
        library._catalog.store.put("originals", "0" * 64, Interrupted(jpeg(1)))
    assert not bucket.find("bucket/store/originals")
    library.index(files={"a.jpg": jpeg(1)})
    bucket.pipe(bucket.find("bucket/store/originals")[0], jpeg(1)[:100])
    library.index(files={"a.jpg": jpeg(1)})
    with library.original(1) as file:
        assert file.read() == jpeg(1)


def test_a_prefix_is_indexed_incrementally(bucket, library):
    bucket.pipe(
        {
            "bucket/photos/a.jpg": jpeg(1),
            "bucket/photos/x y/[b].jpg": jpeg(2),
            "bucket/photos/._a.jpg": b"x",
            "bucket/photos2/c.jpg": jpeg(3),
        }
    )
    assert counts(library.index("s3://bucket/photos/")) == (2, 0, 0)
    image = by_name(library)["x y/[b].jpg"]
    assert (image.path, library.preview(image.id)[:2]) == ("s3://bucket/photos/x y/[b].jpg", b"\xff\xd8")
    bucket.rm_file("bucket/photos/a.jpg")
    job = library.index("s3://bucket/photos")
    assert (counts(job), job.missing) == ((0, 1, 0), 1)


def test_a_key_with_two_slashes_is_reported(bucket, library):
    bucket.pipe({"bucket/photos/a.jpg": jpeg(1), "bucket/photos/x//b.jpg": jpeg(2)})
    [failure] = library.failures(library.index("s3://bucket/photos").id)
    assert (failure.name, "//" in failure.reason) == ("x//", True)


def test_a_missing_bucket_is_named(bucket, open_library):
    with pytest.raises(SceneseekError, match="s3://absent"):
        open_library(store_url="s3://absent/store")


def test_an_unreachable_endpoint_gives_one_line(endpoint, settings, photos):
    in_a_bucket = settings | {"store_url": "s3://bucket/store"}
    [line] = command(in_a_bucket, "index", write(photos, {"a.jpg": 1}), status=1).stderr.splitlines()
    assert "s3://bucket/store" in line
    assert "hunter2" not in line
