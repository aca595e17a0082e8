import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from sceneseek import Library
from sceneseek.catalog import labels, tables
from sceneseek.errors import InvalidRequestError, SceneseekError, UnavailableError
from tests.conftest import POSTGRES
from tests.jobs.test_jobs import many
from tests.marks import only_postgres, only_sqlite
from tests.pictures import jpeg, write
from tests.running import command, eventually, free_port, names, server_process


def test_the_migrations_match_the_tables(library):
    with library._database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.schema) == []


def test_processes_that_start_together_migrate_once(settings, open_library, photos):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: command(settings, "index", photos), range(3)))
    with open_library()._database.read() as connection:
        assert [
            connection.scalar(text(f"SELECT count(*) FROM {table}"))
            for table in ("library", "models", "alembic_version")
        ] == [1, 1, 1]


def test_a_library_from_a_newer_version_is_refused_untouched(library, settings):
    with library._database.write() as write:
        write.connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InvalidRequestError, match="newer version"):
        Library(**settings)
    with library._database.read() as connection:
        assert connection.scalar(text("SELECT revision FROM library")) == write.revision


def test_a_write_that_starts_later_cannot_commit_earlier(open_library):
    slow, quick, reader = open_library(), open_library(), open_library()
    slow.index(files={f"{n}.jpg": jpeg(n) for n in (1, 2, 3)})
    overtaker = threading.Thread(target=quick.delete, args=[2])
    with slow._database.write() as write:
        labels.set_columns(write, [1], state="deleted")
        overtaker.start()
        overtaker.join(0.3)
        assert len(reader.search(jpeg(1))) == 3
    overtaker.join()
    assert (names(reader.search(jpeg(1))), len(reader)) == (["3.jpg"], 1)


@only_postgres
def test_a_dead_replica_s_job_is_finished_by_another(settings, open_library, photos, tmp_path):
    shared = {"store_url": str(tmp_path / "store")}
    with server_process(settings | shared, write(photos, many(300))) as (server, client):
        eventually(lambda: client.ok("GET", "/jobs/1")["indexed"])
        server.kill()
    other = open_library(home=tmp_path / "other", **shared)
    other.start()
    eventually(lambda: other.job(1).finished)
    assert (other.job(1).indexed, len(other)) == (300, 300)


@only_postgres
def test_a_replica_that_cannot_see_the_store_refuses_to_start(library, open_library, tmp_path):
    with pytest.raises(UnavailableError, match="SCENESEEK_STORE_URL"):
        open_library(home=tmp_path / "elsewhere")


@contextlib.contextmanager
def outage(url):
    """What a restart looks like to one database's clients, without disturbing the other tests'."""
    import psycopg

    name = url.rpartition("/")[2]
    with psycopg.connect(POSTGRES, autocommit=True) as server:
        server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        server.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
        yield
        server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


@only_postgres
def test_a_server_answers_503_while_the_database_is_away_and_then_carries_on(settings, serve):
    client = serve()
    job = client.ok("POST", "/index", files=[("files", pair) for pair in many(200).items()])
    eventually(lambda: client.ok("GET", f"/jobs/{job['id']}")["indexed"])
    with outage(settings["database_url"]):
        refused = client.post("/search", data={"image_id": 1})
        assert (refused.status_code, "retry-after" in refused.headers) == (503, True)
        assert (client.get("/ready").status_code, client.get("/health").status_code) == (503, 200)
    assert (client.finished(job)["indexed"], len(client.search(image_id=1, k=999))) == (200, 199)


@only_sqlite
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/x",
        "postgresql://127.0.0.1:{port}/x?password=hunter2",
        "postgresql://me:a@hunter2@127.0.0.1/x",
        "mysql://me:hunter2@127.0.0.1/x",
        "hunter2",
    ],
)
def test_a_wrong_url_gives_one_line_without_the_password(open_library, url):
    with pytest.raises(SceneseekError) as refused:
        open_library(database_url=url.format(port=free_port()))
    assert "hunter2" not in str(refused.value)
    assert "\n" not in str(refused.value)
