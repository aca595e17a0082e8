"""Decides how many candidates, in the order of their estimated distances, must be scored exactly."""

from collections.abc import Callable

import numpy as np

from sceneseek.search.index import Candidates, Entries

FIRST_ROUND = 32  # candidates
FIRST_FETCH = 256  # candidates that are asked of the index at first
DEEPEST = 16_384  # unless near-duplicates leave the page short
MISSES = 0.001  # the share of a page that may be lost, in expectation
STEEPNESS = 2.1  # of the logistic curve that stands for the estimates' errors, whose tails are longer than a Gaussian's
FEWEST_FIXED = 32  # candidates that a fixed shortlist gives for a first page
SPARE_FIXED = 16  # and beyond the end of any page


class Shortlist:
    """Hands out one variant's candidates in rounds, best first. `estimate` gives as many as it is asked for."""

    def __init__(self, estimate: Callable[[int], Candidates]) -> None:
        self._estimate, self._given = estimate, 0
        self._fetch(FIRST_FETCH)

    def next_round(self, bound: float, size: int, exact: Callable[[int], float]) -> Entries:
        """Give the next candidates to score, or none once more are unlikely to change the page.

        The page has `size` places, and so far ends at the distance `bound`. `exact` gives the distance of each content
        that has been handed out.
        """
        wanted = max(FIRST_ROUND, self._given, size)  # at most, and whenever the errors cannot say
        doubtful = self._count_doubtful(bound, size, exact) if self._given and bound < np.inf else None
        if doubtful == 0:
            wanted = 0
        elif doubtful is not None:
            wanted = min(wanted, max(doubtful, FIRST_ROUND // 2))
        start, end = self._given, self._given + wanted
        if end > len(self._entries) and not self._complete and (len(self._entries) < DEEPEST or bound == np.inf):
            self._fetch(8 * len(self._entries))
            start = 0  # equal estimates may have changed places
        self._given = min(end, len(self._entries))
        return self._entries[start : self._given]

    def _fetch(self, count: int) -> None:
        self._entries, self._estimates = self._estimate(count)
        self._complete = len(self._entries) < count

    def _count_doubtful(self, bound: float, size: int, exact: Callable[[int], float]) -> int | None:
        """Count the further candidates that must be scored to keep the page's expected loss under `MISSES`.

        The errors of the estimates so far say how likely each is to lie within the bound. With too few errors to go by,
        the answer is None.
        """
        contents, first = np.unique(self._entries["content"][: self._given], return_index=True)
        errors = np.fromiter(map(exact, contents.tolist()), float) - self._estimates[first]
        errors = np.sort(errors[np.isfinite(errors)])
        if len(errors) < FIRST_ROUND // 2:
            return None
        low, middle, high = (errors[int(share * len(errors))] for share in (0.16, 0.5, 0.84))
        margins = (bound - middle - self._estimates[self._given - 1 :]) / ((high - low) / 2 + 1e-12)
        chances = (1 + np.tanh(margins * STEEPNESS / 2)) / 2
        beyond = 0 if self._complete else chances[-1] * len(self._entries)  # as many again that were not fetched
        loss_from_each = np.flip(chances[1:]).cumsum() + beyond  # if scoring stopped there, from the last backwards
        doubtful = int(np.count_nonzero(loss_from_each > MISSES * size))
        return max(doubtful, 1) if beyond > MISSES * size else doubtful


class FixedShortlist(Shortlist):
    """Hands out a set number of candidates for each page, without judging the estimates. Crops are ranked so."""

    def __init__(self, estimate: Callable[[int], Candidates]) -> None:
        super().__init__(estimate)
        self._depth = 0  # the end of the current page
        self._page_begins = True  # whether that page has yet to get a round

    def next_round(self, bound: float, size: int, exact: Callable[[int], float]) -> Entries:
        if self._page_begins:
            self._depth += size
        start, end = self._given, max(FEWEST_FIXED, self._depth + SPARE_FIXED)
        if bound == np.inf:  # the page is still short
            end = max(end, self._given + size)
        if end > len(self._entries) and not self._complete:
            self._fetch(2 * end)
            start = 0  # a longer list may have new leaders
        self._given = min(max(end, start), len(self._entries))
        self._page_begins = start == self._given
        return self._entries[start : self._given]
