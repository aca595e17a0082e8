"""Turns examples, paint, text and colour into the one measure that a search ranks by, and the rows that it ranks."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch

from sceneseek.errors import InvalidRequestError
from sceneseek.imaging.canvas import Box
from sceneseek.schemas.grids import CELLS, GRID
from sceneseek.schemas.requests import SearchOptions
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.crops.cropping import Cropping, frame_of
from sceneseek.search.crops.encoding import CropEncoder
from sceneseek.search.examples import EncodedExample, Example, Examples
from sceneseek.search.index import Index
from sceneseek.search.measures import ByExamples, ByScan
from sceneseek.search.rerank import Hit, Measure
from sceneseek.search.shortlist import FixedShortlist, Shortlist
from sceneseek.search.subjects import ByWords, OtherSubjects, SureSubjectsFirst
from sceneseek.signals.codes import Codes
from sceneseek.signals.paint import BESIDE_EXAMPLES, Paint
from sceneseek.signals.query import Query

DISLIKE = 0.5  # the weight of all disliked examples together; the liked ones share 1


@dataclass(frozen=True)
class Plan:
    """Everything that one search has settled before it ranks."""

    measure: Measure
    allowed: AllowedRows
    queries: list[Query]  # for each variant; none without an example
    paint: Paint | None
    blank: bool  # whether the liked examples all are
    unseen: int  # the photos that it leaves out, since the image-text model has yet to see them
    cropping: Cropping | None
    shortlist: type[Shortlist]
    unrelated: float  # the distance of a typical unrelated photo
    doubts: Mapping[int, float]  # what a doubt about the phrase adds to a distance, by content

    def closeness(self, hit: Hit, blank: bool) -> float | None:
        """How close a result is to the examples, or else to the paint. A phrase or a colour has no such scale."""
        if self.queries:
            closeness = self.queries[hit.variant].closeness(hit.score)
        elif self.paint:
            distance = hit.score.distance - self.doubts.get(hit.content, 0)
            closeness = self.paint.closeness(distance, cropped=self.cropping is not None)
        else:
            return None
        return closeness if blank == self.blank else 0.0


def make_plan(
    examples: Examples,
    crop_encoder: CropEncoder,
    index: Index,
    liked: Sequence[Example],
    disliked: Sequence[Example],
    options: SearchOptions,
    allowed: AllowedRows,
) -> Plan:
    database, model, words = examples.catalog.database, examples.model, index.words
    by_words = bool(options.text or options.different_subject)
    if by_words and not words:
        raise InvalidRequestError("`text` and `different_subject` need words turned on: run `sceneseek enable words`")
    if options.aspect and not model.encoder.model.mapped:
        raise InvalidRequestError(
            "this library's model has no maps, which `aspect` needs. "
            "To convert the library, run `sceneseek reindex --model default`"
        )
    unseen = words.unseen(allowed.flags) if words and by_words else 0
    queries, encoded_examples = _queries(examples, liked, disliked, options) if liked else ([], [])
    blank = bool(encoded_examples) and all(each.blank for each in encoded_examples)
    unrelated = queries[0].unrelated if queries else 1
    measure: Measure | None = None
    by_paint, paints = None, []
    if options.paint:
        scale = BESIDE_EXAMPLES * unrelated if queries else 1
        flips = [False, True] if options.mirror else [False]
        paints = [Paint.of(options.paint, model.encoder.model.map_names, flip).times(scale) for flip in flips]
    if paints and not options.aspect:
        measure = by_paint = ByScan(index, [index.painted(each) for each in paints])
    if queries:
        measure = ByExamples(database, model.only(queries[0].signals), index, queries, by_paint)
    cropping = None
    if options.aspect:
        frame = frame_of(options, encoded_examples)
        if measure:
            cropping = Cropping.by_examples(
                index, frame, paints, queries, encoded_examples, measure, crop_encoder, options.exact
            )
        else:
            cropping = Cropping.by_paint(index, frame, paints, bool(options.text), options.exact)
        if queries or paints:
            measure = cropping.measure
    doubts: dict[int, float] = {}
    if words and options.text:
        subject = ByWords.of(options.text, examples, index, words)
        if measure:
            allowed, doubts = subject.chosen(allowed, unrelated)
        else:
            measure = subject
    if options.colour and not measure:
        measure = ByScan(index, [1 - index.colour_shares(options.colour)])
    if cropping and not measure:
        measure = cropping.measure
    assert measure
    shortlist = FixedShortlist if cropping and measure is cropping.measure else Shortlist
    if doubts:
        measure = SureSubjectsFirst(doubts, measure)
    if words and options.different_subject:
        measure = OtherSubjects.of(liked, examples, words, measure)
    paint = paints[0] if paints else None
    return Plan(measure, allowed, queries, paint, blank, unseen, cropping, shortlist, unrelated, doubts)


def _queries(
    examples: Examples, liked: Sequence[Example], disliked: Sequence[Example], options: SearchOptions
) -> tuple[list[Query], list[EncodedExample]]:
    """Make the query and, with `mirror`, its flip. Also gives the liked examples as they were encoded."""
    crop = Box(*options.crop) if options.crop else None
    encoded_examples = [
        examples.encoded(each, crop if n == 0 else None, options.mirror, to_crop=options.aspect is not None)
        for n, each in enumerate([*liked, *disliked])
    ]
    codes = [each.codes for each in encoded_examples]
    votes = torch.tensor([1 / len(liked) for _ in liked] + [-DISLIKE / len(disliked) for _ in disliked])
    mask = torch.zeros(CELLS).index_fill_(0, torch.tensor(options.mask), 1) if options.mask else None
    unflipped = Codes.join([rows[:1] for rows in codes])
    queries = [Query(examples.model.encoder.model, unflipped, options.mode, options.weight, mask, votes)]
    if options.mirror:
        flipped = None if mask is None else mask.view(GRID, GRID).fliplr().flatten()
        queries.append(dataclasses.replace(queries[0], examples=Codes.join([rows[1:] for rows in codes]), mask=flipped))
    return queries, encoded_examples[: len(liked)]
