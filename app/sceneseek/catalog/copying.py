"""Copying a whole catalog from one database to another, for backups."""

from sqlalchemy import Connection, Table, delete, exists, insert, select, text, tuple_, update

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
    """Replace all the rows of `target`. The row of `library` is updated in place, since other writers wait on it."""
    target.execute(update(library).values(model_id=None))
    for table in (sessions, snapshots, *reversed(COPIED)):
        target.execute(delete(table))
    for table in COPIED:
        _copy_rows(table, source, target)
    target.execute(update(library).values(**source.execute(select(library)).mappings().one()))


def _copy_rows(table: Table, source: Connection, target: Connection) -> None:
    key = table.primary_key.columns
    first_page = select(table).order_by(*key).limit(1000)
    query = first_page
    while rows := source.execute(query).mappings().all():
        target.execute(insert(table), [dict(row) for row in rows])
        last_key = tuple(rows[-1][column] for column in key)
        query = first_page.where(tuple_(*key) > last_key)
    if target.dialect.name == "postgresql" and "id" in key:  # so that new rows are numbered after the copied ones
        target.execute(text(f"SELECT setval(pg_get_serial_sequence('{table.name}', 'id'), max(id)) FROM {table.name}"))
