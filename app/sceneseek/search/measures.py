"""What a search can rank by: examples, paint, both, or words. Each is a `rerank.Measure`."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog import codes, words
from sceneseek.catalog.database import Database
from sceneseek.catalog.models import StoredModel
from sceneseek.search.flat import Pool
from sceneseek.search.index import Estimated, Index
from sceneseek.search.rerank import Measure
from sceneseek.search.word_index import WordIndex
from sceneseek.signals.query import Query, Score
from sceneseek.signals.words import directions

Scores = Mapping[int, Sequence[Score]]

MOST_CHOSEN = 1000
MARGIN = 0.015  # in cosine, below the best matches of a phrase, within which a photo counts as showing it
SAME_SUBJECT = 0.08  # the cosine between two photos, less what the library has in common, above which they share one


@dataclass(frozen=True)
class ByPaint:
    index: Index
    distances: list[NDArray[np.float32]]  # of every row, for each variant

    @property
    def variants(self) -> int:
        return len(self.distances)

    def estimate(self, variant: int, pool: Pool, count: int) -> Estimated:
        return self.index.least(self.distances[variant], pool, count)

    def scores(self, images: Mapping[int, int]) -> Scores:
        rows = zip(images, self.index.rows_of(list(images.values())).tolist(), strict=True)
        known = {content: row for content, row in rows if 0 <= row < min(map(len, self.distances))}
        return {content: [Score(float(each[row]), {}) for each in self.distances] for content, row in known.items()}


@dataclass(frozen=True)
class ByExamples:
    database: Database
    model: StoredModel  # with just the signals that the queries need
    index: Index
    queries: list[Query]
    paint: ByPaint | None  # which is added

    @property
    def variants(self) -> int:
        return len(self.queries)

    def estimate(self, variant: int, pool: Pool, count: int) -> Estimated:
        extra = self.paint.distances[variant] if self.paint else None
        return self.index.shortlist(self._probes[variant], extra, pool, count)

    def scores(self, images: Mapping[int, int]) -> Scores:
        with self.database.read() as connection:  # its own, since several threads read at once
            found, stored = codes.read(connection, self.model, list(images))
        by_variant = [query.scores(stored) for query in self.queries if found]
        own = dict(zip(found, zip(*by_variant, strict=True), strict=True))
        if not self.paint:
            return own
        painted = self.paint.scores({content: images[content] for content in own})
        return {content: list(map(_added, own[content], more)) for content, more in painted.items()}

    @cached_property
    def _probes(self) -> list[NDArray[np.float32]]:
        return [query.probe().cpu().numpy() for query in self.queries]


@dataclass(frozen=True)
class ByWords:
    """The distance is 1 less the cosine between a phrase and a photo."""

    database: Database
    index: Index
    words: WordIndex
    phrase: NDArray[np.float32]

    variants = 1

    def estimate(self, variant: int, pool: Pool, count: int) -> Estimated:
        return self.index.nearest_words(self.words, self.phrase, pool, count)

    def scores(self, images: Mapping[int, int]) -> Scores:
        found, vectors = _vectors(self.database, self.words, images)
        cosines = zip(found, (vectors * self.phrase).sum(1).tolist(), strict=True)
        return {content: [Score(1 - cosine, {})] for content, cosine in cosines}

    def chosen(self, pool: Pool) -> Pool:
        """The photos that show the phrase. No model says where that ends, so it goes by the best few."""
        entries, _ = self.estimate(0, pool, MOST_CHOSEN)
        scores = self.scores(dict(zip(entries["content"].tolist(), entries["image"].tolist(), strict=True)))
        distances = np.array([scores.get(content, [Score(math.inf, {})])[0].distance for content in entries["content"]])
        best = sorted(each.distance for [each] in scores.values())[:5] or [0]
        return self.index.pool_of(entries["image"][distances <= (best[0] + np.mean(best)) / 2 + MARGIN].tolist())


@dataclass(frozen=True)
class OtherSubjects:
    """Another measure, less the photos of the same kind of subject as any example, and those not yet seen."""

    database: Database
    words: WordIndex
    examples: list[bytes]
    inner: Measure

    @property
    def variants(self) -> int:
        return self.inner.variants

    def estimate(self, variant: int, pool: Pool, count: int) -> Estimated:
        return self.inner.estimate(variant, pool, count)

    def scores(self, images: Mapping[int, int]) -> Scores:
        found, vectors = _vectors(self.database, self.words, images)
        mean = self.words.mean
        own, theirs = directions(self.examples, len(mean)) - mean, vectors - mean
        lengths = np.outer(np.linalg.norm(own, axis=1), np.linalg.norm(theirs, axis=1))
        cosines = own @ theirs.T / lengths.clip(1e-9)
        other = (cosines < SAME_SUBJECT).all(0) & (cosines.mean(0) < 0)  # the second keeps near relatives out
        return self.inner.scores({content: images[content] for content in itertools.compress(found, other)})


def _added(score: Score, paint: Score) -> Score:
    return score._replace(distance=score.distance + paint.distance)


def _vectors(database: Database, index: WordIndex, contents: Iterable[int]) -> tuple[list[int], NDArray[np.float32]]:
    with database.read() as connection:
        stored = words.read(connection, index.choice, contents)
    return list(stored), directions(stored.values(), index.choice.length)
