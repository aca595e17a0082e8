"""Jobs survive what happens to processes, disks and models."""

import random
import shutil
import time

import pytest
from sqlalchemy import event

from sceneseek.catalog import store
from sceneseek.errors import DiskFullError, WeightsError
from sceneseek.jobs import extraction
from tests.imaging.files import read_or_crash
from tests.marks import only_sqlite
from tests.pictures import jpeg, write
from tests.running import by_name, counts, eventually, names, server_process


def many(count, start=0):
    """Cheap to make, and all different."""
    bases = [jpeg(seed, (96, 72)) for seed in range(8)]
    return {f"{n:04}.jpg": bases[n % 8] + str(n).encode() for n in range(start, start + count)}


def test_after_kill_9_a_restart_finishes_with_every_image_once(settings, photos):
    write(photos, many(400))
    with server_process(settings, photos) as (server, client):
        eventually(lambda: client.ok("GET", "/jobs/1")["indexed"])
        uploaded = client.ok("POST", "/index", files=[("files", pair) for pair in many(100, 400).items()])
        time.sleep(random.Random(0).uniform(0, 0.1))
        server.kill()
    with server_process(settings) as (_, client):
        jobs = [client.finished(job) for job in ({"id": 1}, uploaded)]
        assert [(job["state"], job["total"], job["indexed"]) for job in jobs] == [
            ("done", 400, 400),
            ("done", 100, 100),
        ]
        assert sorted(names(client.ok("GET", "/images?limit=1000")["items"])) == sorted(many(500))
        assert len(client.search(jpeg(0), k=1000)) == 500


def test_small_uploads_overtake_a_bulk_job_and_cancelling_keeps_what_is_done(library, photos, monkeypatch):
    hash_files = extraction._hash
    monkeypatch.setattr(extraction, "_hash", lambda *given: time.sleep(0.2) or hash_files(*given))
    library.start()
    bulk = library.submit(write(photos, many(3000)))
    eventually(lambda: library.job(bulk.id).indexed)
    small = library.submit(files={"urgent.jpg": jpeg(99)})
    eventually(lambda: library.job(small.id).state == "done")
    running = library.job(bulk.id)
    assert (running.state, running.total) == ("running", 3000)
    assert running.rate > 0
    assert running.seconds_left > 0
    cancelled = library.cancel(bulk.id)
    library.index(files={"after.jpg": jpeg(98)})
    assert (cancelled.state, len(library)) == ("cancelled", cancelled.indexed + 2)


@only_sqlite
def test_the_watcher_does_not_bring_back_a_cancelled_scan(open_library, photos, tmp_path):
    library = open_library(watch_seconds=0.01)
    library.cancel(library.submit(write(photos, {"a.jpg": 1})).id)
    library.index(write(tmp_path / "watched", {"b.jpg": 2}))
    library.start()
    write(tmp_path / "watched", {"c.jpg": 3})
    eventually(lambda: "c.jpg" in by_name(library))
    assert set(by_name(library)) == {"b.jpg", "c.jpg"}


def test_closing_hands_a_job_to_another_process(open_library, photos):
    first = open_library()
    first.start()
    job = first.submit(write(photos, many(300)))
    eventually(lambda: first.job(job.id).indexed)
    first.close()
    second = open_library()
    second.start()
    eventually(lambda: second.job(job.id).finished)
    assert (counts(second.job(job.id)), len(second)) == ((300, 0, 0), 300)


@only_sqlite
def test_a_file_that_crashes_its_decoder_fails_alone(library, photos, monkeypatch):
    monkeypatch.setattr(extraction, "read_file", read_or_crash)
    job = library.index(write(photos, {"a.jpg": 1, "poison.jpg": 2, "z.jpg": 3}))
    assert (job.state, counts(job)) == ("done", (2, 0, 1))
    assert "two attempts" in library.failures(job.id)[0].reason


def test_a_full_disk_fails_the_job_and_a_retry_loses_no_upload(library, monkeypatch):
    library.index(files={"a.jpg": jpeg(1)})
    job = library.submit(files={"b.jpg": jpeg(2)})
    with monkeypatch.context() as patch:
        patch.setattr(store, "RESERVE", 2**62)
        library.start()
        assert "is full" in eventually(lambda: library.job(job.id).error)
        with pytest.raises(DiskFullError):
            library.submit(files={"c.jpg": jpeg(3)})
        assert names(library.search(jpeg(2))) == ["a.jpg"]
    library.retry(job.id)
    eventually(lambda: library.job(job.id).state == "done")
    assert names(library.search(jpeg(2))) == ["b.jpg", "a.jpg"]


@only_sqlite
def test_a_full_database_fails_the_job_and_stays_whole(library, photos):
    engine = library._database.engine
    with engine.connect() as connection:
        pages = connection.exec_driver_sql("PRAGMA page_count").scalar() + 30

    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count={pages}")

    event.listen(engine, "checkout", limit)
    job = library.index(write(photos, many(64)))
    assert (job.state, job.error) == ("failed", "the database's disk is full")
    assert len(library.search(jpeg(0), k=100)) == job.indexed
    pages = 2**30
    assert (library.index(photos).state, len(library)) == ("done", 64)


def test_other_weights_need_a_reindex_which_keeps_ids_and_waits_for_offline_roots(open_library, photos, tmp_path):
    library, serving = open_library(), open_library()
    library.index(
        write(photos, {"a.jpg": 1, "b.jpg": 2}),
        write(tmp_path / "drive", {"c.jpg": 3}),
        files={"d.jpg": jpeg(4)},
        tags=["kept"],
    )
    before, old_model = by_name(library), serving.health().model
    library.delete(before["b.jpg"].id)
    with pytest.raises(WeightsError, match="sceneseek reindex --model paper"):
        open_library(model="paper")

    shutil.move(tmp_path / "drive", tmp_path / "away")
    first = library.reindex("paper")
    assert (first.state, first.indexed, "offline" in first.error) == ("failed", 3, True)
    assert (serving.health().model, serving.search(jpeg(3))[0].name) == (old_model, "c.jpg")

    shutil.move(tmp_path / "away", tmp_path / "drive")
    second = library.reindex("paper")
    assert (second.state, second.indexed) == ("done", 1)
    library.restore(before["b.jpg"].id)
    assert by_name(serving) == before
    assert len(serving.encode(jpeg(1)).y) == 60
    assert [serving.search(jpeg(seed))[0].name for seed in (1, 2, 3, 4)] == ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]
    assert open_library().health().model.startswith("paper")
