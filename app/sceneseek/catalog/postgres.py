"""Connections to Postgres that do not wait for ever on a frozen server or a frozen writer."""

import contextlib
import time
from collections.abc import Generator
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, text

from sceneseek.errors import DatabaseDownError

CONNECT_SECONDS = 3
# After this long without an answer, a second connection asks whether the server is still working on the statement.
SILENCE_SECONDS = 2
BEGIN_WRITE = "BEGIN; SET LOCAL lock_timeout = '1s'"
# Ends the session that holds the write lock, if it has left the server waiting for most of a job's lease.
EVICT = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_xid = (SELECT xmax FROM library) "
    "AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '6 seconds'"
)


class WatchedConnection(psycopg.Connection[Any]):
    """A connection that notices a frozen server. TCP cannot, since the server's system goes on acknowledging."""

    options: dict[str, Any]  # the arguments that it was opened with

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass on the steps of psycopg's wait, and raise if a long silence turns out to be a frozen server."""
        ready, last_sign_of_life = None, time.monotonic()
        try:
            while True:
                ready = yield steps.send(ready)
                if not ready and time.monotonic() < last_sign_of_life + SILENCE_SECONDS:
                    continue
                if not ready and not self._is_being_served():
                    self.pgconn.finish()
                    raise psycopg.OperationalError("it has stopped answering")
                last_sign_of_life = time.monotonic()
        except StopIteration as end:
            return end.value

    def _is_being_served(self) -> bool:
        """Ask over a second connection whether the server is at work on this one's statement."""
        try:
            with psycopg.connect(**self.options) as other:
                query = "SELECT state, clock_timestamp() - state_change FROM pg_stat_activity WHERE pid = %s"
                state, since = other.execute(query, [self.info.backend_pid]).fetchone() or ("unknown", None)
        except psycopg.Error as error:  # a refusal, as for too many clients, is a sign of life
            return not isinstance(error, psycopg.errors.ConnectionTimeout)
        return not ((state or "").startswith("idle") and since and since.total_seconds() > SILENCE_SECONDS)


def connect(url: URL, **options: Any) -> Engine:
    # Prepared statements are off, since a plan that was made for a small table would stay in use once it is large.
    arguments = {"connect_timeout": CONNECT_SECONDS, "prepare_threshold": None, "client_encoding": "utf8"}
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"), connect_args=arguments, pool_pre_ping=True, **options
    )
    event.listen(engine, "do_connect", _open)
    return engine


def _open(_: Any, __: Any, ___: Any, options: dict[str, Any]) -> WatchedConnection:
    connection = WatchedConnection.connect(**options)
    connection.options = options
    encoding = connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        connection.close()
        raise DatabaseDownError(
            f"the database has the encoding {encoding}: create it with ENCODING 'UTF8' TEMPLATE template0"
        )
    return connection


def take_write_lock(connection: Connection, locking: Any) -> Any:
    """Run the statement that takes the lock, in a write that has just begun. A frozen holder loses its session."""
    while True:
        try:
            return connection.execute(locking).one()
        except exc.OperationalError as error:
            if not isinstance(error.orig, psycopg.errors.LockNotAvailable):
                raise
        connection.exec_driver_sql("ROLLBACK")
        with contextlib.suppress(exc.ProgrammingError):  # the holder may belong to a role whose sessions we may not end
            connection.execute(EVICT)
        connection.exec_driver_sql(BEGIN_WRITE)
