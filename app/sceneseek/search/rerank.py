"""Exact ranking of a shortlist that deepens until the rest is unlikely to matter."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sceneseek.codes import Codes
from sceneseek.ranking.likeness import BURST, signatures
from sceneseek.ranking.query import Query
from sceneseek.search.index import Entries, Index, Pool

FIRST_ROUND = 48  # candidates
SHORTLIST = 8192  # the most that are scored for one view, unless near-duplicates use them up
CHUNK = 256
MISSES = 0.001  # the expected share of a page that the shortlist may lose

ReadCodes = Callable[[Sequence[int]], tuple[list[int], Codes]]  # of contents; gives those that still exist


@dataclass
class Hit:
    image: int
    content: int
    distance: float
    view: int  # which of the queries it is closest to
    duplicates: list[int] = field(default_factory=list)


@dataclass
class Shortlist:
    probe: NDArray[np.float32]
    entries: Entries
    estimates: NDArray[np.float32]
    scored: int = 0


class Ranking:
    """The images of one pool, by their least distance to any view of the query, a page at a time."""

    def __init__(
        self,
        views: Sequence[Query],
        index: Index,
        pool: Pool,
        read: ReadCodes,
        without: Collection[int],
        collapse: bool,
    ) -> None:
        self._views, self._index, self._pool, self._read, self._collapse = views, index, pool, read, collapse
        self._seen = set(without)
        self._distances: dict[int, list[float]] = {}  # by content, so that twins tie exactly
        self._signatures: dict[int, Tensor] = {}
        self._waiting: list[tuple[float, int, int, int]] = []  # distance, image, content, view
        self._given: list[Hit] = []
        self._lists: list[Shortlist] | None = None
        self._exhaustive = False

    def score_all(self, keep: int) -> None:
        """Skip the shortlist. Memory stays bounded by forgetting all but the best `keep`."""
        self._lists, self._exhaustive = [], True
        members = np.sort(self._index.members(self._pool), order="content")
        keep += SHORTLIST * 4 * self._collapse
        for part in _chunks(members, SHORTLIST):
            self._score(part)
            del self._waiting[keep:]
            kept = {content for _, _, content, _ in self._waiting} | {int(part["content"][-1])}
            self._distances = {content: row for content, row in self._distances.items() if content in kept}
            self._signatures = {content: row for content, row in self._signatures.items() if content in kept}

    def next_page(self, size: int) -> list[Hit]:
        """The best images not yet given. One that an earlier page missed leads this one, so none is ever skipped."""
        if self._lists is None:
            probes = (view.probe().cpu().numpy() for view in self._views)
            self._lists = [Shortlist(probe, *self._index.shortlist(probe, SHORTLIST, self._pool)) for probe in probes]
        while True:
            leaders = self._leaders(size)
            bound = leaders[-1][0] if len(leaders) == size else np.inf
            doubtful = [
                (view, depth) for view, _ in enumerate(self._lists) if (depth := self._deeper(view, bound, size))
            ]
            if not doubtful:
                return self._give(leaders)
            for view, depth in doubtful:
                shortlist = self._lists[view]
                self._score(shortlist.entries[shortlist.scored : depth])
                shortlist.scored = depth

    def _deeper(self, view: int, bound: float, size: int) -> int | None:
        """How far a shortlist must be scored to find what lies within `bound`; None if it is far enough."""
        assert self._lists
        shortlist = self._lists[view]
        scored, length = shortlist.scored, len(shortlist.entries)
        if scored == length:
            if length >= self._pool.size or length % SHORTLIST or bound < np.inf:
                return None
            entries, estimates = self._index.shortlist(shortlist.probe, 4 * length, self._pool)
            self._lists[view] = Shortlist(shortlist.probe, entries, estimates)
            return min(len(entries), 2 * length)
        most = min(length, max(FIRST_ROUND, 2 * scored, scored + size))
        if scored < FIRST_ROUND or bound == np.inf:
            return most
        # The errors of the estimates so far say how likely each later candidate is to be within the bound.
        contents, first = np.unique(shortlist.entries["content"][:scored], return_index=True)
        errors = (
            np.array([self._distances[content][view] for content in contents.tolist()]) - shortlist.estimates[first]
        )
        errors = errors[np.isfinite(errors)]
        if len(errors) < FIRST_ROUND // 2:
            return most
        low, middle, high = np.percentile(errors, (16, 50, 84))
        margins = (bound - middle - shortlist.estimates[scored:]) / ((high - low) / 2 + 1e-12)
        chances = torch.sigmoid(
            torch.from_numpy(margins) * LOGISTIC
        ).numpy()  # errors have longer tails than a Gaussian
        needed = np.count_nonzero(chances[::-1].cumsum() > MISSES * size)
        return min(most, scored + max(int(needed), FIRST_ROUND // 2)) if needed else None

    def _score(self, entries: Entries) -> None:
        fresh = [content for content in dict.fromkeys(entries["content"].tolist()) if content not in self._distances]
        for part in _chunks(np.array(fresh, np.int64), CHUNK):
            self._distances.update(dict.fromkeys(part.tolist(), [np.inf] * len(self._views)))
            found, codes = self._read(part.tolist())
            if found:
                self._distances.update(
                    zip(found, torch.stack([view.distances(codes) for view in self._views], 1).tolist(), strict=True)
                )
                if self._collapse:
                    self._signatures.update(zip(found, signatures(self._views[0].model, codes).cpu(), strict=True))
        for image, content in zip(entries["image"].tolist(), entries["content"].tolist(), strict=True):
            distances = self._distances[content]
            if image not in self._seen and (distance := min(distances)) < np.inf:
                self._seen.add(image)
                self._waiting.append((distance, image, content, distances.index(distance)))
        self._waiting.sort()

    def _leaders(self, size: int) -> list[tuple[float, int, int, int]]:
        """The best waiting images, less any that is a near-duplicate of a better one."""
        if not (self._collapse and self._waiting):
            return self._waiting[:size]
        waiting, leaders = (
            self._stack([content for _, _, content, _ in self._waiting]),
            list[tuple[float, int, int, int]](),
        )
        free = (
            (waiting @ self._stack([hit.content for hit in self._given]).T < BURST).all(1)
            if self._given
            else torch.ones(len(waiting), dtype=torch.bool)
        )
        while len(leaders) < size and free.any():
            first = int(free.byte().argmax())
            leaders.append(self._waiting[first])
            free &= waiting @ waiting[first] < BURST
            free[first] = False
        return leaders

    def _give(self, leaders: list[tuple[float, int, int, int]]) -> list[Hit]:
        page = [Hit(image, content, distance, view) for distance, image, content, view in leaders]
        given = set(leaders)
        self._given += page
        self._waiting = [candidate for candidate in self._waiting if candidate not in given]
        if self._collapse and self._given and self._waiting:
            alike = (
                self._stack([content for _, _, content, _ in self._waiting])
                @ self._stack([hit.content for hit in self._given]).T
                >= BURST
            )
            folded, leader = alike.any(1).tolist(), alike.byte().argmax(1).tolist()
            for candidate, is_folded, number in zip(self._waiting, folded, leader, strict=True):
                if is_folded:
                    self._given[number].duplicates.append(candidate[1])
            self._waiting = [
                candidate for candidate, is_folded in zip(self._waiting, folded, strict=True) if not is_folded
            ]
        return page

    def _stack(self, contents: list[int]) -> Tensor:
        return torch.stack([self._signatures[content] for content in contents])


LOGISTIC = 2.2


def _chunks(array: Entries, size: int) -> Iterator[Entries]:
    return (array[start : start + size] for start in range(0, len(array), size))
