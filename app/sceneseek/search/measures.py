"""What a search can rank by: examples, paint, both, or a colour. Each is a `rerank.Measure`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog import codes
from sceneseek.catalog.database import Database
from sceneseek.catalog.models import StoredModel
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.index import Candidates, Index
from sceneseek.signals.query import Query, Score

Scores = Mapping[int, Sequence[Score]]  # for each content, its score in each variant


@dataclass(frozen=True)
class ByScan:
    """Ranks by a distance that is known for every row: from paint, or from a colour."""

    index: Index
    distances: list[NDArray[np.float32]]  # for each variant, every row's distance

    @property
    def variant_count(self) -> int:
        return len(self.distances)

    def estimate(self, variant: int, allowed: AllowedRows, count: int) -> Candidates:
        return self.index.least(self.distances[variant], allowed, count)

    def scores(self, images: Mapping[int, int]) -> Scores:
        rows = zip(images, self.index.rows_of(list(images.values())).tolist(), strict=True)
        known = {content: row for content, row in rows if 0 <= row < min(map(len, self.distances))}
        return {content: [Score(float(each[row]), {}) for each in self.distances] for content, row in known.items()}


@dataclass(frozen=True)
class ByExamples:
    """Ranks by the distance from example pictures. Their sketches estimate it, and their codes give it exactly."""

    database: Database
    model: StoredModel  # with just the signals that the queries need
    index: Index
    queries: list[Query]
    paint: ByScan | None  # the distance from any paint, which is added to the distance from the examples

    @property
    def variant_count(self) -> int:
        return len(self.queries)

    def estimate(self, variant: int, allowed: AllowedRows, count: int) -> Candidates:
        extra = self.paint.distances[variant] if self.paint else None
        return self.index.shortlist(self._probes[variant], extra, allowed, count)

    def scores(self, images: Mapping[int, int]) -> Scores:
        with self.database.read() as connection:  # its own, since several threads read at once
            found, stored = codes.read(connection, self.model, list(images))
        by_variant = [query.scores(stored) for query in self.queries if found]
        example_scores = dict(zip(found, zip(*by_variant, strict=True), strict=True))
        if not self.paint:
            return example_scores
        paint_scores = self.paint.scores({content: images[content] for content in example_scores})
        return {
            content: [
                score.plus(paint.distance) for score, paint in zip(example_scores[content], by_paint, strict=True)
            ]
            for content, by_paint in paint_scores.items()
        }

    @cached_property
    def _probes(self) -> list[NDArray[np.float32]]:
        return [query.probe().cpu().numpy() for query in self.queries]
