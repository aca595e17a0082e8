"""Connections, transactions and migrations, alike for SQLite and Postgres."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, exc, make_url, text, update

from sceneseek.catalog import sqlite, tables
from sceneseek.errors import DatabaseDownError, DiskFullError, InvalidRequestError, MissingExtraError

__all__ = ["IN_LIST_SIZE", "Connection", "Database", "Write"]  # other packages pass connections on, and build no SQL

log = logging.getLogger(__name__)

ADVICE = {  # by Postgres's code for an error
    "25006": ". It is read-only: connect to the primary, with a role that may write",
    "42501": ". Make this role the database's owner, or GRANT it CREATE ON SCHEMA public and the use of its tables",
}
IN_LIST_SIZE = 500  # the most values that one statement is given for `IN`
MIGRATION_LOCK = 0x5CE9E5EE
NEXT_REVISION = (
    update(tables.library)
    .values(revision=tables.library.c.revision + 1)
    .returning(tables.library.c.revision, tables.library.c.model_id)
)


@dataclass(frozen=True)
class Write:
    """A transaction that holds the library's one write lock."""

    connection: Connection
    revision: int
    model_id: int  # the id of the model that the library searches with


class Database:
    def __init__(self, url: str | None, home: Path) -> None:
        self.engine = _connect(url or URL.create("sqlite", database=str(home / "library.db")))
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self._writer = threading.Lock()  # threads queue here, since waiting for SQLite's own lock means polling

    @contextlib.contextmanager
    def read(self) -> Iterator[Connection]:
        """Yield a connection on which each statement sees what is committed when it starts."""
        with self._translating_errors(), self.engine.connect() as connection:
            yield connection

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Yield a connection on which every statement sees the same moment."""
        with self._transaction("BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ") as connection:
            yield connection

    @contextlib.contextmanager
    def write(self) -> Iterator[Write]:
        """Begin a transaction that holds the write lock, under the library's next revision."""
        if self.is_sqlite:
            with self._writer, self._exclusive() as connection:
                yield Write(connection, *connection.execute(NEXT_REVISION).one())
            return
        from sceneseek.catalog import postgres

        with self._writer, self._transaction(postgres.BEGIN_WRITE) as connection:
            yield Write(connection, *postgres.take_write_lock(connection, NEXT_REVISION))

    def version(self) -> str | None:
        """Return the number of the schema that the database has, or None if it is new."""
        with self.read() as connection:
            return MigrationContext.configure(connection).get_current_revision()

    def exists(self) -> bool:
        """Whether the database has a schema. A SQLite file is looked for first, since connecting would create it."""
        if self.is_sqlite and not Path(self.engine.url.database or "").is_file():
            return False
        return self.version() is not None

    def migrate(self) -> None:
        """Bring the schema up to date. If several processes start together, one of them does the work."""
        config = migration_config()
        scripts = ScriptDirectory.from_config(config)
        version = self.version()
        if version == scripts.get_current_head():
            return
        if version and version not in {script.revision for script in scripts.walk_revisions()}:
            raise InvalidRequestError(
                f"this library is from a newer version of sceneseek (schema {version}): upgrade to open it"
            )
        if version:
            log.warning("Upgrading the library from schema %s. This happens once, and is safe to interrupt.", version)
        with self._exclusive() as connection:
            if not self.is_sqlite:
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
        if version:
            self.analyse()

    def analyse(self) -> None:
        """Update Postgres's statistics after filling tables. It would otherwise plan queries as if they were empty."""
        if not self.is_sqlite:
            with self.read() as connection:
                connection.execute(text("ANALYZE"))

    def empty_log(self) -> bool:
        """Empty SQLite's write-ahead log, which still holds erased data. Returns False if a reader prevented that."""
        if not self.is_sqlite:
            return True
        with self._writer, self.read() as connection:
            return sqlite.empty_log(connection)

    def close(self) -> None:
        self.engine.dispose()

    def _exclusive(self) -> contextlib.AbstractContextManager[Connection]:
        return self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        """Run an explicit transaction. Connections are in autocommit, which saves every read two round trips."""
        with self.read() as connection:
            connection.exec_driver_sql(begin)
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                with contextlib.suppress(exc.SQLAlchemyError):  # some errors have ended the transaction already
                    connection.exec_driver_sql("ROLLBACK")
                raise

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Turn the database errors that an operator can fix into sceneseek's own errors, which name the cause."""
        try:
            yield
        except exc.DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            if "disk is full" in cause or "No space left" in cause:
                raise DiskFullError("the database's disk is full") from None
            advice = ADVICE.get(getattr(error.orig, "sqlstate", None) or "", "")
            is_outage = type(error) in (exc.OperationalError, exc.InterfaceError, exc.DatabaseError)
            if not (advice or is_outage or error.connection_invalidated):
                raise
            cause = str(error.orig).splitlines()[0] + advice if advice else cause
            raise DatabaseDownError(f"the database {self.engine.url.set(query={})} cannot be used: {cause}") from None


def migration_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(resources.files("sceneseek_migrations")).replace("%", "%%"))
    return config


def _connect(address: str | URL) -> Engine:
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        raise InvalidRequestError(
            "SCENESEEK_DATABASE_URL is not a URL such as postgresql://user:password@host/name"
        ) from None
    options: dict[str, Any] = {
        "isolation_level": "AUTOCOMMIT",
        "pool_size": 8,
        "max_overflow": 56,
        "pool_use_lifo": True,
    }
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return sqlite.connect(url, **options)
    if url.get_backend_name() not in ("postgresql", "postgres") or "@" in (url.host or ""):
        raise InvalidRequestError(
            "SCENESEEK_DATABASE_URL must name a SQLite file or a Postgres database, with any @ in its password as %40"
        )
    try:
        from sceneseek.catalog import postgres
    except ImportError:
        raise MissingExtraError("Postgres", "postgres") from None
    return postgres.connect(url, **options)
