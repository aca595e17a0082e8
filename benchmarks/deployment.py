"""Postgres and Dask. TEST_POSTGRES_URL names a server on which a database may be made."""

import os
import subprocess
from concurrent.futures import Future
from dataclasses import replace

import psycopg

from benchmarks.measure import median_ms, report, seconds
from benchmarks.searching import IDS, start
from sceneseek import Library
from sceneseek.jobs.extraction import extract
from sceneseek.runtime.devices import cores
from tests.running import dask_cluster, server_process


def _database():
    server = os.environ["TEST_POSTGRES_URL"]
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute("DROP DATABASE IF EXISTS sceneseek_benchmark WITH (FORCE)")
        connection.execute("CREATE DATABASE sceneseek_benchmark")
    return f"{server.rpartition('/')[0]}/sceneseek_benchmark"


class Instant:
    """Workers that take no time, which leaves only the writer."""

    def __init__(self, decoders):
        self._decoders, self.template = decoders, None

    def submit(self, files, model):
        self.template = self.template or extract(files[:1], model.encoder, self._decoders, lambda _: ())[0]
        hashes, future = [os.urandom(32).hex() for _ in files], Future()
        future.set_result(
            [replace(self.template, sha256=sha, content=replace(self.template.content, sha256=sha)) for sha in hashes]
        )
        return future

    def capacity(self, model):
        return 32, 2


def deployment(data):
    folder = data.subset(10_000)
    for name, url in (("SQLite", None), ("Postgres", _database())):
        with Library(data.fresh_home(), database_url=url) as library:
            library._jobs.runner._extractor = Instant(library._decoders)
            report(f"The writer alone, {name}", 10_000 / seconds(library.index, folder), "/s")

    def rate(**settings):
        with Library(data.fresh_home(), **settings) as library:
            library.index(*data.paths[:128])
            return 4000 / seconds(library.index, data.subset(4000))

    with dask_cluster(cores(), stderr=subprocess.DEVNULL) as (address, _):
        on_dask = rate(dask_scheduler=address)
    report("Indexing 4,000 small photos on Dask, a worker a core", on_dask, "/s", rate(), "local")

    backup, store = data.work / "real.zip", data.work / "replica-store"
    backup.unlink(missing_ok=True)
    with Library(data.real_home()) as library:
        library.backup(backup)
    settings = {"home": data.fresh_home(), "database_url": _database(), "store_url": str(store)}
    count = Library.restore_backup(backup, overwrite=True, **settings)
    report(f"A new replica's start, {count:,} images", start(settings, data.paths[0].read_bytes())[0], "s")
    times = []
    for each in (settings, {"home": data.real_home()}):
        with server_process(each | {"watch_seconds": 0}) as (_, client):
            times.append(median_ms(lambda id: client.search(image_id=id), IDS))
    report(f"Search by id on Postgres, {count:,} images", times[0], "ms", times[1], "SQLite")
