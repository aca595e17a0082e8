"""The shortlist index: a cache of the database that catches up by revision."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, and_, bindparam, select, tuple_

from sceneseek.catalog import images as catalog
from sceneseek.catalog.tables import Id, contents, images, sketches
from sceneseek.codes import stack_rows
from sceneseek.ranking.sketch import DIMENSIONS
from sceneseek.search.locks import SharedLock
from sceneseek.search.scan import Pool, Scan
from sceneseek.values import LARGEST_ID, Filters

ENTRY = np.dtype([("image", np.int64), ("content", np.int64), ("blank", np.bool_)])
CACHED_POOLS = 16
CHANGES = (
    select(*images.c["revision", "id", "state", "content_id"], contents.c.blank, sketches.c.sketch)
    .select_from(images)
    .outerjoin(contents)
    .outerjoin(sketches, and_(sketches.c.content_id == images.c.content_id, sketches.c.model_id == bindparam("model")))
    .where(tuple_(images.c.revision, images.c.id) > tuple_(bindparam("revision", type_=Id), bindparam("id", type_=Id)))
    .order_by(images.c.revision, images.c.id)
    .limit(4096)
)

Entries = NDArray[Any]  # of ENTRY


class Index:
    """Rows are only ever added. An image that leaves or changes gives up its row, which a rebuild reclaims."""

    def __init__(
        self,
        model_id: int,
        revision: int = 0,
        scan: Scan | None = None,
        entries: Entries | None = None,
        alive: Entries | None = None,
    ) -> None:
        self.model_id, self.revision = model_id, revision
        self.scan = scan or Scan()
        self.rows = 0 if entries is None else len(entries)
        self.changes = 0  # since it was saved
        self.lock = SharedLock()
        self._entries = np.zeros(0, ENTRY) if entries is None else entries
        self._alive = np.zeros(0, np.bool_) if alive is None else alive
        self._row_of = np.full(self._entries["image"].max(initial=0) + 1, -1, np.int32)
        self._row_of[self._entries["image"][self._alive]] = np.flatnonzero(self._alive)
        self._pools: dict[tuple[int, str], tuple[Pool, Pool]] = {}
        self.updating = threading.Lock()

    @property
    def entries(self) -> Entries:
        return self._entries[: self.rows]

    @property
    def alive(self) -> NDArray[np.bool_]:
        return self._alive[: self.rows]

    def __len__(self) -> int:
        return int(np.count_nonzero(self.alive))

    def catch_up(self, connection: Connection, revision: int) -> None:
        """Apply every write up to `revision`, whichever process made it."""
        if revision <= self.revision:
            return
        with self.updating:
            if revision > self.revision:
                cursor = {"model": self.model_id, "revision": self.revision, "id": LARGEST_ID}
                while changes := connection.execute(CHANGES, cursor).all():
                    with self.lock.writing():
                        self._apply(changes)
                    cursor |= {"revision": changes[-1].revision, "id": changes[-1].id}
                self.revision, self._pools = revision, {}

    def pools(self, connection: Connection, filters: Filters) -> tuple[Pool, Pool]:
        """The images that pass the filters: those that show something, and the blank ones."""
        key = self.revision, repr(filters.conditions())
        if (pools := self._pools.get(key)) is None:
            ids = (
                np.array(connection.scalars(catalog.matching(filters)).all(), np.int64)
                if filters.conditions()
                else None
            )
            with self.lock.reading():
                allowed, blank = self.alive, self.entries["blank"]
                if ids is not None:
                    rows, allowed = self._row_of[ids[ids < len(self._row_of)]], np.zeros_like(allowed)
                    allowed[rows[rows >= 0]] = True
                pools = Pool.of(allowed & ~blank, ids is not None), Pool.of(allowed & blank, True)
            self._pools = dict(list(self._pools.items())[1 - CACHED_POOLS :]) | {key: pools}
        return pools

    def members(self, pool: Pool) -> Entries:
        return self._entries.take(np.flatnonzero(np.unpackbits(pool.bitmap, bitorder="little")))

    def shortlist(self, probe: NDArray[np.float32], count: int, pool: Pool) -> tuple[Entries, NDArray[np.float32]]:
        """The likeliest candidates, best first, with their estimated distances less a constant."""
        if not pool.size:
            return self._entries[:0], np.zeros(0, np.float32)
        with self.lock.reading():
            rows, estimates = self.scan.lowest(probe, min(count, pool.size), pool)
            return self._entries.take(rows), estimates

    def _apply(self, changes: Sequence[Any]) -> None:
        self._row_of = _grown(self._row_of, max(change.id for change in changes) + 1, -1)
        entries, vectors = [], []
        for _, image, state, content, blank, sketch in changes:
            row, wanted = self._row_of[image], state == "present" and sketch is not None
            if row >= 0:
                if wanted and self._entries["content"][row] == content:
                    continue
                self._alive[row], self._row_of[image] = False, -1
            if wanted:
                entries.append((image, content, blank))
                vectors.append(sketch)
        self.changes += len(changes)
        if entries:
            start, end = self.rows, self.rows + len(entries)
            self.scan.add(stack_rows(vectors, DIMENSIONS // 2).numpy())
            self._entries, self._alive = _grown(self._entries, end, 0), _grown(self._alive, end, 0)
            self._entries[start:end], self._alive[start:end] = entries, True
            self._row_of[self._entries["image"][start:end]] = np.arange(start, end)
            self.rows = end


def _grown(array: NDArray[Any], size: int, filler: int) -> NDArray[Any]:
    return (
        array
        if size <= len(array)
        else np.concatenate([array, np.full(size - len(array) + size // 8, filler, array.dtype)])
    )
