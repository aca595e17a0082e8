"""Ranks and chooses photos by what they show, for `text` and `different_subject`. Each class is a `rerank.Measure`."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sceneseek.catalog import words as stored_words
from sceneseek.catalog.database import Database
from sceneseek.imaging.vectors import unit_vectors
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.examples import Example, Examples
from sceneseek.search.index import Candidates, Index
from sceneseek.search.measures import Scores
from sceneseek.search.rerank import Measure
from sceneseek.search.word_index import WordIndex
from sceneseek.signals.everyday import TEMPLATE, EverydaySubjects, Vectors, load_everyday
from sceneseek.signals.query import Score

MOST_CHOSEN = 1000  # the most photos that a phrase chooses for a composition to rank
# A photo shows a phrase if its match reaches SHARE_OF_BEST times the mean of the BEST_COUNT best matches.
BEST_COUNT, SHARE_OF_BEST = 5, 0.63
LEAST_MATCH = 0.16  # a match must also reach this, so that a library without the subject offers only close relatives
LARGEST_PENALTY = 1.25  # the penalty for a poor match, in units of the distance of an unrelated photo
DOUBTFUL_MATCH, SURE_MATCH = 0.3, 0.36  # the penalty falls from its largest to 0 between these matches
MATCH_PER_COSINE = 1.75  # a typical photo's match over its cosine; it only scales the shortlist's estimates
SAME_SUBJECT = 0.4  # the similarity from which two photos show the same kind of thing


@dataclass(frozen=True)
class ByWords:
    """Ranks by a phrase. The distance is 1 minus the match between the phrase and a photo."""

    database: Database
    index: Index
    words: WordIndex
    everyday: EverydaySubjects
    direction: Vectors  # the phrase's vector, as `EverydaySubjects.direction` gives it

    variant_count = 1

    @classmethod
    def of(cls, text: str, examples: Examples, index: Index, words: WordIndex) -> "ByWords":
        everyday = _everyday(examples, words)
        phrase = words.choice.load(examples.device).of_text(TEMPLATE.format(text))
        direction = everyday.direction(unit_vectors([phrase], len(phrase))[0])
        return cls(examples.catalog.database, index, words, everyday, direction)

    def estimate(self, variant: int, allowed: AllowedRows, count: int) -> Candidates:
        entries, estimates = self.index.nearest_words(self.words, self.direction, allowed, count)
        return entries, estimates * np.float32(MATCH_PER_COSINE)

    def scores(self, images: Mapping[int, int]) -> Scores:
        return {content: [Score(1 - match, {})] for content, match in self._matches(images).items()}

    def choose_photos(self, allowed: AllowedRows, unrelated: float) -> tuple[AllowedRows, dict[int, float]]:
        """Choose the photos that show the phrase. Also gives each one's penalty for a weak match, by content.

        The model gives no threshold for showing a phrase, so the threshold is set from the best few matches. A penalty
        depends only on the photo's own match. `unrelated` is the distance of a typical unrelated photo.
        """
        entries, _ = self.estimate(0, allowed, MOST_CHOSEN)
        matches = self._matches(entries["content"].tolist())
        best = sorted(matches.values())[-BEST_COUNT:] or [0]
        least = max(SHARE_OF_BEST * float(np.mean(best)), LEAST_MATCH)
        penalties = {
            content: unrelated * float(np.interp(match, [DOUBTFUL_MATCH, SURE_MATCH], [LARGEST_PENALTY, 0]))
            for content, match in matches.items()
            if match >= least
        }
        return self.index.allowing([image for image, content, _ in entries.tolist() if content in penalties]), penalties

    def _matches(self, contents: Iterable[int]) -> dict[int, float]:
        found, vectors = _vectors(self.database, self.words, contents)
        return dict(zip(found, self.everyday.matches(self.direction, vectors).tolist(), strict=True))


@dataclass(frozen=True)
class WithTextPenalties:
    """Wraps another measure, and adds to the distance of each photo that may not show the phrase."""

    penalties: Mapping[int, float]  # by content
    inner: Measure

    @property
    def variant_count(self) -> int:
        return self.inner.variant_count

    def estimate(self, variant: int, allowed: AllowedRows, count: int) -> Candidates:
        entries, estimates = self.inner.estimate(variant, allowed, max(count, allowed.size))  # a phrase allows few rows
        added = [self.penalties.get(content, 0) for content in entries["content"].tolist()]
        estimates = estimates + np.array(added, np.float32)
        order = estimates.argsort(kind="stable")[:count]
        return entries[order], estimates[order]

    def scores(self, images: Mapping[int, int]) -> Scores:
        return {
            content: [score.plus(self.penalties.get(content, 0)) for score in scores]
            for content, scores in self.inner.scores(images).items()
        }


@dataclass(frozen=True)
class OtherSubjects:
    """Wraps another measure, and leaves out the photos that have an example's kind of subject or have no vector yet."""

    database: Database
    words: WordIndex
    everyday: EverydaySubjects
    examples: Vectors
    inner: Measure

    @classmethod
    def of(cls, liked: Sequence[Example], examples: Examples, words: WordIndex, inner: Measure) -> "OtherSubjects":
        vectors = unit_vectors([examples.words(each, words.choice) for each in liked], words.choice.length)
        return cls(examples.catalog.database, words, _everyday(examples, words), vectors, inner)

    @property
    def variant_count(self) -> int:
        return self.inner.variant_count

    def estimate(self, variant: int, allowed: AllowedRows, count: int) -> Candidates:
        return self.inner.estimate(variant, allowed, count)

    def scores(self, images: Mapping[int, int]) -> Scores:
        found, vectors = _vectors(self.database, self.words, images)
        has_other_subject = self.everyday.similarities(self.examples, vectors).max(0) < SAME_SUBJECT
        return self.inner.scores({content: images[content] for content in itertools.compress(found, has_other_subject)})


def _everyday(examples: Examples, index: WordIndex) -> EverydaySubjects:
    return load_everyday(index.choice, examples.device, examples.catalog.settings.home)


def _vectors(database: Database, index: WordIndex, contents: Iterable[int]) -> tuple[list[int], Vectors]:
    with database.read() as connection:
        stored = stored_words.read(connection, index.choice, contents)
    return list(stored), unit_vectors(stored.values(), index.choice.length)
