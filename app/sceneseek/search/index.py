"""The shortlist index: a cache of the database that catches up by revision."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import faiss
import fasteners
import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog import changes, images, words
from sceneseek.catalog.changes import Change
from sceneseek.catalog.database import Connection
from sceneseek.catalog.models import StoredModel
from sceneseek.runtime.workers import faiss_on_one_core
from sceneseek.schemas.requests import Filters
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.attributes import RowAttributes
from sceneseek.search.flat import FlatIndex
from sceneseek.search.growing import with_room
from sceneseek.search.word_index import WordIndex
from sceneseek.signals.codes import stack_rows
from sceneseek.signals.paint import Paint

# An entry says which image a row holds, and whether its picture is blank.
ENTRY = np.dtype([("image", np.int64), ("content", np.int64), ("blank", np.bool_)])
CACHED_FILTERS = 16

Entries = NDArray[Any]  # an array of ENTRY
# Entries, the likeliest first, and their estimated distances up to a constant.
Candidates = tuple[Entries, NDArray[np.float32]]


class Index:
    """Holds a row for each searchable image: its entry, its sketch and its attributes.

    Rows are only ever added. When an image leaves or gets another content, its row is marked as no longer alive, until
    a rebuild reclaims the space.
    """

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
        self.attributes, self.words = RowAttributes(saved), word_index
        self._entries = saved["entries"] if saved else np.zeros(0, ENTRY)
        self._alive = saved["alive"] if saved else np.zeros(0, np.bool_)
        self.rows = len(self._entries)
        self.changes = 0  # the number of changes since the index was saved
        self.lock = fasteners.ReaderWriterLock()  # FAISS crashes if it is added to during a search
        # The row of each image id, or -1.
        self._row_of = np.full(self._entries["image"].max(initial=0) + 1, -1, np.int32)
        self._row_of[self._entries["image"][self._alive]] = np.flatnonzero(self._alive)
        # The latest results of `passing`, by revision and filters.
        self._passing: dict[tuple[int, str], tuple[AllowedRows, AllowedRows]] = {}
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
        """Give the arrays that a snapshot stores beside the sketches."""
        arrays = {"entries": self.entries, "alive": self.alive}
        return arrays | self.attributes.saved() | (self.words.saved() if self.words else {})

    def catch_up(self, connection: Connection, revision: int) -> None:
        """Apply every write up to `revision`, whichever process made it."""
        if revision <= self.revision:
            return
        with self.updating:
            if revision > self.revision:
                choice = words.chosen(connection)
                if choice is None:
                    self.words = None
                elif self.words and self.words.choice == choice:
                    self.words.choice = choice  # the same model may have a new name
                else:  # every vector of a new model has been written since the last revision
                    self.words = WordIndex(choice)
                for batch in changes.since(connection, self.model, choice.id if choice else None, self.revision):
                    with self.lock.write_lock():
                        self._apply(batch)
                self.revision, self._passing = revision, {}

    def passing(self, connection: Connection, filters: Filters) -> tuple[AllowedRows, AllowedRows]:
        """Find the rows that pass the filters, as two sets: the ordinary pictures, and the blank ones."""
        key = self.revision, repr(filters.conditions())
        cached = self._passing.get(key)
        if cached:
            return cached
        wanted, unwanted = images.passing(connection, filters), images.tagged(connection, filters.not_tags)
        with self.lock.read_lock():
            flags = self.alive & self.attributes.passing(filters)
            if wanted is not None:
                flags &= self._flags_of(wanted)
            if unwanted:
                flags &= ~self._flags_of(unwanted)
            is_blank = self.entries["blank"]
            showing = AllowedRows.of(flags & ~is_blank, filtered=bool(filters.conditions()))
            blank = AllowedRows.of(flags & is_blank, filtered=True)
        latest = list(self._passing.items())[1 - CACHED_FILTERS :]
        self._passing = dict(latest) | {key: (showing, blank)}
        return showing, blank

    def allowing(self, ids: Sequence[int]) -> AllowedRows:
        """Allow the rows of just these images."""
        with self.lock.read_lock():
            return AllowedRows.of(self._flags_of(ids), filtered=True)

    def rows_of(self, ids: Sequence[int] | NDArray[np.int64]) -> NDArray[np.int32]:
        """Give each image's row, or -1 for an image that has none."""
        wanted, known = np.asarray(ids, np.int64), self._row_of
        return np.where(wanted < len(known), known.take(wanted, mode="clip"), -1)

    def members(self, allowed: AllowedRows) -> Entries:
        return self._entries.take(np.flatnonzero(allowed.flags))

    def shortlist(
        self, probe: NDArray[np.float32], extra: NDArray[np.float32] | None, allowed: AllowedRows, count: int
    ) -> Candidates:
        """Find the best rows by their sketches. `extra` is a distance to add for each row."""
        if not allowed.size:
            return self._entries[:0], np.zeros(0, np.float32)
        with self.lock.read_lock():
            rows, estimates = self.flat.lowest(probe, min(count, allowed.size), allowed, extra)
            return self._entries.take(rows), estimates

    def nearest_words(
        self, word_index: WordIndex, phrase: NDArray[np.float32], allowed: AllowedRows, count: int
    ) -> Candidates:
        with self.lock.read_lock():
            rows, estimates = word_index.nearest(phrase, count, allowed.flags)
            return self._entries.take(rows), estimates

    def painted(self, paint: Paint) -> NDArray[np.float32]:
        """Give every row's distance from a painted frame."""
        with self.lock.read_lock():
            return self.attributes.distances(paint)

    def colour_shares(self, colour: str) -> NDArray[np.float32]:
        """Give the share of every row's picture that has about this colour."""
        with self.lock.read_lock():
            return self.attributes.colour_shares(colour)

    def least(self, distances: NDArray[np.float32], allowed: AllowedRows, count: int) -> Candidates:
        """Find the best rows by a distance that is known for all of them."""
        flags = allowed.flags[: len(distances)]
        distances = distances[: len(flags)]
        # A sample gives a bound that about twice `count` rows lie within, and only those rows are sorted.
        step = max(1, allowed.size // (16 * count))
        sample = np.sort(distances[::step][flags[::step]])
        rank = 2 * count // step + 16
        if len(sample) > rank:
            near = flags & (distances <= sample[rank])
            if np.count_nonzero(near) >= count:
                flags = near
        rows = np.flatnonzero(flags)
        rows = rows[distances[rows].argsort(kind="stable")[:count]]
        return self._entries.take(rows), distances[rows]

    @faiss_on_one_core()
    def alike(self, image: int, bits: int, most: int, allowed: AllowedRows) -> Entries:
        """Find up to `most` images whose hashes differ from one image's in no more than `bits`, the nearest first."""
        with self.lock.read_lock():
            hashes = self.attributes["hashes"]
            row = self._row_of[image]
            if row < 0 or not hashes[row].any():
                return self._entries[:0]
            for count in (64, most):  # a short list is enough, unless all of it is within `bits`
                [distances], [rows] = faiss.knn_hamming(hashes[row : row + 1], hashes, count)
                if distances[-1] > bits:
                    break
            return self._allowed_entries(rows[distances <= bits], allowed)

    def among(self, images: Sequence[int], allowed: AllowedRows) -> Entries:
        """Give the entries of those images that are allowed."""
        with self.lock.read_lock():
            return self._allowed_entries(self.rows_of(images), allowed)

    def _allowed_entries(self, rows: NDArray[Any], allowed: AllowedRows) -> Entries:
        return np.asarray(self._entries.take(rows[allowed.contains(rows)]))

    def _flags_of(self, ids: Sequence[int]) -> NDArray[np.bool_]:
        rows, flags = self.rows_of(ids), np.zeros(self.rows, np.bool_)
        flags[rows[rows >= 0]] = True
        return flags

    def _apply(self, batch: Sequence[Change]) -> None:
        """Bring the rows up to date with a batch of changes. An image keeps its row while it keeps its content."""
        self._row_of = with_room(self._row_of, max(change.image for change in batch) + 1, -1)
        present, new = [], []
        for change in batch:
            row = self._row_of[change.image]
            is_searchable = change.state == "present" and None not in change.sketches
            keeps_row = row >= 0 and is_searchable and self._entries["content"][row] == change.content
            if row >= 0 and not keeps_row:
                self._alive[row] = False
                self._row_of[change.image] = -1
                self.attributes.texts.erase(row)
            if is_searchable:
                present.append(change)
            if is_searchable and not keeps_row:
                new.append(change)
        self.changes += len(batch)
        if new:
            self._append(new)
        rows = self._row_of[[change.image for change in present]].tolist()
        self.attributes.set(rows, present)
        if self.words:
            self.words.add({row: change.words for row, change in zip(rows, present, strict=True) if change.words})

    def _append(self, new: Sequence[Change]) -> None:
        start, end = self.rows, self.rows + len(new)
        sketches = (sketch or b"" for change in new for sketch in change.sketches)
        self.flat.add(stack_rows(sketches, self.flat.length // 2).numpy())
        self._entries, self._alive = with_room(self._entries, end, 0), with_room(self._alive, end, 0)
        self._entries[start:end] = [(change.image, change.content, change.blank) for change in new]
        self._alive[start:end] = True
        self._row_of[self._entries["image"][start:end]] = np.arange(start, end)
        self.rows = end
