"""Against a real scheduler and worker processes, on loopback."""

import subprocess

from tests.jobs.test_jobs import many
from tests.marks import only_sqlite
from tests.pictures import jpeg, write
from tests.running import command, counts, dask_cluster, environment, eventually, free_port

pytestmark = only_sqlite


def test_workers_index_and_killing_one_loses_nothing(open_library, photos, monkeypatch):
    write(photos, many(400) | {"target.jpg": 99, "bad.jpg": b"x"})
    with dask_cluster(2, stderr=subprocess.DEVNULL) as (address, workers):
        library = open_library(dask_scheduler=address)
        with monkeypatch.context() as patch:
            patch.delattr("sceneseek.jobs.pipeline.extract")  # so that nothing can be done locally
            job = library.index(photos, progress=lambda job: job.indexed and workers[0].kill())
        assert (job.state, counts(job), workers[0].poll() is not None) == ("done", (401, 0, 1), True)
        assert library.search(jpeg(99))[0].pcd < 0.01
        library.close()


def test_a_job_fails_when_its_scheduler_dies_and_can_be_retried(open_library, photos):
    with dask_cluster(1, stderr=subprocess.DEVNULL) as (address, processes):
        library = open_library(dask_scheduler=address)
        job = library.index(write(photos, many(600)), progress=lambda job: job.indexed and processes[-1].kill())
        assert (job.state, "retry" in job.error or "Dask scheduler" in job.error) == ("failed", True)
        library.close()
    (local := open_library()).start()
    local.retry(job.id)
    eventually(lambda: local.job(job.id).state == "done")
    assert len(local) == 600


def test_a_worker_with_other_weights_is_named(settings, photos):
    with dask_cluster(1, stderr=subprocess.DEVNULL, env=environment({"model": "paper"})) as (address, _):
        failed = command(settings | {"dask_scheduler": address}, "index", write(photos, {"a.jpg": 1}), status=1)
    assert "is set to the weights paper" in failed.stderr.splitlines()[-1]


def test_an_unreachable_scheduler_gives_one_line(settings, photos):
    failed = command(
        settings | {"dask_scheduler": f"tcp://127.0.0.1:{free_port()}"}, "index", write(photos, {"a.jpg": 1}), status=1
    )
    assert failed.stderr.count("the Dask scheduler") == 1
