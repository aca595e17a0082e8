"""The browsers that are signed in. Every replica reads the same rows, so a sign-out holds for all."""

import time
from collections.abc import Collection

from sqlalchemy import delete, insert, select

from sceneseek.catalog.database import Database
from sceneseek.catalog.tables import sessions


class Sessions:
    """Begins, finds and ends sessions. Each is known by a digest, which the API derives from its cookie."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, digest: str, seconds: float) -> None:
        with self._database.write() as write:
            write.connection.execute(delete(sessions).where(sessions.c.expires < time.time()))
            write.connection.execute(insert(sessions).values(digest=digest, expires=time.time() + seconds))

    def find(self, digests: Collection[str]) -> str | None:
        """Return the given digest that belongs to a live session, or None if there is no such digest."""
        live = select(sessions.c.digest).where(sessions.c.digest.in_(digests), sessions.c.expires > time.time())
        with self._database.read() as connection:
            digest: str | None = connection.scalar(live)
        return digest

    def end(self, digest: str) -> None:
        with self._database.write() as write:
            write.connection.execute(delete(sessions).where(sessions.c.digest == digest))
