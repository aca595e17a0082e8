"""Groups near-duplicates. Hashing brings likely pairs together, so that not all pairs are compared."""

from typing import Any

import faiss
import numpy as np
import torch
from numpy.typing import NDArray
from sqlalchemy import delete, insert
from torch import Tensor

from sceneseek.catalog import images, jobs, tables
from sceneseek.catalog.database import batched
from sceneseek.ingest.work import Work
from sceneseek.ranking.likeness import COPY, signatures
from sceneseek.values import Filters

TABLES, BITS = 48, 16  # a pair meets if all 16 sign bits agree in any one table
DIFFERING = 0.27  # the share of all bits beyond which a pair is not worth checking


def find_duplicates(work: Work) -> None:
    filters = Filters(collection=work.lease.request["collection"])
    wanted = (
        images.matching(filters).add_columns(tables.images.c.content_id).where(tables.PRESENT, ~tables.contents.c.blank)
    )
    with work.engine.database.read() as connection:
        pairs: NDArray[Any] = np.fromiter(
            map(tuple, connection.execute(wanted.order_by(tables.images.c.id))), np.dtype((np.int64, 2))
        )
    with work.write() as write:
        jobs.recount(write, work.lease, total=len(pairs))
    contents, twin_of = np.unique(pairs[:, 1], return_inverse=True)
    leaders = _leaders(work, contents, _hashes(work, contents))[twin_of]
    _, first, group, sizes = np.unique(leaders, return_index=True, return_inverse=True, return_counts=True)
    grouped = np.stack([pairs[:, 0], pairs[first[group], 0]], 1)[sizes[group] > 1]
    with work.write() as write:
        write.connection.execute(delete(tables.duplicates))
        for some in batched(grouped.tolist(), 5000):
            write.connection.execute(
                insert(tables.duplicates), [{"image_id": image, "group_id": group} for image, group in some]
            )
        jobs.renew(write, work.lease, indexed=len(pairs))


def _signatures(work: Work, contents: NDArray[np.int64]) -> Tensor:
    """Zero for a content that has been purged meanwhile."""
    with work.engine.database.read() as connection:
        found, codes = work.coder.read(connection, contents.tolist())
    vectors = signatures(work.coder.encoder.model, codes).cpu()
    return vectors.new_zeros(len(contents), vectors.shape[1]).index_put_(
        (torch.from_numpy(np.isin(contents, found)),), vectors
    )


def _hashes(work: Work, contents: NDArray[np.int64]) -> NDArray[np.uint8]:
    """The signs of random projections, which differ in proportion to the angle between two signatures."""
    hashes = np.empty((len(contents), TABLES * BITS // 8), np.uint8)
    planes = None
    for start in range(0, len(contents), 1000):
        vectors = _signatures(work, contents[start : start + 1000])
        if planes is None:
            planes = torch.randn(vectors.shape[1], TABLES * BITS, generator=torch.Generator().manual_seed(0))
        hashes[start : start + 1000] = np.packbits((vectors @ planes > 0).numpy(), axis=1)
        with work.write() as write:
            jobs.advance(write, work.lease, indexed=len(vectors) // 2)
    return hashes


def _leaders(work: Work, contents: NDArray[np.int64], hashes: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Each content joins the first one that it is a copy of, so that groups do not chain from picture to picture."""
    index = faiss.IndexBinaryMultiHash(TABLES * BITS, TABLES, BITS)
    index.add(hashes)
    leaders = np.full(len(contents), -1)
    for row in range(len(contents)):
        if leaders[row] < 0:
            leaders[row] = row
            near = index.range_search(hashes[row : row + 1], int(DIFFERING * TABLES * BITS))[2]
            if len(near := near[leaders[near] < 0]):
                vectors = _signatures(work, contents[[row, *near]])
                leaders[near[(vectors[1:] @ vectors[0] >= COPY).numpy()]] = row
        if row % 1000 == 999:
            with work.write() as write:
                jobs.advance(write, work.lease, indexed=500)
    return leaders
