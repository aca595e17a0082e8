"""Against real processes that are suspended, and databases that refuse."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import psycopg
import pytest

from tests.conftest import POSTGRES
from tests.marks import only_posix, only_postgres, only_sqlite
from tests.pictures import jpeg
from tests.running import accepts, command, environment, eventually, free_port

pytestmark = only_posix

FREEZES_IN_A_WRITE = """if True:
    import os, signal, sceneseek
    from sceneseek.catalog import labels

    with sceneseek.Library() as library, library._database.write() as write:
        labels.set_columns(write, [1], state="deleted")
        print(flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
"""


@only_postgres
def test_a_frozen_writer_loses_its_lock_and_its_write(library, settings):
    library.index(files={"a.jpg": jpeg(1)})
    options = {"env": environment(settings), "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", FREEZES_IN_A_WRITE], **options) as frozen:
        try:
            frozen.stdout.readline()
            assert library.update(1, tags=["later"]).tags == ["later"]
        finally:
            frozen.send_signal(signal.SIGCONT)
        assert b"DatabaseDownError" in frozen.communicate()[1]
    assert library.image(1).state == "present"


@pytest.fixture
def own_server():
    """A Postgres server of this test's own, and its process."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        pytest.skip("Postgres's initdb is not installed")
    programs, port, user = Path(found[-1]).parent, free_port(), None if os.geteuid() else "postgres"
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.check_call(
            [programs / "initdb", folder, "-A", "trust", "-E", "UTF8", "-U", "postgres", "-N"], **options
        )
        with psutil.Popen(
            [programs / "postgres", "-D", folder, "-p", str(port), "-h", "127.0.0.1", "-k", folder, "-F"], **options
        ) as server:
            try:
                eventually(lambda: accepts(port) and "ready" in Path(folder, "postmaster.pid").read_text())
                yield f"postgresql://postgres@127.0.0.1:{port}/postgres", server
            finally:
                server.send_signal(signal.SIGQUIT)


@only_sqlite
def test_while_postgres_is_frozen_ready_gives_503_and_health_200(own_server, serve):
    url, server = own_server
    client = serve(database_url=url)
    client.upload({"a.jpg": jpeg(1)})
    server.suspend()
    processes = [server, *server.children()]
    try:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
        assert [client.get(path).status_code for path in ("/health", "/ready")] == [200, 503]
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()
    eventually(lambda: client.get("/ready").status_code == 200)


@only_postgres
def test_a_slow_statement_is_not_taken_for_a_frozen_server(library):
    with library._database.read() as connection:
        assert connection.exec_driver_sql("SELECT 1 FROM pg_sleep(2.5)").scalar() == 1


@only_postgres
def test_a_read_only_database_gives_503_and_is_still_searched(library, settings, serve):
    library.index(files={"a.jpg": jpeg(1), "b.jpg": jpeg(2)})
    with psycopg.connect(POSTGRES, autocommit=True) as server:
        server.execute(
            f"ALTER DATABASE {settings['database_url'].rpartition('/')[2]} SET default_transaction_read_only = on"
        )
    client = serve()
    refused = client.delete("/images/1")
    assert (refused.status_code, "It is read-only" in refused.text, len(client.search(image_id=1))) == (503, True, 1)


@only_postgres
@pytest.mark.parametrize("cause", ["GRANT", "SQL_ASCII"])
def test_a_database_that_cannot_be_used_gives_one_line(settings, cause):
    url, name = settings["database_url"], settings["database_url"].rpartition("/")[2]
    with psycopg.connect(POSTGRES, autocommit=True) as server:
        if cause == "GRANT":
            server.execute(f"CREATE ROLE {name} LOGIN")
            url = f"postgresql://{name}@{url.rpartition('@')[2]}"
        else:
            server.execute(f"DROP DATABASE {name}")
            server.execute(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
        [line] = command(
            settings | {"database_url": url}, "reindex", "--model", "default", status=1
        ).stderr.splitlines()
        server.execute(f"DROP ROLE IF EXISTS {name}")
    assert cause in line
