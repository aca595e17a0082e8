"""Answers queries from the current model's index."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Sequence

import numpy as np
import PIL.Image
import torch
from sqlalchemy import Connection

from sceneseek.catalog import images
from sceneseek.codes import Codes
from sceneseek.dcm.tiled import GRID
from sceneseek.engine import Coder, Engine
from sceneseek.errors import InvalidRequestError, UnavailableError
from sceneseek.imaging.canvas import Box
from sceneseek.limits import MAX_EXAMPLES
from sceneseek.metrics import stage
from sceneseek.ranking.query import Query
from sceneseek.records import Beta, Encoding, Explanation, Match
from sceneseek.scp import pyramid
from sceneseek.scp.geometry import BINS, PATTERNS
from sceneseek.search import snapshots
from sceneseek.search.examples import Example, Examples
from sceneseek.search.explain import explain
from sceneseek.search.index import Index
from sceneseek.search.rerank import Hit, Ranking
from sceneseek.search.scan import Pool, Scan
from sceneseek.values import MASK_CELLS, SearchOptions

DISLIKE = 0.5  # the weight of all disliked examples together; the liked ones share 1
BLANK_PENALTY = 100  # in distances between unrelated photos


class Searcher:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._folder = engine, engine.settings.home / "index"
        self._coder: Coder | None = None
        self._index: Index | None = None
        self._loading = threading.Lock()

    def current(self, connection: Connection) -> tuple[Coder, Index]:
        """The model, and its index with every committed write in it."""
        revision, coder = self._engine.head(connection)
        with self._loading:
            if self._index is None or self._coder is not coder:
                self._coder, self._index = coder, snapshots.load(self._folder, self._engine.database, coder.model_id)
                self._index.scan.use(self._engine.device)
            index = self._index
        index.catch_up(connection, revision)
        return coder, index

    def count(self) -> int:
        with self._engine.database.read() as connection:
            return len(self.current(connection)[1])

    def warm_up(self) -> None:
        """Go through a search once, so that no request waits for a kernel or a decoder to start."""
        with self._engine.database.read() as connection:
            coder, _ = self.current(connection)
            codes, _ = Examples(self._engine, connection, coder).codes(PIL.Image.new("L", (64, 64)))
        [(code, sketch)], scan = coder.encoder.store(codes), Scan()
        query = Query(coder.encoder.model, coder.encoder.load([code]))
        query.distances(query.examples)
        pyramid.sparse(codes.levels, codes.slots)
        scan.add(np.frombuffer(sketch, np.uint8)[None])
        scan.lowest(query.probe().cpu().numpy(), 1, Pool.of(np.ones(1, bool), False))

    def save(self, share: float = 0.001) -> None:
        """Write the index to disk, if so much of it has changed that this saves the next start any time."""
        if (index := self._index) is not None and index.rows and index.changes > share * index.rows:
            with contextlib.suppress(UnavailableError):
                if self._engine.coder() is self._coder:  # and not from before a reindex or a restore
                    snapshots.save(self._folder, self._engine.database, index)

    def encode(self, example: Example) -> Encoding:
        with self._engine.database.read() as connection:
            _, coder = self._engine.head(connection)
            codes, _ = Examples(self._engine, connection, coder).codes(example)
        _, indices, values = pyramid.sparse(codes.levels, codes.slots)
        beta = Beta(size=BINS * PATTERNS, indices=indices.tolist(), values=values.tolist())
        return Encoding(y=codes.y[0].tolist(), beta=beta, model=coder.encoder.identity)

    def explain(self, query: Example, match: int | None, crop: Box | None, mirrored: bool) -> Explanation:
        with self._engine.database.read() as connection:
            return explain(
                Examples(self._engine, connection, self._engine.head(connection)[1]), query, match, crop, mirrored
            )

    def search(self, liked: Sequence[Example], disliked: Sequence[Example], options: SearchOptions) -> list[Match]:
        if not liked:
            raise InvalidRequestError(
                "a search needs an example to be like" + (", and has only disliked ones" if disliked else "")
            )
        if len(liked) + len(disliked) > MAX_EXAMPLES:
            raise InvalidRequestError(f"a search is limited to {MAX_EXAMPLES} examples")
        self._engine.last_search = time.monotonic()
        with self._engine.database.read() as connection:
            coder, index = self.current(connection)
            with stage("query"):
                views, blank = _views(Examples(self._engine, connection, coder), liked, disliked, options)
            pools = index.pools(connection, options)[:: -1 if blank else 1]
        without = [example for example in (*liked, *disliked) if isinstance(example, int)]

        def read(contents: Sequence[int]) -> tuple[list[int], Codes]:
            with self._engine.database.read() as connection:  # its own, since several threads read at once
                return coder.read(connection, contents)

        with stage("rank"):
            like, unlike = (
                Ranking(views, index, pool, read, without, options.collapse and kind == blank)
                for kind, pool in enumerate(pools)
            )
            hits = _page(like, unlike, options, BLANK_PENALTY * views[0].unrelated)
        with stage("describe"), self._engine.database.read() as connection:
            return _matches(connection, coder, views, hits)


def _views(
    examples: Examples, liked: Sequence[Example], disliked: Sequence[Example], options: SearchOptions
) -> tuple[list[Query], bool]:
    """The query and, with `mirror`, its flip; and whether the liked examples are all blank."""
    crop = Box(*options.crop) if options.crop else None
    codes, blanks = zip(
        *(
            examples.codes(example, None if n else crop, options.mirror)
            for n, example in enumerate([*liked, *disliked])
        ),
        strict=True,
    )
    votes = torch.tensor([1 / len(liked) for _ in liked] + [-DISLIKE / len(disliked) for _ in disliked])
    mask = torch.zeros(MASK_CELLS).index_fill_(0, torch.tensor(options.mask), 1) if options.mask else None
    query = Query(
        examples.coder.encoder.model,
        Codes.join([rows[:1] for rows in codes]),
        options.mode,
        options.weight,
        mask,
        votes,
    )
    views = [query]
    if options.mirror:
        flipped = None if mask is None else mask.view(GRID, GRID).fliplr().flatten()
        views.append(dataclasses.replace(query, examples=Codes.join([rows[1:] for rows in codes]), mask=flipped))
    return views, all(blanks[: len(liked)])


def _page(like: Ranking, unlike: Ranking, options: SearchOptions, penalty: float) -> list[Hit]:
    """Replay the earlier pages, so that this one continues them. Blank frames follow all others, or the reverse."""
    depth = options.offset + options.k
    if options.exact:
        like.score_all(depth)
        unlike.score_all(depth)
    hits: list[Hit] = []
    for size in filter(None, [options.offset % options.k] + [options.k] * (depth // options.k)):
        hits = like.next_page(size)
        if len(hits) < size:
            hits += (
                dataclasses.replace(hit, distance=hit.distance + penalty) for hit in unlike.next_page(size - len(hits))
            )
    return [hit for hit in hits if options.max_distance is None or hit.distance <= options.max_distance]


def _matches(connection: Connection, coder: Coder, views: list[Query], hits: list[Hit]) -> list[Match]:
    found, codes = coder.read(connection, list({hit.content: None for hit in hits}))
    if not found:
        return []
    reports = [dict(zip(found, torch.stack(view.report(codes), 1).tolist(), strict=True)) for view in views]
    rows = images.rows(connection, [hit.image for hit in hits])
    # An image may have been deleted or edited since the index was brought up to date.
    hits = [
        hit
        for hit in hits
        if hit.content in reports[0]
        and (row := rows.get(hit.image))
        and (row.state, row.content_id) == ("present", hit.content)
    ]
    return [
        Match(
            **fields,
            distance=hit.distance,
            pcd=reports[hit.view][hit.content][0],
            structure=reports[hit.view][hit.content][1],
            closeness=min(max(1 - hit.distance / views[0].unrelated, 0), 1),
            mirrored=hit.view == 1,
            duplicates=hit.duplicates,
        )
        for hit, fields in zip(hits, images.fields(connection, [rows[hit.image] for hit in hits]), strict=True)
    ]
