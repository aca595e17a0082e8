"""The names of the saved shortlist indexes that belong to this database's history."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select

from sceneseek.catalog.database import Write
from sceneseek.catalog.tables import snapshots

REMEMBERED = 256  # enough for every replica to have a saved index of its own


def tokens(connection: Connection) -> Sequence[str]:
    """List the names of the saved indexes, newest first."""
    return connection.scalars(select(snapshots.c.token).order_by(snapshots.c.id.desc())).all()


def remember(write: Write, token: str) -> None:
    number = write.connection.execute(insert(snapshots).values(token=token).returning(snapshots.c.id)).scalar_one()
    write.connection.execute(delete(snapshots).where(snapshots.c.id <= number - REMEMBERED))
