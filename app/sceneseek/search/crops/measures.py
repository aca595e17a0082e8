"""What a search with an `aspect` ranks by. Each is a `rerank.Measure`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sceneseek.imaging.canvas import Box
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.crops.cropper import Cropper, Rows
from sceneseek.search.crops.frame import Floats
from sceneseek.search.index import Candidates, Index
from sceneseek.search.measures import Scores
from sceneseek.search.rerank import Measure
from sceneseek.signals.codes import Codes
from sceneseek.signals.query import Query, Score

NEIGHBOURS = 256  # the number of photos nearest to an example, uncropped, whose crops' distances are discounted
DISCOUNT = 0.2  # the factor on the distance for the nearest of those photos; it rises to 1 for the last
RECHECKED = 1 / 8  # after a quick search of windows, this share of the best candidates is searched again thoroughly
FEWEST_RECHECKED = 96

# Takes a box for each image id. Gives the ids of the images that could be read, and the codes of their crops.
Encode = Callable[[Mapping[int, Box]], tuple[list[int], Codes]]


@dataclass(frozen=True)
class ByCrops:
    """Ranks each photo by the distance of its best window."""

    index: Index
    croppers: list[Cropper]  # one for each variant

    @property
    def variant_count(self) -> int:
        return len(self.croppers)

    def estimate(self, variant: int, allowed: AllowedRows, count: int) -> Candidates:
        cropper = self.croppers[variant]
        rows = cropper.likeliest(allowed, count)
        distances = cropper.best_windows(rows, quick=True)[0]
        if not cropper.exact:  # an exact search has been thorough for every row already
            leading = _to_recheck(distances)
            distances[leading] = cropper.best_windows(rows[leading])[0]
        return _best(self.index, rows, distances, count)

    def scores(self, images: Mapping[int, int]) -> Scores:
        contents, rows = _rows(self.index, images)
        by_row = np.transpose([cropper.best_windows(rows)[0] for cropper in self.croppers]).tolist()
        return {content: [Score(each, {}) for each in own] for content, own in zip(contents, by_row, strict=True)}


@dataclass(frozen=True)
class ByEncodedCrops:
    """Shortlists the windows whose maps are most like the examples', and then encodes those crops and compares codes.

    Each photo is encoded once, for the variant whose window is nearest. So all variants have the same candidates.
    """

    index: Index
    croppers: list[Cropper]  # one for each variant; they all have the same frame
    queries: list[Query]  # one for each variant
    paint_croppers: list[Cropper]  # one for each variant, whose distance is added; empty without paint
    whole_frames: Measure  # compares uncropped photos with the examples
    encode: Encode
    _candidates: dict[tuple[AllowedRows, int], Candidates] = field(default_factory=dict)

    @property
    def variant_count(self) -> int:
        return len(self.queries)

    def estimate(self, variant: int, allowed: AllowedRows, count: int) -> Candidates:
        if (allowed, count) not in self._candidates:
            self._candidates[allowed, count] = self._choose_candidates(allowed, count)
        return self._candidates[allowed, count]

    def scores(self, images: Mapping[int, int]) -> Scores:
        contents, rows = _rows(self.index, images)
        _, variants, windows = self._nearest(rows)
        ids = [images[content] for content in contents]
        found, codes = self.encode(dict(zip(ids, self.croppers[0].boxes(rows, windows), strict=True)))
        if not found:
            return {}
        by_variant = [dict(zip(found, query.scores(codes), strict=True)) for query in self.queries]
        paint_distances = [paint.distances(rows, windows) for paint in self.paint_croppers]
        scores = {}
        for n, (content, image, variant) in enumerate(zip(contents, ids, variants.tolist(), strict=True)):
            if image in found:
                score = by_variant[variant][image]
                if paint_distances:
                    score = score.plus(float(paint_distances[variant][n]))
                scores[content] = [
                    score if other == variant else Score(math.inf, {}) for other in range(self.variant_count)
                ]
        return scores

    def _choose_candidates(self, allowed: AllowedRows, count: int) -> Candidates:
        """Find the photos whose crops are to be encoded.

        The maps know nothing of lines or texture, so photos that are alike as whole frames are moved ahead.
        """
        factors = self._discounts(allowed)
        likeliest = [cropper.likeliest(allowed, count) for cropper in self.croppers]
        rows = np.unique(np.concatenate([*likeliest, np.fromiter(factors, np.intp)]))
        discounts = np.array([factors.get(row, 1) for row in rows.tolist()])
        distances = discounts * self._nearest(rows, quick=True)[0]
        if not self.croppers[0].exact:  # an exact search has been thorough for every row already
            leading = _to_recheck(distances)
            distances[leading] = discounts[leading] * self._nearest(rows[leading])[0]
        return _best(self.index, rows, distances, count)

    def _discounts(self, allowed: AllowedRows) -> dict[int, float]:
        """Give a factor of at most 1 to each row that is among a variant's nearest uncropped photos."""
        factors: dict[int, float] = {}
        for variant in range(self.variant_count):
            entries, _ = self.whole_frames.estimate(variant, allowed, NEIGHBOURS)
            for rank, row in enumerate(self.index.rows_of(entries["image"]).tolist(), 1):
                factors[row] = min(factors.get(row, 1), DISCOUNT ** (1 - math.log(rank, NEIGHBOURS)))
        factors.pop(-1, None)  # `rows_of` gives -1 for an image that was removed meanwhile
        return factors

    def _nearest(self, rows: Rows, quick: bool = False) -> tuple[Floats, NDArray[np.intp], Floats]:
        """Find each row's least distance over all variants, with the variant and the window that have it."""
        by_variant = [cropper.best_windows(rows, quick) for cropper in self.croppers]
        distances, windows = map(np.array, zip(*by_variant, strict=True))
        variants = distances.argmin(0)
        return distances.min(0), variants, windows[variants, np.arange(len(rows))]


def best_boxes(cropper: Cropper, images: list[int]) -> dict[int, Box]:
    """Find the best crop of each of those images that the index still has."""
    found, rows = _rows(cropper.index, {image: image for image in images})
    return dict(zip(found, cropper.boxes(rows, cropper.best_windows(rows)[1]), strict=True))


def _to_recheck(distances: Floats) -> Rows:
    """Give the positions of the best candidates, whose windows are to be searched thoroughly."""
    return distances.argsort(kind="stable")[: max(FEWEST_RECHECKED, int(RECHECKED * len(distances)))]


def _best(index: Index, rows: Rows, distances: Floats, count: int) -> Candidates:
    order = distances.argsort(kind="stable")[:count]
    return index.entries.take(rows[order]), distances[order].astype(np.float32)


def _rows(index: Index, images: Mapping[int, int]) -> tuple[list[int], Rows]:
    """Look up a mapping's values, which are image ids. Gives the keys of those that have a row, and the rows."""
    rows = index.rows_of(list(images.values()))
    return [key for key, row in zip(images, rows.tolist(), strict=True) if row >= 0], rows[rows >= 0]
