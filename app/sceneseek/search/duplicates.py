"""Groups copies. Fingerprints name a few candidates for each picture, and the thumbnails decide.

Pictures are taken from the largest to the smallest. A group's first picture is its leader. Each picture joins the
group of a leader that it is a copy of, or starts its own. So groups never chain, and a small copy cannot tie two
different originals together.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog import duplicates, fingerprints, jobs
from sceneseek.imaging.fingerprint import ALIKE, LENGTH, directions
from sceneseek.imaging.sameness import mismatch
from sceneseek.jobs.context import JobContext
from sceneseek.runtime.devices import cores
from sceneseek.runtime.workers import faiss_on_one_core, parallel_map

BATCH = 500
CANDIDATES = 3  # the most leaders that a picture is compared with, which keeps the time near linear
LINKS, EFFORT = 16, 32  # the parameters M and ef of the HNSW graph that finds the candidates
SCALE = 250  # the length of a fingerprint in that graph, whose coordinates then fit in a byte


def find_duplicates(job: JobContext) -> None:
    """Do the job: compare the images of one collection or of all, and replace the stored groups."""
    with job.read() as connection:
        chosen = as_table(duplicates.candidates(connection, job.lease.request["collection"]))
    replace_groups(job, chosen)


def as_table(rows: Iterable[tuple[int, ...]]) -> NDArray[Any]:
    return np.fromiter(rows, [("image", np.int64), ("content", np.int64), ("pixels", np.int64)])


def replace_groups(job: JobContext, chosen: NDArray[Any]) -> None:
    """Group the images in a table from `as_table`, and store each group that has more than one."""
    with job.write() as write:
        jobs.recount(write, job.lease, total=len(chosen))
    grouping = Grouping(job)
    for contents in itertools.batched(
        dict.fromkeys(chosen["content"][np.argsort(-chosen["pixels"], kind="stable")].tolist()), BATCH
    ):
        grouping.add(contents)
        with job.write() as write:
            jobs.advance(write, job.lease, indexed=len(contents))
    leaders = [grouping.leaders.get(content, content) for content in chosen["content"].tolist()]
    _, first, group, sizes = np.unique(leaders, return_index=True, return_inverse=True, return_counts=True)
    # A row has an image, its content, and the first image of its group.
    rows = np.stack([chosen["image"], chosen["content"], chosen["image"][first[group]]], 1)
    with job.write() as write:
        duplicates.replace(write, rows[sizes[group] > 1].tolist())
        jobs.renew(write, job.lease, indexed=len(chosen))


class Grouping:
    """Takes contents in batches, and finds the earlier content that each is a copy of."""

    def __init__(self, job: JobContext) -> None:
        self._catalog = job.catalog
        self.leaders: dict[int, int] = {}  # the leader of each content that is a copy
        graph = faiss.IndexHNSWSQ(LENGTH, faiss.ScalarQuantizer.QT_8bit_direct_signed, LINKS)
        graph.hnsw.efConstruction = graph.hnsw.efSearch = EFFORT
        self._graph = faiss.IndexIDMap(graph)  # the leaders' fingerprints, with content ids as keys

    @faiss_on_one_core()
    def add(self, contents: Sequence[int]) -> None:
        """Find each content's leader, and add the contents that have none to the graph as new leaders."""
        with self._catalog.database.read() as connection:
            traits = fingerprints.read(connection, contents)
        ids = np.array([content for content in contents if content in traits], np.int64)
        vectors = directions(traits[content].fingerprint for content in ids.tolist())
        others, likeness = self._neighbours(ids, vectors)

        def candidates(row: int) -> list[int]:
            """List the contents most like one, leaving out any that are by now known to be copies themselves."""
            ranked = others[row, np.argsort(-likeness[row], kind="stable")[: np.count_nonzero(likeness[row] >= ALIKE)]]
            return list(itertools.islice((id for id in ranked.tolist() if id not in self.leaders), CANDIDATES))

        # Several contents are compared in parallel, on the guess that none of their candidates is a copy. A content is
        # compared again if that guess was wrong in a way that could change its match.
        for rows in itertools.batched(np.flatnonzero(likeness.max(1, initial=0) >= ALIKE).tolist(), 4 * cores()):
            guesses = {int(ids[row]): candidates(row) for row in rows}
            matches = parallel_map(lambda guess: self._best_match(*guess), list(guesses.items()))
            for row, (content, guess), match in zip(rows, guesses.items(), matches, strict=True):
                if match in self.leaders or (not match and self.leaders.keys() & guess):
                    match = self._best_match(content, candidates(row))
                if match:
                    self.leaders[content] = match
        leading = [content not in self.leaders for content in ids.tolist()]
        self._graph.add_with_ids(_as_bytes(vectors[leading]), ids[leading])

    def _neighbours(self, ids: NDArray[np.int64], vectors: NDArray[np.float32]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Give each content's possible leaders, and their cosine similarities to it: two arrays (N, CANDIDATES + N).

        The first columns are the nearest leaders in the graph. The rest are the batch, in which only earlier contents
        get a similarity other than 0.
        """
        parts = parallel_map(self._nearest_leaders, np.array_split(vectors, cores()))
        distances, found = (np.vstack(each) for each in zip(*parts, strict=True))
        likeness = np.hstack([1 - distances / (2 * SCALE**2), np.tril(vectors @ vectors.T, -1)])
        return np.hstack([found, np.broadcast_to(ids, (len(ids), len(ids)))]), likeness

    @faiss_on_one_core()
    def _nearest_leaders(self, vectors: NDArray[np.float32]) -> Any:
        return self._graph.search(_as_bytes(vectors), CANDIDATES)

    def _best_match(self, content: int, candidates: list[int]) -> int | None:
        """Find the candidate that a content is most exactly a copy of. Returns None if it is a copy of none."""
        with self._catalog.database.read() as connection:
            traits = fingerprints.read(connection, [content, *candidates])
        thumbnails = {id: self._catalog.store.thumbnail(each.sha256) for id, each in traits.items()}
        thumbnail = thumbnails.get(content, b"")
        least, best = min(((mismatch(thumbnails.get(id, b""), thumbnail), id) for id in candidates), default=(1, None))
        return best if least < 1 else None


def _as_bytes(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scale and round unit vectors to the whole numbers that the graph stores."""
    return np.asarray((vectors * SCALE).round().clip(-127, 127))
