"""The shortlist index: a cache of the database that catches up by revision."""

import threading
from collections.abc import Sequence
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog import codes, images
from sceneseek.catalog.database import Connection
from sceneseek.catalog.models import StoredModel
from sceneseek.imaging import fingerprint
from sceneseek.schemas.requests import Filters
from sceneseek.search.flat import FlatIndex, Pool
from sceneseek.search.locks import SharedLock
from sceneseek.signals.codes import stack_rows

ENTRY = np.dtype([("image", np.int64), ("content", np.int64), ("blank", np.bool_)])
CACHED_POOLS = 16

Entries = NDArray[Any]  # of ENTRY


class Index:
    """Rows are only ever added. An image that leaves or changes gives up its row, which a rebuild reclaims."""

    def __init__(
        self,
        model: StoredModel,
        revision: int = 0,
        flat: FlatIndex | None = None,
        entries: Entries | None = None,
        alive: Entries | None = None,
        hashes: NDArray[np.uint8] | None = None,
    ) -> None:
        self.model, self.revision = model, revision
        self.flat = flat or FlatIndex(model.encoder.model.sketch_length)
        self.rows = 0 if entries is None else len(entries)
        self.changes = 0  # since it was saved
        self.lock = SharedLock()
        self._entries = np.zeros(0, ENTRY) if entries is None else entries
        self._alive = np.zeros(0, np.bool_) if alive is None else alive
        self._hashes = np.zeros((0, fingerprint.HASH_BYTES), np.uint8) if hashes is None else hashes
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

    @property
    def hashes(self) -> NDArray[np.uint8]:
        """Of each row's fingerprint; zeros while it has none."""
        return self._hashes[: self.rows]

    def __len__(self) -> int:
        return int(np.count_nonzero(self.alive))

    def catch_up(self, connection: Connection, revision: int) -> None:
        """Apply every write up to `revision`, whichever process made it."""
        if revision <= self.revision:
            return
        with self.updating:
            if revision > self.revision:
                for changes in codes.changes_since(connection, self.model, self.revision):
                    with self.lock.writing():
                        self._apply(changes)
                self.revision, self._pools = revision, {}

    def pools(self, connection: Connection, filters: Filters) -> tuple[Pool, Pool]:
        """The images that pass the filters: those that show something, and the blank ones."""
        key = self.revision, repr(filters.conditions())
        if (pools := self._pools.get(key)) is None:
            ids = np.array(images.passing(connection, filters), np.int64) if filters.conditions() else None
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
            rows, estimates = self.flat.lowest(probe, min(count, pool.size), pool)
            return self._entries.take(rows), estimates

    def alike(self, image: int, bits: int, most: int, pool: Pool) -> Entries:
        """Up to `most` images whose fingerprint's hash differs from one image's in no more than so many bits."""
        with self.lock.reading():
            if (row := self._row_of[image]) < 0 or not self._hashes[row].any():
                return self._entries[:0]
            for count in (64, most):
                [distances], [rows] = faiss.knn_hamming(self._hashes[row : row + 1], self.hashes, count)
                if distances[-1] > bits:
                    break
            return self._in_pool(rows[distances <= bits], pool)

    def among(self, images: Sequence[int], pool: Pool) -> Entries:
        """Those of the images that are in a pool."""
        with self.lock.reading():
            return self._in_pool(self._row_of[[image for image in images if image < len(self._row_of)]], pool)

    def _in_pool(self, rows: NDArray[Any], pool: Pool) -> Entries:
        rows = rows[(rows >= 0) & (rows < 8 * len(pool.bitmap))]
        return np.asarray(self._entries.take(rows[pool.bitmap[rows // 8] >> rows % 8 & 1 == 1]))

    def _apply(self, changes: Sequence[codes.Change]) -> None:
        self._row_of = _grown(self._row_of, max(change.id for change in changes) + 1, -1)
        entries, vectors, fingerprints = [], [], {}
        for _, image, state, content, blank, mark, *sketches in changes:
            row, wanted = self._row_of[image], state == "present" and None not in sketches
            if wanted and mark:
                fingerprints[image] = mark
            if row >= 0:
                if wanted and self._entries["content"][row] == content:
                    continue
                self._alive[row], self._row_of[image] = False, -1
            if wanted:
                entries.append((image, content, blank))
                vectors += sketches
        self.changes += len(changes)
        if entries:
            start, end = self.rows, self.rows + len(entries)
            self.flat.add(stack_rows(vectors, self.flat.length // 2).numpy())
            self._entries, self._alive, self._hashes = (
                _grown(array, end, 0) for array in (self._entries, self._alive, self._hashes)
            )
            self._entries[start:end], self._alive[start:end] = entries, True
            self._row_of[self._entries["image"][start:end]] = np.arange(start, end)
            self.rows = end
        self._hashes[self._row_of[list(fingerprints)]] = fingerprint.hashes(
            fingerprint.directions(fingerprints.values())
        )


def _grown(array: NDArray[Any], size: int, filler: int) -> NDArray[Any]:
    if size <= len(array):
        return array
    return np.concatenate([array, np.full((size - len(array) + size // 8, *array.shape[1:]), filler, array.dtype)])
