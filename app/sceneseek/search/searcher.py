"""Answers queries from the current model's index."""

import contextlib
import dataclasses
import math
import threading
import time
from collections.abc import Sequence

import numpy as np
import PIL.Image
import torch

from sceneseek.catalog import codes, images
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.database import Connection
from sceneseek.catalog.models import CurrentModel, StoredModel
from sceneseek.errors import InvalidRequestError, UnavailableError
from sceneseek.imaging.canvas import Box
from sceneseek.runtime.batching import Batcher
from sceneseek.runtime.decoders import Decoders
from sceneseek.runtime.devices import cores
from sceneseek.runtime.metrics import stage
from sceneseek.schemas.limits import MAX_EXAMPLES
from sceneseek.schemas.records import Beta, Encoding, Explanation, Match
from sceneseek.schemas.requests import MASK_CELLS, SearchOptions
from sceneseek.search import snapshots
from sceneseek.search.examples import Example, Examples, encode_together
from sceneseek.search.explain import explain
from sceneseek.search.flat import FlatIndex, Pool
from sceneseek.search.index import Index
from sceneseek.search.rerank import Hit, Ranking
from sceneseek.search.stacks import Stacks, Verdicts
from sceneseek.signals.codes import Codes
from sceneseek.signals.dcm.cells import GRID
from sceneseek.signals.encoder import CPU_BATCH, Encoder
from sceneseek.signals.query import Query
from sceneseek.signals.scp import pyramid
from sceneseek.signals.scp.geometry import BINS, PATTERNS

DISLIKE = 0.5  # the weight of all disliked examples together; the liked ones share 1
BLANK_PENALTY = 100  # in distances between unrelated photos


class Searcher:
    def __init__(self, catalog: Catalog, model: CurrentModel, decoders: Decoders, device: torch.device) -> None:
        self._catalog, self._database, self._model, self._decoders = catalog, catalog.database, model, decoders
        self._device, self._folder = device, catalog.settings.home / "index"
        # A GPU encodes a batch in the time of one. A CPU gains too little from a batch to leave a core idle for it.
        self._encode = Batcher(encode_together, cores() if device.type == "cpu" else 1, CPU_BATCH)
        self._verdicts = Verdicts(catalog.store)
        self._index: Index | None = None
        self._loading = threading.Lock()
        self.last_search = -math.inf  # by the monotonic clock

    def current(self, connection: Connection) -> tuple[StoredModel, Index]:
        """The model, and its index with every committed write in it."""
        revision, model = self._model.head(connection)
        with self._loading:
            if self._index is None or self._index.model is not model:
                self._index = snapshots.load(self._folder, self._database, model)
                self._index.flat.use(self._device)
            index = self._index
        index.catch_up(connection, revision)
        return model, index

    def count(self) -> int:
        """How many images can be found. This brings the index up to date."""
        with self._database.read() as connection:
            return len(self.current(connection)[1])

    def warm_up(self) -> None:
        """Go through a search once, so that no request waits for a kernel or a decoder to start."""
        with self._database.read() as connection:
            model, _ = self.current(connection)
            example, _ = self._examples(connection, model).codes(PIL.Image.new("L", (64, 64)))
        encoder, [stored] = model.encoder, model.encoder.store(example)
        query = Query(encoder.model, encoder.load({name: [each.code] for name, each in stored.items()}))
        query.scores(query.examples)
        encoding(encoder, example)
        flat = FlatIndex(encoder.model.sketch_length)
        flat.add(np.zeros((1, flat.length // 2), np.uint8))
        flat.lowest(query.probe().cpu().numpy(), 1, Pool.of(np.ones(1, bool), False))

    def save(self, share: float = 0.001) -> None:
        """Write the index to disk, if so much of it has changed that this saves the next start any time."""
        if (index := self._index) is not None and index.rows and index.changes > share * index.rows:
            with contextlib.suppress(UnavailableError):
                if self._model.get() is index.model:  # and not from before a reindex or a restore
                    snapshots.save(self._folder, self._database, index)

    def encode(self, example: Example) -> Encoding:
        with self._database.read() as connection:
            _, model = self._model.head(connection)
            return encoding(model.encoder, self._examples(connection, model).codes(example)[0])

    def explain(self, query: Example, match: int | None, crop: Box | None, mirrored: bool) -> Explanation:
        with self._database.read() as connection:
            _, model = self._model.head(connection)
            return explain(self._examples(connection, model), query, match, crop, mirrored)

    def search(self, liked: Sequence[Example], disliked: Sequence[Example], options: SearchOptions) -> list[Match]:
        if not liked:
            raise InvalidRequestError(
                "give a photo to search by" + (": disliked ones are not enough" if disliked else "")
            )
        if len(liked) + len(disliked) > MAX_EXAMPLES:
            raise InvalidRequestError(f"a search is limited to {MAX_EXAMPLES} examples")
        self.last_search = time.monotonic()
        with self._database.read() as connection:
            model, index = self.current(connection)
            with stage("query"):
                variants, blank = _variants(self._examples(connection, model), liked, disliked, options)
            showing, blanks = index.pools(connection, options)
        without = [example for example in (*liked, *disliked) if isinstance(example, int)]
        needed = model.only(variants[0].signals)

        def read(contents: Sequence[int]) -> tuple[list[int], Codes]:
            with self._database.read() as connection:  # its own, since several threads read at once
                return codes.read(connection, needed, contents)

        with stage("rank"):
            stacks = Stacks(self._database, self._verdicts, index, showing) if options.collapse else None
            rankings = [
                Ranking(variants, index, showing, read, without, stacks),
                Ranking(variants, index, blanks, read, without, None),
            ]
            same_kind, other_kind = rankings[:: -1 if blank else 1]
            hits = _page(same_kind, other_kind, options, BLANK_PENALTY * variants[0].unrelated)
        with stage("describe"), self._database.read() as connection:
            return _matches(connection, model, variants, hits, blank)

    def _examples(self, connection: Connection, model: StoredModel) -> Examples:
        return Examples(self._catalog, self._decoders, self._encode, connection, model)


def encoding(encoder: Encoder, example: Codes) -> Encoding:
    """One picture's y and β, as callers get them."""
    structure = example.of(encoder.model.structure)
    _, indices, values = pyramid.sparse(structure.levels, structure.slots)
    beta = Beta(size=BINS * PATTERNS, indices=indices.tolist(), values=values.tolist())
    return Encoding(y=example.of(encoder.model.layout).y[0].tolist(), beta=beta, model=encoder.identity)


def _variants(
    examples: Examples, liked: Sequence[Example], disliked: Sequence[Example], options: SearchOptions
) -> tuple[list[Query], bool]:
    """The query and, with `mirror`, its flip; and whether the liked examples are all blank."""
    crop = Box(*options.crop) if options.crop else None
    encoded, blanks = zip(
        *(
            examples.codes(example, None if n else crop, options.mirror)
            for n, example in enumerate([*liked, *disliked])
        ),
        strict=True,
    )
    votes = torch.tensor([1 / len(liked) for _ in liked] + [-DISLIKE / len(disliked) for _ in disliked])
    mask = torch.zeros(MASK_CELLS).index_fill_(0, torch.tensor(options.mask), 1) if options.mask else None
    query = Query(
        examples.model.encoder.model,
        Codes.join([rows[:1] for rows in encoded]),
        options.mode,
        options.weight,
        mask,
        votes,
    )
    variants = [query]
    if options.mirror:
        flipped = None if mask is None else mask.view(GRID, GRID).fliplr().flatten()
        variants.append(dataclasses.replace(query, examples=Codes.join([rows[1:] for rows in encoded]), mask=flipped))
    return variants, all(blanks[: len(liked)])


def _page(same_kind: Ranking, other_kind: Ranking, options: SearchOptions, penalty: float) -> list[Hit]:
    """Replay the earlier pages, so that this one continues them. Blank frames follow all others, or the reverse."""
    depth = options.offset + options.k
    if options.exact:
        same_kind.score_all(depth)
        other_kind.score_all(depth)
    hits: list[Hit] = []
    for size in filter(None, [options.offset % options.k] + [options.k] * (depth // options.k)):
        hits = same_kind.next_page(size)
        if len(hits) < size:
            hits += (
                dataclasses.replace(hit, distance=hit.distance + penalty)
                for hit in other_kind.next_page(size - len(hits))
            )
    return [hit for hit in hits if options.max_distance is None or hit.distance <= options.max_distance]


def _matches(
    connection: Connection, model: StoredModel, variants: list[Query], hits: list[Hit], blank: bool
) -> list[Match]:
    rows = images.rows(connection, [hit.image for hit in hits])
    # An image may have been deleted or edited since the index was brought up to date.
    hits = [
        hit for hit in hits if (row := rows.get(hit.image)) and (row.state, row.content_id) == ("present", hit.content)
    ]
    shown = {hit.image: hit.score.terms for hit in hits}
    if hits and variants[0].unscored:
        found, stored = codes.read(connection, model, list({hit.content: None for hit in hits}))
        others = [dict(zip(found, variant.unscored_terms(stored), strict=True)) for variant in variants if found]
        hits = [hit for hit in hits if hit.content in found]
        shown = {hit.image: hit.score.terms | others[hit.variant][hit.content] for hit in hits}
    return [
        Match(
            **fields,
            distance=hit.distance,
            pcd=shown[hit.image]["layout"],
            structure=shown[hit.image]["structure"],
            closeness=variants[hit.variant].closeness(hit.score) if fields["blank"] == blank else 0,
            mirrored=hit.variant == 1,
            duplicates=hit.duplicates,
        )
        for hit, fields in zip(hits, images.fields(connection, [rows[hit.image] for hit in hits]), strict=True)
    ]
