"""The names of the work that a library owes itself, after a migration or an interruption."""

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
