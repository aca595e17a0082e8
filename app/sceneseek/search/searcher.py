"""Answers queries from the current model's index."""

import contextlib
import dataclasses
import math
import threading
import time
from collections.abc import Iterable, Sequence
from itertools import batched

import numpy as np
import PIL.Image
import torch
from numpy.typing import NDArray

from sceneseek.catalog import codes, images
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.database import Connection
from sceneseek.catalog.models import CurrentModel, StoredModel
from sceneseek.errors import InvalidRequestError, UnavailableError
from sceneseek.runtime.abandoning import stop_if_abandoned
from sceneseek.runtime.batching import Batcher
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.devices import cores
from sceneseek.runtime.metrics import stage
from sceneseek.runtime.workers import parallel_map
from sceneseek.schemas.grids import CELLS
from sceneseek.schemas.limits import MAX_EXAMPLES
from sceneseek.schemas.matches import Matches
from sceneseek.schemas.records import Beta, Encoding, Explanation, Match
from sceneseek.schemas.requests import Compared, Filters, SearchOptions
from sceneseek.search import snapshots
from sceneseek.search.allowed_rows import AllowedRows
from sceneseek.search.attributes import RowAttributes
from sceneseek.search.crops import cropping
from sceneseek.search.crops.encoding import CropEncoder
from sceneseek.search.examples import Example, Examples, encode_together
from sceneseek.search.explain import explain
from sceneseek.search.flat import FlatIndex
from sceneseek.search.index import Index
from sceneseek.search.plan import Plan, make_plan
from sceneseek.search.rerank import MIRRORED, Hit, Ranking
from sceneseek.search.stacks import Stacks, ThumbnailComparer
from sceneseek.signals.codes import Codes
from sceneseek.signals.embedding import embedding
from sceneseek.signals.encoder import CPU_BATCH, Encoder
from sceneseek.signals.paint import Paint
from sceneseek.signals.query import Query
from sceneseek.signals.scp import pyramid
from sceneseek.signals.scp.geometry import BINS, PATTERNS
from sceneseek.signals.words import TextModel

# Added to a blank frame's distance from an ordinary picture, in units of the distance between unrelated photos.
BLANK_PENALTY = 100


class Searcher:
    """Owns the index, and answers searches, encodings and explanations."""

    def __init__(self, catalog: Catalog, model: CurrentModel, decoders: Decoders, device: torch.device) -> None:
        self._catalog, self._database, self._model, self._decoders = catalog, catalog.database, model, decoders
        self._device, self._folder = device, catalog.settings.home / "index"
        # A GPU encodes a batch in the time of one. A CPU gains too little from a batch to leave a core idle for it.
        self._encode = Batcher(encode_together, cores() if device.type == "cpu" else 1, CPU_BATCH)
        self._comparer = ThumbnailComparer(catalog.store)
        self._crop_encoder = CropEncoder(catalog, decoders)
        self._index: Index | None = None
        self._loading = threading.Lock()
        self.last_search = -math.inf  # when the last search began, by the monotonic clock

    def current(self, connection: Connection) -> tuple[StoredModel, Index]:
        """Give the model, and its index with every committed write in it."""
        revision, model = self._model.head(connection)
        with self._loading:
            if self._index is None or self._index.model is not model:
                self._index = snapshots.load(self._folder, self._database, model)
                self._index.flat.use(self._device)
            index = self._index
        index.catch_up(connection, revision)
        return model, index

    def count(self) -> int:
        """Count the images that can be found. This brings the index up to date."""
        with self._database.read() as connection:
            return len(self.current(connection)[1])

    def words(self) -> tuple[TextModel | None, int]:
        """Give the image-text model, if words are on, and the number of images that have no vector from it yet."""
        with self._database.read() as connection:
            _, index = self.current(connection)
        words = index.words
        return (words.choice, words.unseen(index.alive)) if words else (None, 0)

    def warm_up(self) -> None:
        """Go through a search once, so that no request waits for a kernel or a decoder to start."""
        with self._database.read() as connection:
            model, _ = self.current(connection)
            example, _ = self._examples(connection, model).codes(PIL.Image.new("L", (64, 64)))
        encoder, [stored] = model.encoder, model.encoder.store(example)
        query = Query(encoder.model, encoder.load({name: [each.code] for name, each in stored.items()}))
        # Scoring several rows uses other kernels than scoring one.
        query.scores(Codes.join([query.examples, query.examples]))
        encoding(encoder, example)
        flat = FlatIndex(encoder.model.sketch_length)
        flat.add(np.zeros((1, flat.length // 2), np.uint8))
        flat.lowest(query.probe().cpu().numpy(), 1, AllowedRows.of(np.ones(1, bool), False))
        attributes = RowAttributes()
        attributes.passing(Filters(keyword="a", colour="#000000"))
        attributes.distances(Paint.of("e" * CELLS, maps=()))
        cropping.warm_up()

    def save(self, share: float = 0.001) -> None:
        """Write the index to disk, if more than `share` of its rows have changed since it was last saved."""
        index = self._index
        if index is not None and index.rows and index.changes > share * index.rows:
            with contextlib.suppress(UnavailableError):
                if self._model.get() is index.model:  # an index from before a reindex or a restore is not saved
                    snapshots.save(self._folder, self._database, index)

    def encode(self, example: Example) -> Encoding:
        with self._database.read() as connection:
            _, model = self._model.head(connection)
            return encoding(model.encoder, self._examples(connection, model).codes(example)[0])

    def embed(self, examples: Iterable[Example]) -> NDArray[np.float32]:
        """Make a vector of each example. They are read a batch at a time, so there may be any number."""
        model = self._model.get()

        def embed(some: Sequence[Example]) -> NDArray[np.float32]:
            with self._database.read() as connection:
                return embedding(model.encoder.model, self._examples(connection, model).all_codes(some)).cpu().numpy()

        rounds = batched(batched(examples, CPU_BATCH), 4 * cores())
        parts = [part for batches in rounds for part in parallel_map(embed, batches)]
        return np.concatenate(parts) if parts else embed([PIL.Image.new("L", (8, 8))])[:0]

    def explain(self, query: Example, match: int | None, parts: Compared, mirrored: bool) -> Explanation:
        with self._database.read() as connection:
            _, model = self._model.head(connection)
            return explain(self._examples(connection, model), query, match, parts, mirrored)

    def search(self, liked: Sequence[Example], disliked: Sequence[Example], options: SearchOptions) -> Matches:
        """Plan a search, rank the allowed images, and describe one page of them."""
        _check(liked, disliked, options)
        stop_if_abandoned()
        self.last_search = time.monotonic()
        with self._database.read() as connection:
            model, index = self.current(connection)
            showing, blanks = index.passing(connection, options)
            with stage("query"):
                examples = self._examples(connection, model)
                plan = make_plan(examples, self._crop_encoder, index, liked, disliked, options, showing)
        excluded = [example for example in (*liked, *disliked) if isinstance(example, int)]
        with stage("rank"):
            stacks = Stacks(self._database, self._comparer, index, showing) if options.collapse else None
            if stacks:
                excluded += _stacked_with(stacks, index, [*liked[1:], *disliked])
            pictures = plan.allowed
            if pictures is not showing:  # a phrase has narrowed the photos, and no blank frame shows a phrase
                blanks = index.allowing([])
            if plan.cropping:
                pictures, blanks = plan.cropping.large_enough(pictures), plan.cropping.large_enough(blanks)
            same_kind = Ranking(plan.measure, index, pictures, excluded, stacks, plan.shortlist)
            other_kind = Ranking(plan.measure, index, blanks, excluded, None, plan.shortlist)
            if plan.seeks_blanks:
                same_kind, other_kind = other_kind, same_kind
            hits = _page(same_kind, other_kind, options, BLANK_PENALTY * plan.unrelated_distance)
        with stage("describe"), self._database.read() as connection:
            return Matches(_matches(connection, model, plan, hits), plan.unseen_count)

    def _examples(self, connection: Connection, model: StoredModel) -> Examples:
        return Examples(self._catalog, self._decoders, self._encode, connection, model)


def encoding(encoder: Encoder, example: Codes) -> Encoding:
    """Give one picture's y and β in the form that callers get."""
    structure = example.of(encoder.model.structure)
    _, indices, values = pyramid.sparse(structure.levels, structure.slots)
    beta = Beta(size=BINS * PATTERNS, indices=indices.tolist(), values=values.tolist())
    return Encoding(y=example.of(encoder.model.layout).y[0].tolist(), beta=beta, model=encoder.identity)


def _check(liked: Sequence[Example], disliked: Sequence[Example], options: SearchOptions) -> None:
    """Refuse a search that has too many examples, nothing to rank by, or an option that needs an example."""
    if len(liked) + len(disliked) > MAX_EXAMPLES:
        raise InvalidRequestError(f"a search is limited to {MAX_EXAMPLES} examples")
    if liked:
        return
    if disliked:
        raise InvalidRequestError("give a photo to search by: disliked ones are not enough")
    if not (options.paint or options.text or options.colour or options.aspect):
        raise InvalidRequestError(
            "give a photo to search by (over HTTP, `file` or `image_id`), or `paint`, `text`, `colour` or `aspect`. "
            "Other filters alone list images"
        )
    if options.aspect == "query":
        raise InvalidRequestError("`aspect=query` needs a photo to take the shape from")
    for name in ("crop", "mask", "different_subject"):
        if getattr(options, name):
            raise InvalidRequestError(f"`{name}` needs a photo to search by")


def _stacked_with(stacks: Stacks, index: Index, examples: Sequence[Example]) -> list[int]:
    """List the images in the stacks of some examples, which are left out of the results as those examples are.

    Callers do not pass the main example, since people look for its copies.
    """
    rows = index.rows_of([example for example in examples if isinstance(example, int)])
    return [
        other for image, content, _ in index.entries[rows[rows >= 0]].tolist() for other in stacks.of(image, content)
    ]


def _page(same_kind: Ranking, other_kind: Ranking, options: SearchOptions, penalty: float) -> list[Hit]:
    """Give the page that the options ask for. The earlier pages are ranked again first, so that it continues them.

    `other_kind` is used only once `same_kind` runs out, with `penalty` added to its distances. It has the blank frames,
    or the ordinary pictures if the examples are blank.
    """
    depth = options.offset + options.k
    if options.exact:
        same_kind.score_all(depth)
        other_kind.score_all(depth)
    sizes = [options.k] * (depth // options.k)
    if options.offset % options.k:
        sizes.insert(0, options.offset % options.k)
    hits: list[Hit] = []
    for size in sizes:
        hits = same_kind.next_page(size)
        if len(hits) < size:
            hits += (
                dataclasses.replace(hit, distance=hit.distance + penalty)
                for hit in other_kind.next_page(size - len(hits))
            )
    return [hit for hit in hits if options.max_distance is None or hit.distance <= options.max_distance]


def _matches(connection: Connection, model: StoredModel, plan: Plan, hits: list[Hit]) -> list[Match]:
    """Describe each hit with its image's record."""
    rows, queries = images.rows(connection, [hit.image for hit in hits]), plan.queries
    # An image may have been deleted or edited since the index was brought up to date.
    contents = {id: row.content_id for id, row in rows.items() if row.state == "present"}
    hits = [hit for hit in hits if contents.get(hit.image) == hit.content]
    boxes = plan.cropping.boxes(hits) if plan.cropping else {}
    hits = [hit for hit in hits if hit.image in boxes or not plan.cropping]
    terms = {hit.image: hit.score.terms for hit in hits}
    # Results also report terms that the ranking did not use, which are computed here for this page alone.
    if hits and queries and queries[0].unscored:
        if plan.cropping and plan.cropping.encode:
            encoded, stored = plan.cropping.encode(boxes)
            found = [rows[image].content_id for image in encoded]
        else:
            found, stored = codes.read(connection, model, list({hit.content: None for hit in hits}))
        unscored_terms = [dict(zip(found, query.unscored_terms(stored), strict=True)) for query in queries if found]
        hits = [hit for hit in hits if hit.content in found]
        terms = {hit.image: hit.score.terms | unscored_terms[hit.variant][hit.content] for hit in hits}
    return [
        Match(
            **fields,
            distance=hit.distance,
            pcd=terms[hit.image].get("layout"),
            structure=terms[hit.image].get("structure"),
            closeness=plan.closeness(hit, fields["blank"]),
            box=boxes.get(hit.image),
            mirrored=hit.variant == MIRRORED,
            duplicates=hit.duplicates,
        )
        for hit, fields in zip(hits, images.fields(connection, [rows[hit.image] for hit in hits]), strict=True)
    ]
