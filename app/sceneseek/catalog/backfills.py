"""Keeps the names of the backfills that have yet to run. `jobs.backfilling` runs them."""

from sqlalchemy import Connection, delete, insert, select

from sceneseek.catalog.database import Write
from sceneseek.catalog.tables import backfills


def pending(connection: Connection) -> set[str]:
    return set(connection.scalars(select(backfills.c.name)))


def add(write: Write, name: str) -> None:
    finish(write, name)
    write.connection.execute(insert(backfills).values(name=name))


def finish(write: Write, name: str) -> None:
    write.connection.execute(delete(backfills).where(backfills.c.name == name))
