"""Decides how many candidates, in the order of their estimated distances, must be scored exactly."""

from collections.abc import Callable

import numpy as np

from sceneseek.search.index import Candidates, Entries

FIRST_ROUND = 32  # the least number of candidates in the first round
FIRST_FETCH = 256  # the number of candidates that are asked of the index at first
DEEPEST = 16_384  # no more candidates are fetched once there are this many, unless near-duplicates leave the page short
MISSES = 0.001  # the expected share of a page's true results that may be missed
# The slope of the logistic curve that models the estimates' errors, whose tails are longer than a Gaussian's.
STEEPNESS = 2.1
FEWEST_FIXED = 32  # the least number of candidates that a fixed shortlist gives
SPARE_FIXED = 16  # the number of candidates that a fixed shortlist gives beyond the end of a page


class Shortlist:
    """Hands out one variant's candidates in rounds, best first. `estimate(n)` gives the best n candidates."""

    def __init__(self, estimate: Callable[[int], Candidates]) -> None:
        self._estimate, self._handed_out = estimate, 0
        self._fetch(FIRST_FETCH)

    def next_round(self, bound: float, size: int, exact: Callable[[int], float]) -> Entries:
        """Give the next candidates to score, or none once more are unlikely to change the page.

        The page has `size` places, and so far ends at the distance `bound`. `exact` gives the distance of each content
        that has been handed out.
        """
        # The largest size of this round. It is used in full if the errors so far cannot say how many are needed.
        wanted = max(FIRST_ROUND, self._handed_out, size)
        needed = self._count_needed(bound, size, exact) if self._handed_out and bound < np.inf else None
        if needed == 0:
            wanted = 0
        elif needed is not None:
            wanted = min(wanted, max(needed, FIRST_ROUND // 2))
        start, end = self._handed_out, self._handed_out + wanted
        if end > len(self._entries) and not self._complete and (len(self._entries) < DEEPEST or bound == np.inf):
            self._fetch(8 * len(self._entries))
            start = 0  # equal estimates may have changed places
        self._handed_out = min(end, len(self._entries))
        return self._entries[start : self._handed_out]

    def _fetch(self, count: int) -> None:
        self._entries, self._estimates = self._estimate(count)
        self._complete = len(self._entries) < count

    def _count_needed(self, bound: float, size: int, exact: Callable[[int], float]) -> int | None:
        """Count the further candidates that must be scored to keep the page's expected loss under `MISSES`.

        The errors of the estimates so far give each further candidate's chance of lying within the bound, and so of
        belonging on the page. Returns None if there are too few errors to go by.
        """
        contents, first = np.unique(self._entries["content"][: self._handed_out], return_index=True)
        errors = np.fromiter(map(exact, contents.tolist()), float) - self._estimates[first]
        errors = np.sort(errors[np.isfinite(errors)])
        if len(errors) < FIRST_ROUND // 2:
            return None
        # The median error, and the errors one standard deviation to either side.
        low, middle, high = (errors[int(share * len(errors))] for share in (0.16, 0.5, 0.84))
        margins = (bound - middle - self._estimates[self._handed_out - 1 :]) / ((high - low) / 2 + 1e-12)
        chances = (1 + np.tanh(margins * STEEPNESS / 2)) / 2
        # As many candidates again are assumed to lie beyond the fetched ones, each with the last one's chance.
        unfetched_loss = 0 if self._complete else chances[-1] * len(self._entries)
        # The expected number of missed results if scoring stopped before each candidate, from the last backwards.
        expected_losses = np.flip(chances[1:]).cumsum() + unfetched_loss
        needed = int(np.count_nonzero(expected_losses > MISSES * size))
        return max(needed, 1) if unfetched_loss > MISSES * size else needed


class FixedShortlist(Shortlist):
    """Hands out a set number of candidates for each page, without judging the estimates. Searches for crops use it."""

    def __init__(self, estimate: Callable[[int], Candidates]) -> None:
        super().__init__(estimate)
        self._depth = 0  # the end of the current page
        self._page_begins = True  # whether that page has yet to get a round

    def next_round(self, bound: float, size: int, exact: Callable[[int], float]) -> Entries:
        if self._page_begins:
            self._depth += size
        start, end = self._handed_out, max(FEWEST_FIXED, self._depth + SPARE_FIXED)
        if bound == np.inf:  # the page is still short
            end = max(end, self._handed_out + size)
        if end > len(self._entries) and not self._complete:
            self._fetch(2 * end)
            start = 0  # a longer list may start with other candidates
        self._handed_out = min(max(end, start), len(self._entries))
        self._page_begins = start == self._handed_out
        return self._entries[start : self._handed_out]
