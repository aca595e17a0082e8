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
from sceneseek.search.index import Estimated, Index
from sceneseek.search.measures import Scores
from sceneseek.search.rerank import Measure
from sceneseek.signals.codes import Codes
from sceneseek.signals.query import Query, Score

NEIGHBOURS = 256  # whole frames, whose crops get a start on the others
HEAD_START = 0.2  # the factor on the distance of the nearest one's window; it rises to 1 for the last
RECHECKED = 1 / 8  # the share of the candidates that lead after a quick search of windows, and get a thorough one
FEWEST_RECHECKED = 96

Encode = Callable[[Mapping[int, Box]], tuple[list[int], Codes]]


@dataclass(frozen=True)
class ByCrops:
    """The distance of a photo is that of its best window."""

    index: Index
    croppers: list[Cropper]  # for each variant

    @property
    def variants(self) -> int:
        return len(self.croppers)

    def estimate(self, variant: int, allowed: AllowedRows, count: int) -> Estimated:
        cropper = self.croppers[variant]
        rows = cropper.likeliest(allowed, count)
        distances = cropper.best_windows(rows, quick=True)[0]
        leading = _to_recheck(distances)
        distances[leading] = cropper.best_windows(rows[leading])[0]
        return _best(self.index, rows, distances, count)

    def scores(self, images: Mapping[int, int]) -> Scores:
        contents, rows = _rows(self.index, images)
        by_row = np.transpose([cropper.best_windows(rows)[0] for cropper in self.croppers]).tolist()
        return {content: [Score(each, {}) for each in own] for content, own in zip(contents, by_row, strict=True)}


@dataclass(frozen=True)
class ByEncodedCrops:
    """Windows that have the examples' maps lead, and are then encoded and compared with the examples themselves.

    Each photo is encoded once, for the variant whose window is nearest. So all variants have the same candidates.
    """

    index: Index
    croppers: list[Cropper]  # this and the next two are for each variant
    queries: list[Query]
    paints: list[Cropper]  # whose distance is added; none without paint
    whole_frames: Measure
    encode: Encode
    _leaders: dict[tuple[AllowedRows, int], Estimated] = field(default_factory=dict)

    @property
    def variants(self) -> int:
        return len(self.queries)

    def estimate(self, variant: int, allowed: AllowedRows, count: int) -> Estimated:
        if (allowed, count) not in self._leaders:
            self._leaders[allowed, count] = self._lead(allowed, count)
        return self._leaders[allowed, count]

    def scores(self, images: Mapping[int, int]) -> Scores:
        contents, rows = _rows(self.index, images)
        _, variants, windows = self._nearest(rows)
        ids = [images[content] for content in contents]
        found, codes = self.encode(dict(zip(ids, self.croppers[0].boxes(rows, windows), strict=True)))
        by_variant = [dict(zip(found, query.scores(codes), strict=True)) for query in self.queries if found]
        added = [paint.distances(rows, windows) for paint in self.paints]
        scores = {}
        for n, (content, image, variant) in enumerate(zip(contents, ids, variants.tolist(), strict=True)):
            if image in found:
                score = by_variant[variant][image]
                if added:
                    score = score.plus(float(added[variant][n]))
                scores[content] = [score if other == variant else Score(math.inf, {}) for other in range(self.variants)]
        return scores

    def _lead(self, allowed: AllowedRows, count: int) -> Estimated:
        """Find the photos whose crops are to be encoded.

        The maps know nothing of lines or texture, so photos that are alike as whole frames are moved ahead.
        """
        factors = self._head_starts(allowed)
        likeliest = [cropper.likeliest(allowed, count) for cropper in self.croppers]
        rows = np.unique(np.concatenate([*likeliest, np.fromiter(factors, np.intp)]))
        starts = np.array([factors.get(row, 1) for row in rows.tolist()])
        distances = starts * self._nearest(rows, quick=True)[0]
        leading = _to_recheck(distances)
        distances[leading] = starts[leading] * self._nearest(rows[leading])[0]
        return _best(self.index, rows, distances, count)

    def _head_starts(self, allowed: AllowedRows) -> dict[int, float]:
        """Give a factor under 1 to each row that is among a variant's nearest whole frames."""
        factors: dict[int, float] = {}
        for variant in range(self.variants):
            entries, _ = self.whole_frames.estimate(variant, allowed, NEIGHBOURS)
            for rank, row in enumerate(self.index.rows_of(entries["image"]).tolist(), 1):
                factors[row] = min(factors.get(row, 1), HEAD_START ** (1 - math.log(rank, NEIGHBOURS)))
        factors.pop(-1, None)  # an image that has just left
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
    return distances.argsort(kind="stable")[: max(FEWEST_RECHECKED, int(RECHECKED * len(distances)))]


def _best(index: Index, rows: Rows, distances: Floats, count: int) -> Estimated:
    order = distances.argsort(kind="stable")[:count]
    return index.entries.take(rows[order]), distances[order].astype(np.float32)


def _rows(index: Index, images: Mapping[int, int]) -> tuple[list[int], Rows]:
    """Give the keys of those images that have a row, and their rows."""
    rows = index.rows_of(list(images.values()))
    return [key for key, row in zip(images, rows.tolist(), strict=True) if row >= 0], rows[rows >= 0]
