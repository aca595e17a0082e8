"""Pages through the rows that a job has yet to work on. Backfills, reindexing and the job for words use it.

Its callers all have this shape:

    for page in words.WITHOUT_VECTOR.pages(database):
        vectors = compute(page)
        with job.write() as write:
            words.add(write, model, vectors)
"""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select

from sceneseek.catalog.database import IN_LIST_SIZE, Database

PAGE_SIZE = IN_LIST_SIZE  # so that one IN list can hold a page's ids

Page = Sequence[Row[*tuple[Any, ...]]]


class Backlog:
    """The rows of a query, in the order of its first column, which is a positive integer called `id`.

    A row normally leaves the query once its work is stored, so an interrupted job resumes where it stopped.
    """

    def __init__(self, query: Select[*tuple[Any, ...]]) -> None:
        self._query = query
        self._id = query.selected_columns[0]

    def is_empty(self, connection: Connection) -> bool:
        return connection.execute(self._query.limit(1)).first() is None

    def count(self, connection: Connection, after: int = 0) -> int:
        """Count the rows whose id is above `after`."""
        rows = self._query.where(self._id > after).subquery()
        return connection.execute(select(func.count()).select_from(rows)).scalar_one()

    def page(self, connection: Connection, after: int) -> Page:
        """Read the next rows whose id is above `after`."""
        return connection.execute(self._query.where(self._id > after).order_by(self._id).limit(PAGE_SIZE)).all()

    def pages(self, database: Database) -> Iterator[Page]:
        """Yield each row once, even if its work fails. No connection is held while the caller works on a page."""
        after = 0
        while True:
            with database.read() as connection:
                page = self.page(connection, after)
            if not page:
                return
            yield page
            after = page[-1].id
