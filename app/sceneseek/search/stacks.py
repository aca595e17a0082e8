"""What `collapse` folds into a result: its copies, and the other frames of its burst.

They are looked up in the whole library, however far down they would rank. So a stack is complete on the page that
shows it, and no later page has anything to add to it.
"""

import bisect
import collections
import functools
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from sceneseek.catalog import fingerprints
from sceneseek.catalog.database import Database
from sceneseek.catalog.fingerprints import Traits
from sceneseek.catalog.store import Store
from sceneseek.imaging import sameness
from sceneseek.imaging.fingerprint import ALIKE, ALIKE_BITS, directions
from sceneseek.runtime.workers import spread
from sceneseek.search.flat import Pool
from sceneseek.search.index import Entries, Index

LARGEST_STACK = 32_768  # images
COMPARISONS = 4096  # of thumbnails, in one search; after that, only files with equal bytes are stacked
DOUBTS = 3  # the refusals beyond its confirmations, after which a result's less likely candidates are left alone
BURST_GAP, BURST_REACH = timedelta(seconds=3), timedelta(seconds=30)  # from one frame to the next, and to the furthest


class Verdicts:
    """Compares thumbnails, and remembers the answers, since the next page and the next search will ask again."""

    def __init__(self, store: Store) -> None:
        self._store, self._remembered = store, functools.lru_cache(2**15)(self._compare)

    def belong_together(self, first: str, second: str, in_one_burst: bool) -> bool:
        return self._remembered(min(first, second), max(first, second), in_one_burst)

    def _compare(self, first: str, second: str, in_one_burst: bool) -> bool:
        a, b = self._store.thumbnail(first), self._store.thumbnail(second)
        return (in_one_burst and sameness.mostly_agree(a, b, sameness.BURST_SHARE)) or sameness.mismatch(a, b) < 1


class Stacks:
    """Finds the stacks of one search."""

    def __init__(self, database: Database, verdicts: Verdicts, index: Index, pool: Pool) -> None:
        self._database, self._verdicts, self._index, self._pool = database, verdicts, index, pool
        self._traits: dict[int, Traits] = {}  # by content
        self._bursts: dict[int, list[int]] = {}  # the images taken in one run with each prepared content
        self._stacks: dict[int, set[int]] = {}  # by content
        self._comparisons = 0

    def prepare(self, contents: Collection[int]) -> None:
        """Read what `of` will need for some contents, in a few queries for all."""
        if new := [content for content in contents if content not in self._bursts]:
            self._read_traits(new)
            times = {content: taken for content in new if (own := self._traits.get(content)) and (taken := own.taken)}
            with self._database.read() as connection:
                frames = list(fingerprints.taken_near(connection, set(times.values()), BURST_REACH))
            self._bursts |= {content: list(_run(frames, times[content])) if content in times else [] for content in new}

    def of(self, image: int, content: int) -> set[int]:
        """The other images in the pool that belong with one."""
        if content not in self._stacks:
            self._stacks[content] = self._find(image, content)
        return self._stacks[content] - {image}

    def best_copy(self, content: int, members: Sequence[int]) -> Entries:
        """The index's entry for the best of a stack's members, if that is a better version of the content itself.

        Otherwise it gives no entry. Another frame of a burst is another picture, however large its file.
        """
        rows = self._index.rows_of(members)
        entries = self._index.entries.take(rows[rows >= 0])
        nothing = entries[:0]
        own = self._traits.get(content)
        if own is None:
            return nothing
        known = {other: self._traits[other] for other in entries["content"].tolist() if other in self._traits}
        better = [other for other, traits in known.items() if traits.quality > own.quality]
        for other in sorted(better, key=lambda other: known[other].quality, reverse=True):
            if self._are_copies(own, known[other]):
                return entries.compress(entries["content"] == other)[:1]
        return nothing

    def _are_copies(self, first: Traits, second: Traits) -> bool:
        one, other = directions([first.fingerprint, second.fingerprint])
        return bool(one @ other >= ALIKE) and self._verdicts.belong_together(first.sha256, second.sha256, False)

    def _find(self, image: int, content: int) -> set[int]:
        self.prepare([content])
        burst = self._index.among(self._bursts[content], self._pool)
        holders = collections.defaultdict(set)
        for entries in (burst, self._index.alike(image, ALIKE_BITS, LARGEST_STACK, self._pool)):
            for other, other_content, _ in entries.tolist():
                holders[other_content].add(other)
        stack = holders.pop(content, set())
        if holders and content in self._traits:
            stack.update(*map(holders.__getitem__, self._confirmed(content, holders, set(burst["content"].tolist()))))
        return stack

    def _confirmed(self, content: int, candidates: Collection[int], burst: set[int]) -> list[int]:
        """Those of the candidates whose thumbnails agree with a content's. The likeliest are tried first."""
        self._read_traits(candidates)
        own, known = self._traits[content], [other for other in candidates if other in self._traits]
        likeness = directions(self._traits[other].fingerprint for other in known) @ directions([own.fingerprint])[0]
        ranked = sorted(zip(-likeness, known, strict=True))
        waiting = [other for cost, other in ranked if other in burst or -cost >= ALIKE]
        confirmed, credit = list[int](), DOUBTS
        while some := waiting[: min(credit, COMPARISONS - self._comparisons)]:
            verdicts = spread(
                lambda other: self._verdicts.belong_together(own.sha256, self._traits[other].sha256, other in burst),
                some,
            )
            confirmed += (other for other, verdict in zip(some, verdicts, strict=True) if verdict)
            credit += 2 * sum(verdicts) - len(some)
            self._comparisons += len(some)
            del waiting[: len(some)]
        return confirmed

    def _read_traits(self, contents: Collection[int]) -> None:
        with self._database.read() as connection:
            self._traits |= fingerprints.read(connection, (each for each in contents if each not in self._traits))


def _run(frames: list[tuple[datetime, int]], time: datetime) -> Iterator[int]:
    """The ids of the frames that lead up to a time and on from it, without a pause."""
    first, middle, end = (bisect.bisect(frames, (time + reach,)) for reach in (-BURST_REACH, timedelta(), BURST_REACH))
    for side in (frames[middle:end], frames[first:middle][::-1]):
        last = time
        for taken, image in side:
            if abs(taken - last) > BURST_GAP:
                break
            last = taken
            yield image
