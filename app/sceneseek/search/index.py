"""The shortlist index: a cache of the database that catches up by revision."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog import changes, images, words
from sceneseek.catalog.changes import Change
from sceneseek.catalog.database import Connection
from sceneseek.catalog.models import StoredModel
from sceneseek.runtime.workers import faiss_on_one_core
from sceneseek.schemas.requests import Filters
from sceneseek.search.facts import Facts, grown
from sceneseek.search.flat import FlatIndex, Pool
from sceneseek.search.locks import SharedLock
from sceneseek.search.word_index import WordIndex
from sceneseek.signals.codes import stack_rows
from sceneseek.signals.paint import Paint

ENTRY = np.dtype([("image", np.int64), ("content", np.int64), ("blank", np.bool_)])
CACHED_POOLS = 16

Entries = NDArray[Any]  # of ENTRY
Estimated = tuple[Entries, NDArray[np.float32]]  # the likeliest first, with their distances less a constant


class Index:
    """Rows are only ever added. An image that leaves or changes gives up its row, which a rebuild reclaims."""

    def __init__(
        self,
        model: StoredModel,
        revision: int = 0,
        flat: FlatIndex | None = None,
        saved: Mapping[str, NDArray[Any]] | None = None,
        word_index: WordIndex | None = None,
    ) -> None:
        self.model, self.revision = model, revision
        self.flat = flat or FlatIndex(model.encoder.model.sketch_length)
        self.facts, self.words = Facts(saved), word_index
        self._entries = saved["entries"] if saved else np.zeros(0, ENTRY)
        self._alive = saved["alive"] if saved else np.zeros(0, np.bool_)
        self.rows = len(self._entries)
        self.changes = 0  # since it was saved
        self.lock = SharedLock()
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

    def saved(self) -> dict[str, NDArray[Any]]:
        """All its arrays but the sketches."""
        own = {"entries": self.entries, "alive": self.alive}
        return own | self.facts.saved() | (self.words.saved() if self.words else {})

    def catch_up(self, connection: Connection, revision: int) -> None:
        """Apply every write up to `revision`, whichever process made it."""
        if revision <= self.revision:
            return
        with self.updating:
            if revision > self.revision:
                choice = words.chosen(connection)
                if self.words and self.words.choice == choice:
                    self.words.choice = choice or self.words.choice  # which may have a new name
                else:  # every vector of a new choice has been written since
                    self.words = WordIndex(choice) if choice else None
                for some in changes.since(connection, self.model, choice.id if choice else None, self.revision):
                    with self.lock.writing():
                        self._apply(some)
                self.revision, self._pools = revision, {}

    def pools(self, connection: Connection, filters: Filters) -> tuple[Pool, Pool]:
        """The images that pass the filters: those that show something, and the blank ones."""
        key = self.revision, repr(filters.conditions())
        if (pools := self._pools.get(key)) is None:
            wanted, unwanted = images.passing(connection, filters), images.tagged(connection, filters.not_tags)
            with self.lock.reading():
                allowed = self.alive & self.facts.passing(filters)
                if wanted is not None:
                    allowed &= self._marked(wanted)
                if unwanted:
                    allowed &= ~self._marked(unwanted)
                blank = self.entries["blank"]
                pools = Pool.of(allowed & ~blank, bool(filters.conditions())), Pool.of(allowed & blank, True)
            self._pools = dict(list(self._pools.items())[1 - CACHED_POOLS :]) | {key: pools}
        return pools

    def pool_of(self, ids: Sequence[int]) -> Pool:
        with self.lock.reading():
            return Pool.of(self._marked(ids), True)

    def rows_of(self, ids: Sequence[int] | NDArray[np.int64]) -> NDArray[np.int32]:
        """-1 for an image that has none."""
        wanted, known = np.asarray(ids, np.int64), self._row_of
        return np.where(wanted < len(known), known.take(wanted, mode="clip"), -1)

    def members(self, pool: Pool) -> Entries:
        return self._entries.take(np.flatnonzero(pool.allowed))

    def shortlist(
        self, probe: NDArray[np.float32], extra: NDArray[np.float32] | None, pool: Pool, count: int
    ) -> Estimated:
        """The best by their sketches, and by any `extra` distance of each row."""
        if not pool.size:
            return self._entries[:0], np.zeros(0, np.float32)
        with self.lock.reading():
            rows, estimates = self.flat.lowest(probe, min(count, pool.size), pool, extra)
            return self._entries.take(rows), estimates

    def nearest_words(self, word_index: WordIndex, phrase: NDArray[np.float32], pool: Pool, count: int) -> Estimated:
        with self.lock.reading():
            rows, estimates = word_index.nearest(phrase, count, pool.allowed)
            return self._entries.take(rows), estimates

    def painted(self, paint: Paint) -> NDArray[np.float32]:
        """Every row's distance from a painted frame."""
        with self.lock.reading():
            return self.facts.distances(paint)

    def colour_shares(self, colour: str) -> NDArray[np.float32]:
        """How much of every row's picture has about a colour."""
        with self.lock.reading():
            return self.facts.colour_shares(colour)

    def least(self, distances: NDArray[np.float32], pool: Pool, count: int) -> Estimated:
        """The best by a distance that is known for every row. A sample of them says which need to be sorted."""
        allowed = pool.allowed[: len(distances)]
        distances, step = distances[: len(allowed)], max(1, pool.size // (16 * count))
        sample = np.sort(distances[::step][allowed[::step]])
        if len(sample) > (rank := 2 * count // step + 16):
            near = allowed & (distances <= sample[rank])
            allowed = near if np.count_nonzero(near) >= count else allowed
        rows = np.flatnonzero(allowed)
        rows = rows[distances[rows].argsort(kind="stable")[:count]]
        return self._entries.take(rows), distances[rows]

    @faiss_on_one_core()
    def alike(self, image: int, bits: int, most: int, pool: Pool) -> Entries:
        """Up to `most` images whose fingerprint's hash differs from one image's in no more than so many bits."""
        with self.lock.reading():
            hashes = self.facts["hashes"]
            if (row := self._row_of[image]) < 0 or not hashes[row].any():
                return self._entries[:0]
            for count in (64, most):
                [distances], [rows] = faiss.knn_hamming(hashes[row : row + 1], hashes, count)
                if distances[-1] > bits:
                    break
            return self._in_pool(rows[distances <= bits], pool)

    def among(self, images: Sequence[int], pool: Pool) -> Entries:
        """Those of the images that are in a pool."""
        with self.lock.reading():
            return self._in_pool(self.rows_of(images), pool)

    def _in_pool(self, rows: NDArray[Any], pool: Pool) -> Entries:
        rows = rows[(rows >= 0) & (rows < 8 * len(pool.bitmap))]
        return np.asarray(self._entries.take(rows[pool.bitmap[rows // 8] >> rows % 8 & 1 == 1]))

    def _marked(self, ids: Sequence[int]) -> NDArray[np.bool_]:
        rows, marked = self.rows_of(ids), np.zeros(self.rows, np.bool_)
        marked[rows[rows >= 0]] = True
        return marked

    def _apply(self, some: Sequence[Change]) -> None:
        self._row_of = grown(self._row_of, max(change.image for change in some) + 1, -1)
        present, new = [], []
        for change in some:
            row, wanted = self._row_of[change.image], change.state == "present" and None not in change.sketches
            if row >= 0 and not (wanted and self._entries["content"][row] == change.content):
                self._alive[row], self._row_of[change.image] = False, -1
                self.facts.wipe(row)
            if wanted:
                present.append(change)
                new += [change] if self._row_of[change.image] < 0 else []
        self.changes += len(some)
        if new:
            start, end = self.rows, self.rows + len(new)
            sketches = (sketch or b"" for change in new for sketch in change.sketches)
            self.flat.add(stack_rows(sketches, self.flat.length // 2).numpy())
            self._entries, self._alive = grown(self._entries, end, 0), grown(self._alive, end, 0)
            self._entries[start:end] = [(change.image, change.content, change.blank) for change in new]
            self._alive[start:end], self._row_of[self._entries["image"][start:end]] = True, np.arange(start, end)
            self.rows = end
        rows = self._row_of[[change.image for change in present]].tolist()
        self.facts.set(rows, present)
        if self.words:
            self.words.add({row: change.words for row, change in zip(rows, present, strict=True) if change.words})
