"""Ranks candidates by their exact distances, a page at a time."""

import functools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import Protocol

import numpy as np

from sceneseek.runtime.abandoning import stop_if_abandoned
from sceneseek.runtime.workers import parallel_map
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.index import Candidates, Entries, Index
from sceneseek.search.shortlist import FixedShortlist, Shortlist
from sceneseek.search.stacks import LARGEST_STACK, Stacks
from sceneseek.signals.query import Score

MIRRORED = 1  # the variant of a query that is flipped left to right; variant 0 is the query as it is

CHUNK = 128  # codes that one thread reads and scores at once
LARGE_LIBRARY = 250_000  # images; beyond that, their codes are often not in the system's disk cache
SMALL_CHUNK = 16  # codes at once in a short round of a large library, so that several reads from disk overlap
EXHAUSTIVE_BATCH = 8192  # images that an exact search scores before it drops all but the best


class Measure(Protocol):
    """What a search ranks by. It has a variant for the query as it is, and with `mirror` one for its flip."""

    @property
    def variant_count(self) -> int: ...

    def estimate(self, variant: int, allowed: AllowedRows, count: int) -> Candidates:
        """Find the `count` allowed rows that are likeliest to be best for one variant."""

    def scores(self, images: Mapping[int, int]) -> Mapping[int, Sequence[Score]]:
        """Score some contents exactly, for each variant. `images` has the id of an image for each content.

        Contents that are missing from the returned mapping are left out of the results.
        """


@dataclass(slots=True)
class Hit:
    distance: float
    image: int
    content: int
    variant: int  # the variant of the query that the image is closest to
    score: Score
    duplicates: list[int] = field(default_factory=list)


class Ranking:
    """Orders the allowed images by their least distance to any variant of the query."""

    def __init__(
        self,
        measure: Measure,
        index: Index,
        allowed: AllowedRows,
        excluded: Collection[int],
        stacks: Stacks | None,
        shortlist: type[Shortlist] = Shortlist,
    ) -> None:
        self._shortlist_class = shortlist
        self._measure, self._index, self._allowed, self._stacks = measure, index, allowed, stacks
        self._returned = set(excluded)  # the images on earlier pages, as results or in their stacks
        self._seen = set(excluded)  # the returned images and the waiting ones
        self._scores: dict[int, Sequence[Score]] = {}  # by content, so that images of one content tie exactly
        self._waiting: list[Hit] = []  # scored but on no page yet, best first
        self._shortlists: list[Shortlist] | None = None  # None until the first page; empty after `score_all`

    def score_all(self, keep: int) -> None:
        """Skip the shortlist. Memory stays bounded by forgetting all but the best `keep`."""
        if self._shortlist_class is FixedShortlist:  # crops, whose measure already estimates every row exactly
            return
        self._shortlists, members = [], self._index.members(self._allowed)
        members = members[np.argsort(members["content"], kind="stable")]
        for start in range(0, len(members), EXHAUSTIVE_BATCH):
            part = members[start : start + EXHAUSTIVE_BATCH]
            self._score(part, map)  # on one core, to leave the rest to other searches
            del self._waiting[keep + (LARGEST_STACK if self._stacks else 0) :]
            last = int(part["content"][-1])  # the next part may have more images of this content
            self._scores = {last: self._scores[last]}

    def next_page(self, size: int) -> list[Hit]:
        """Give the best images that are left. An image that belonged on an earlier page comes first, so none is lost.

        Each round scores more candidates. It ends when no shortlist expects to beat the page's last distance, `bound`.
        """
        if self._shortlists is None:
            estimates = (
                functools.partial(self._measure.estimate, n, self._allowed) for n in range(self._measure.variant_count)
            )
            self._shortlists = list(map(self._shortlist_class, estimates))
        while True:
            page = self._collapsed_page(size, self._stacks) if self._stacks else self._waiting[:size]
            bound = page[-1].distance if len(page) == size else math.inf
            rounds = [
                shortlist.next_round(bound, size, self._distance_to(variant))
                for variant, shortlist in enumerate(self._shortlists)
            ]
            if not any(map(len, rounds)):
                break
            self._score(np.concatenate(rounds), parallel_map)
        if self._stacks:
            page = self._promote_best_copies(page, self._stacks)
        self._returned.update(image for hit in page for image in (hit.image, *hit.duplicates))
        self._seen |= self._returned
        self._waiting = [hit for hit in self._waiting if hit.image not in self._returned]
        return page

    def _distance_to(self, variant: int) -> Callable[[int], float]:
        return lambda content: self._scores[content][variant].distance

    def _score(self, entries: Entries, mapper: Callable[..., Iterable[Mapping[int, Sequence[Score]]]]) -> None:
        """Score some entries, and let them wait for a page. `mapper` is `map` or `parallel_map`."""
        stop_if_abandoned()
        contents = entries["content"].tolist()
        new = {content: image for image, content, _is_blank in entries.tolist() if content not in self._scores}
        size = SMALL_CHUNK if len(new) <= CHUNK and self._index.rows > LARGE_LIBRARY else CHUNK
        # Contents that the measure leaves out keep an infinite distance.
        self._scores.update(dict.fromkeys(new, [Score(math.inf, {})] * self._measure.variant_count))
        for scores in mapper(self._measure.scores, list(map(dict, batched(new.items(), size)))):
            self._scores.update(scores)
        for image, content in zip(entries["image"].tolist(), contents, strict=True):
            distance, variant = min((score.distance, n) for n, score in enumerate(self._scores[content]))
            if image not in self._seen and distance < math.inf:
                self._seen.add(image)
                self._waiting.append(Hit(distance, image, content, variant, self._scores[content][variant]))
        self._waiting.sort(key=lambda hit: (hit.distance, hit.image))

    def _promote_best_copies(self, page: list[Hit], stacks: Stacks) -> list[Hit]:
        """Put the largest copy in each stack at its head. The stack keeps its distance, so the order stays."""
        copies = {hit.image: stacks.best_copy(hit.content, hit.duplicates) for hit in page if hit.duplicates}
        if any(map(len, copies.values())):
            self._score(np.concatenate(list(copies.values())), parallel_map)
        scored = {hit.image: hit for hit in self._waiting}

        def promoted(hit: Hit) -> Hit:
            best = copies[hit.image]["image"].tolist() if hit.duplicates else []
            if not best or best[0] not in scored:  # the measure may leave it out
                return hit
            others = sorted({hit.image, *hit.duplicates} - {best[0]})
            return replace(scored[best[0]], distance=hit.distance, duplicates=others)

        return [promoted(hit) for hit in page]

    def _collapsed_page(self, size: int, stacks: Stacks) -> list[Hit]:
        """Take the best waiting images, each with those of its copies that are in no earlier stack."""
        leaders: list[Hit] = []
        taken = set(self._returned)
        stacks.prepare([hit.content for hit in self._waiting[: 2 * size]])
        for hit in self._waiting:
            if len(leaders) < size and hit.image not in taken:
                leaders.append(replace(hit, duplicates=sorted(stacks.of(hit.image, hit.content) - taken)))
                taken.update([hit.image, *leaders[-1].duplicates])
        return leaders
