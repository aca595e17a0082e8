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
from sceneseek.search.rerank import MIRRORED, Hit, Measure
from sceneseek.search.shortlist import FixedShortlist, Shortlist
from sceneseek.search.subjects import ByWords, OtherSubjects, WithTextPenalties
from sceneseek.search.word_index import WordIndex
from sceneseek.signals.codes import Codes
from sceneseek.signals.model import Model
from sceneseek.signals.paint import WEIGHT_BESIDE_EXAMPLES, Paint
from sceneseek.signals.query import Query

DISLIKE = 0.5  # the weight of all disliked examples together; the liked ones share 1


@dataclass(frozen=True)
class Plan:
    """Everything that one search has settled before it ranks."""

    measure: Measure
    allowed: AllowedRows
    shortlist: type[Shortlist]
    queries: list[Query]  # one for each variant; empty without an example
    paint: Paint | None
    cropping: Cropping | None
    seeks_blanks: bool  # true if every liked example is a blank frame
    unseen_count: int  # the number of photos that are left out because they have no word vector yet
    unrelated_distance: float  # the distance of a typical unrelated photo
    text_penalties: Mapping[int, float]  # added to the distance of a photo that matches the text weakly, by content

    def closeness(self, hit: Hit, hit_is_blank: bool) -> float | None:
        """Say how close a result is to the examples, or else to the paint, from 0 to 1.

        A search by text or colour alone has no such scale. A blank frame is not close to any other picture.
        """
        if self.queries:
            closeness = self.queries[hit.variant].closeness(hit.score)
        elif self.paint:
            distance = hit.score.distance - self.text_penalties.get(hit.content, 0)
            closeness = self.paint.closeness(distance, cropped=self.cropping is not None)
        else:
            return None
        return closeness if hit_is_blank == self.seeks_blanks else 0.0


def make_plan(
    examples: Examples,
    crop_encoder: CropEncoder,
    index: Index,
    liked: Sequence[Example],
    disliked: Sequence[Example],
    options: SearchOptions,
    allowed: AllowedRows,
) -> Plan:
    """Choose what a search ranks by: the first that it has of a composition, a text, a colour and a bare aspect.

    A composition is examples, paint or both. Beside one, the text only chooses the photos that are ranked. A colour is
    always a filter too, which `allowed` has applied already.
    """
    model, words = examples.model.encoder.model, index.words
    _require_support(model, words, options)
    needs_words = bool(options.text or options.different_subject)
    unseen_count = words.unseen(allowed.flags) if words and needs_words else 0
    queries, encoded_likes = _queries(examples, liked, disliked, options) if liked else ([], [])
    unrelated_distance = queries[0].unrelated if queries else 1
    paints = _paints(model, options, scale=WEIGHT_BESIDE_EXAMPLES * unrelated_distance if queries else 1)

    composition = _whole_frame_measure(examples, index, queries, paints=[] if options.aspect else paints)
    cropping = None
    if options.aspect:
        frame = frame_of(options, encoded_likes)
        if composition:
            cropping = Cropping.by_examples(
                index, frame, paints, queries, encoded_likes, composition, crop_encoder, options.exact
            )
        else:
            cropping = Cropping.by_paint(index, frame, paints, has_phrase=bool(options.text), exact=options.exact)
        if queries or paints:
            composition = cropping.measure

    by_text = ByWords.of(options.text, examples, index, words) if words and options.text else None
    penalties: dict[int, float] = {}
    if composition:
        measure = composition
        if by_text:
            allowed, penalties = by_text.choose_photos(allowed, unrelated_distance)
    elif by_text:
        measure = by_text
    elif options.colour:
        measure = ByScan(index, [1 - index.colour_shares(options.colour)])
    else:
        assert cropping  # `searcher` has refused a search without any of the four
        measure = cropping.measure

    shortlist = FixedShortlist if cropping and measure is cropping.measure else Shortlist
    if penalties:
        measure = WithTextPenalties(penalties, measure)
    if words and options.different_subject:
        measure = OtherSubjects.of(liked, examples, words, measure)
    return Plan(
        measure,
        allowed,
        shortlist,
        queries,
        paint=paints[0] if paints else None,
        cropping=cropping,
        seeks_blanks=bool(encoded_likes) and all(example.blank for example in encoded_likes),
        unseen_count=unseen_count,
        unrelated_distance=unrelated_distance,
        text_penalties=penalties,
    )


def _require_support(model: Model, words: WordIndex | None, options: SearchOptions) -> None:
    if (options.text or options.different_subject) and not words:
        raise InvalidRequestError("`text` and `different_subject` need words turned on: run `sceneseek enable words`")
    if options.aspect and not model.mapped:
        raise InvalidRequestError(
            "this library's model has no maps, which `aspect` needs. "
            "To convert the library, run `sceneseek reindex --model default`"
        )


def _paints(model: Model, options: SearchOptions, scale: float) -> list[Paint]:
    """Make the paint of each variant. The list is empty if nothing is painted."""
    if not options.paint:
        return []
    flips = [False, True] if options.mirror else [False]
    return [Paint.of(options.paint, model.map_names, flip).times(scale) for flip in flips]


def _whole_frame_measure(examples: Examples, index: Index, queries: list[Query], paints: list[Paint]) -> Measure | None:
    """Make the measure that compares uncropped photos with the queries and the paints, if there are any."""
    by_paint = ByScan(index, [index.painted(paint) for paint in paints]) if paints else None
    if not queries:
        return by_paint
    return ByExamples(examples.catalog.database, examples.model.only(queries[0].signals), index, queries, by_paint)


def _queries(
    examples: Examples, liked: Sequence[Example], disliked: Sequence[Example], options: SearchOptions
) -> tuple[list[Query], list[EncodedExample]]:
    """Make the query and, with `mirror`, its flip. Also gives the liked examples as they were encoded."""
    crop = Box(*options.crop) if options.crop else None  # the option is a part of the first example
    encoded = [
        examples.encoded(example, crop if n == 0 else None, options.mirror, for_aspect=options.aspect is not None)
        for n, example in enumerate([*liked, *disliked])
    ]
    weights = torch.tensor([1 / len(liked) for _ in liked] + [-DISLIKE / len(disliked) for _ in disliked])
    mask = torch.zeros(CELLS).index_fill_(0, torch.tensor(options.mask), 1) if options.mask else None

    def codes_of(variant: int) -> Codes:
        return Codes.join([example.codes[[variant]] for example in encoded])

    queries = [Query(examples.model.encoder.model, codes_of(0), options.mode, options.weight, mask, weights)]
    if options.mirror:
        flipped = None if mask is None else mask.view(GRID, GRID).fliplr().flatten()
        queries.append(dataclasses.replace(queries[0], examples=codes_of(MIRRORED), mask=flipped))
    return queries, encoded[: len(liked)]
