"""Finds what `collapse` folds into a result: its copies, and the other frames of its burst.

They are looked up in the whole library, however far down they would rank. So a stack is complete on the page that
shows it, and no later page has anything to add to it.
"""

import bisect
import functools
import itertools
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog import fingerprints
from sceneseek.catalog.database import Database
from sceneseek.catalog.fingerprints import Traits
from sceneseek.catalog.store import Store
from sceneseek.imaging import sameness
from sceneseek.imaging.fingerprint import ALIKE, ALIKE_BITS, LENGTH, directions
from sceneseek.runtime.workers import parallel_map
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.index import Entries, Index

LARGEST_STACK = 32_768  # the most images that are looked up as possible copies of one result
COMPARISONS = 4096  # the most thumbnail comparisons in one search; after that, only files with equal bytes are stacked
SPARE_REFUSALS = 3  # a result's candidates are tried until the mismatches outnumber the matches by this many
# The longest pause between two frames of a burst, and the furthest that a frame may be from the result.
BURST_GAP, BURST_REACH = timedelta(seconds=3), timedelta(seconds=30)


class ThumbnailComparer:
    """Compares thumbnails, and remembers the answers, since the next page and the next search will ask again."""

    def __init__(self, store: Store) -> None:
        self._store, self._remembered = store, functools.lru_cache(2**15)(self._compare)

    def belong_together(self, first: str, second: str, in_one_burst: bool) -> bool:
        """Say whether two contents, given by their hashes, are copies or are alike frames of one burst."""
        return self._remembered(min(first, second), max(first, second), in_one_burst)

    def _compare(self, first: str, second: str, in_one_burst: bool) -> bool:
        a, b = self._store.thumbnail(first), self._store.thumbnail(second)
        return (in_one_burst and sameness.mostly_agree(a, b, sameness.BURST_SHARE)) or sameness.mismatch(a, b) < 1


class FingerprintTable:
    """Holds the fingerprints that one search has read, as one matrix.

    Every frame from a fixed camera is a candidate for every other, so each result asks about the same thousands.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._row_of: dict[int, int] = {}  # by content
        self._directions = np.zeros((0, LENGTH), np.float32)

    def likeness(self, fingerprint: bytes, contents: list[int]) -> NDArray[np.float32]:
        """Give each content's cosine similarity to a fingerprint. A content without a fingerprint gets 0."""
        new = [content for content in contents if content not in self._row_of]
        if new:
            with self._database.read() as connection:
                stored = fingerprints.read_fingerprints(connection, new)
            self._row_of.update(zip(new, itertools.count(len(self._directions))))
            added = directions(stored.get(content, bytes(LENGTH)) for content in new)
            self._directions = np.concatenate([self._directions, added])
        rows = [self._row_of[content] for content in contents]
        return np.asarray(np.einsum("nd,d->n", self._directions, directions([fingerprint])[0])[rows])


class Stacks:
    """Finds the stacks of one search."""

    def __init__(self, database: Database, comparer: ThumbnailComparer, index: Index, allowed: AllowedRows) -> None:
        self._database, self._comparer, self._index, self._allowed = database, comparer, index, allowed
        self._traits: dict[int, Traits] = {}  # by content
        self._bursts: dict[int, list[int]] = {}  # for each prepared content, the images in its burst
        self._stacks: dict[int, set[int]] = {}  # by content
        self._fingerprints = FingerprintTable(database)
        self._comparisons = 0

    def prepare(self, contents: Collection[int]) -> None:
        """Read what `of` will need for some contents, in a few queries for all."""
        new = [content for content in contents if content not in self._bursts]
        if not new:
            return
        self._read_traits(new)
        times = {content: self._traits[content].taken for content in new if content in self._traits}
        with self._database.read() as connection:
            frames = list(fingerprints.taken_near(connection, {time for time in times.values() if time}, BURST_REACH))
        for content in new:
            time = times.get(content)
            self._bursts[content] = list(_burst_around(frames, time)) if time else []

    def of(self, image: int, content: int) -> set[int]:
        """Find the other allowed images in an image's stack."""
        if content not in self._stacks:
            self._stacks[content] = self._find(image, content)
        return self._stacks[content] - {image}

    def best_copy(self, content: int, members: Sequence[int]) -> Entries:
        """Give the index's entry for the best of a stack's members, if that is a better version of the content.

        Otherwise it gives no entry. Another frame of a burst is another picture, however large its file.
        """
        rows = self._index.rows_of(members)
        entries = self._index.entries.take(rows[rows >= 0])
        nothing = entries[:0]
        leader = self._traits.get(content)
        if leader is None:
            return nothing
        self._read_traits(entries["content"].tolist())
        known = {other: self._traits[other] for other in entries["content"].tolist() if other in self._traits}
        better = [other for other, traits in known.items() if traits.quality > leader.quality]
        for other in sorted(better, key=lambda other: known[other].quality, reverse=True):
            if self._are_copies(leader, known[other]):
                return entries.compress(entries["content"] == other)[:1]
        return nothing

    def _are_copies(self, first: Traits, second: Traits) -> bool:
        one, other = directions([first.fingerprint, second.fingerprint])
        return bool(one @ other >= ALIKE) and self._comparer.belong_together(first.sha256, second.sha256, False)

    def _find(self, image: int, content: int) -> set[int]:
        """Find all images in a content's stack. The candidates are its burst, and the images with a near hash."""
        self.prepare([content])
        burst = self._index.among(self._bursts[content], self._allowed)
        entries = np.concatenate([burst, self._index.alike(image, ALIKE_BITS, LARGEST_STACK, self._allowed)])
        others = np.setdiff1d(entries["content"], [content])
        members = [content]
        if len(others) and content in self._traits:
            members += self._confirmed(self._traits[content], others, burst["content"])
        return set(entries["image"][np.isin(entries["content"], members)].tolist())

    def _confirmed(self, leader: Traits, candidates: NDArray[np.int64], burst: NDArray[np.int64]) -> list[int]:
        """Find the candidates whose thumbnails agree with the leader's. The likeliest are tried first."""

        def agrees(other: int) -> bool:
            traits = self._traits.get(other)
            return traits is not None and self._comparer.belong_together(leader.sha256, traits.sha256, other in burst)

        likeness = self._fingerprints.likeness(leader.fingerprint, candidates.tolist())
        is_worth_trying = (likeness >= ALIKE) | np.isin(candidates, burst)
        waiting = candidates[is_worth_trying][np.argsort(-likeness[is_worth_trying], kind="stable")]
        confirmed: list[int] = []
        refusals_left = SPARE_REFUSALS
        while batch := waiting[: min(refusals_left, COMPARISONS - self._comparisons)].tolist():
            self._read_traits(batch)
            agreeing = list(itertools.compress(batch, parallel_map(agrees, batch)))
            refused = len(batch) - len(agreeing)
            confirmed += agreeing
            refusals_left += len(agreeing) - refused
            self._comparisons += len(batch)
            waiting = waiting[len(batch) :]
        return confirmed

    def _read_traits(self, contents: Collection[int]) -> None:
        new = [content for content in contents if content not in self._traits]
        if new:
            with self._database.read() as connection:
                self._traits |= fingerprints.read(connection, new)


def _burst_around(frames: list[tuple[datetime, int]], time: datetime) -> Iterator[int]:
    """Give the ids of the frames that lead up to a time and on from it, without a pause."""
    first, middle, end = (bisect.bisect(frames, (time + reach,)) for reach in (-BURST_REACH, timedelta(), BURST_REACH))
    for side in (frames[middle:end], frames[first:middle][::-1]):
        last = time
        for taken, image in side:
            if abs(taken - last) > BURST_GAP:
                break
            last = taken
            yield image
