"""Connections to SQLite."""

import sqlite3
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

from sceneseek.errors import DatabaseDownError

LEAST_VERSION = (3, 35)  # which has RETURNING
# How long to wait for the write lock; and how long `empty_log`, which holds that lock, waits for readers.
LOCK_SECONDS, READER_SECONDS = 120, 3
NO_WAL = ("SQLITE_IOERR_SHM", "SQLITE_IOERR_LOCK", "SQLITE_PROTOCOL")  # the errors that a network drive gives


def connect(url: URL, **options: Any) -> Engine:
    if sqlite3.sqlite_version_info < LEAST_VERSION:
        raise DatabaseDownError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and sceneseek needs 3.35 or later: "
            "use a Python with its own, as from uv or conda, or set SCENESEEK_DATABASE_URL to a Postgres database"
        )
    engine = create_engine(url, connect_args={"timeout": LOCK_SECONDS}, **options)
    event.listen(engine, "connect", _configure)
    return engine


def empty_log(connection: Connection) -> bool:
    """Move the log into the database, and cut it to nothing. Returns whether that could be done."""
    connection.exec_driver_sql(f"PRAGMA busy_timeout={1000 * READER_SECONDS}")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={1000 * LOCK_SECONDS}")


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    # The page size takes effect in a new file. Smaller pages would be left half empty by the codes of most signals.
    try:
        connection.execute("PRAGMA page_size=8192")
        [[mode]] = connection.execute("PRAGMA journal_mode=WAL")
        connection.executescript("PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON; PRAGMA journal_size_limit=67108864")
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(NO_WAL) or error.sqlite_errorname == "SQLITE_IOERR_SHMSIZE":
            raise
        mode = None
    if mode != "wal":
        connection.close()
        raise DatabaseDownError(
            "the database's drive does not support SQLite's write-ahead log, as network drives do not: "
            "put SCENESEEK_HOME on a local disk, or use Postgres. The photos themselves can stay where they are"
        )
