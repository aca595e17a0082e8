"""Copying a whole catalog from one database to another, for backups."""

from sqlalchemy import Connection, delete, exists, insert, select, text, tuple_, update

from sceneseek.catalog import backfills
from sceneseek.catalog.database import Database
from sceneseek.catalog.tables import images, jobs, library, schema, sessions, snapshots, uploads

COPIED = [table for table in schema.sorted_tables if table not in (library, sessions, snapshots)]


def is_unused(connection: Connection) -> bool:
    """Whether a library has never had an image, and has no upload waiting."""
    return not any(connection.scalar(select(exists().select_from(table))) for table in (images, uploads))


def restore_tables(source: Connection, database: Database, history: str, sweep: bool) -> None:
    """Replace a live catalog in one transaction. Running processes then drop their caches and lose their jobs."""
    with database.write() as write:
        copy_tables(source, write.connection)
        write.connection.execute(update(library).values(history=history))
        write.connection.execute(update(jobs).values(owner=None, leased_until=0))
        if sweep:
            backfills.add(write, "sweep")


def copy_tables(source: Connection, target: Connection) -> None:
    """Replace all that `target` has. The row of `library` is updated in place, since other writers wait on it."""
    target.execute(update(library).values(model_id=None))
    for table in (sessions, snapshots, *reversed(COPIED)):
        target.execute(delete(table))
    for table in COPIED:
        key, first = table.primary_key.columns, select(table).order_by(*table.primary_key).limit(1000)
        rows = source.execute(first).mappings().all()
        while rows:
            target.execute(insert(table), list(map(dict, rows)))
            rows = (
                source.execute(first.where(tuple_(*key) > tuple(rows[-1][column] for column in key))).mappings().all()
            )
        if target.dialect.name == "postgresql" and "id" in key:
            target.execute(
                text(f"SELECT setval(pg_get_serial_sequence('{table.name}', 'id'), max(id)) FROM {table.name}")
            )
    target.execute(update(library).values(**source.execute(select(library)).mappings().one()))
