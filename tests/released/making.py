"""Makes the fixtures in this folder. It runs under a released commit's package, and with `pg_dump` on the path:

    TEST_POSTGRES_URL=postgresql://... python -m tests.released.make_0005 tests/released/0005

Each zip holds generated photos, a library of them on SQLite and on Postgres, a backup, and what that version answered.
The weights are left out, and the tests put them back.
"""

import contextlib
import json
import os
import secrets
import shutil
import sqlite3
import subprocess
import tempfile
import zipfile
from pathlib import Path

from sceneseek import Library
from tests.pictures import write

MODIFIED = 1_700_000_000  # the time of every file, which a zip would round


def plain(records):
    return [record.model_dump(mode="json") for record in records]


def set_times(photos):
    for path in photos.rglob("*"):
        os.utime(path, (MODIFIED, MODIFIED))


def write_photos(photos, files):
    set_times(write(photos, files))


def make(target, model, fill):
    """Write `target`.zip. `fill` is given an empty library and a folder for photos, and returns what it answers."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        expected = _on_sqlite(folder, model, fill) | _on_postgres(folder, model, fill)
        (folder / "expected.json").write_text(json.dumps(expected), "utf-8")
        shutil.make_archive(str(target), "zip", folder)


def _on_sqlite(folder, model, fill):
    with Library(folder / "sqlite", model=model) as library:
        answers = fill(library, folder / "photos")
        library.backup(folder / "backup.zip")
    _drop_weights(folder / "sqlite/library.db")
    shutil.unpack_archive(folder / "backup.zip", folder / "backup")
    _drop_weights(folder / "backup/library.db")
    with zipfile.ZipFile(folder / "backup.zip") as backup:
        directory = {"members": backup.namelist(), "comment": backup.comment.decode()}
    (folder / "backup.zip").unlink()
    return {"sqlite": answers, "backup": directory}


def _on_postgres(folder, model, fill):
    import psycopg

    server, name = os.environ["TEST_POSTGRES_URL"], f"released_{secrets.token_hex(6)}"
    url = f"{server.rpartition('/')[0]}/{name}"
    with psycopg.connect(server, autocommit=True) as postgres:
        postgres.execute(f"CREATE DATABASE {name}")
        with Library(folder / "postgres", model=model, database_url=url) as library:
            answers = fill(library, folder / "photos")
        with psycopg.connect(url) as database:
            database.execute("UPDATE models SET weights = ''")
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
        postgres.execute(f"DROP DATABASE {name}")
    lines = (line for line in dump.splitlines() if not line.startswith("\\"))  # those are commands for psql
    (folder / "postgres.sql").write_text("\n".join(lines), "utf-8")
    return {"postgres": answers}


def _drop_weights(file):
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("UPDATE models SET weights = x''; VACUUM")
