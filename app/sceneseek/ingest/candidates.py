"""Nominates the records and files whose pictures are worth comparing. `ingest.identity` decides between them."""

import collections
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import faiss
import numpy as np
from numpy.typing import NDArray

from sceneseek.catalog.scanned_files import ImageRecord, ScannedFile
from sceneseek.imaging import edits, fingerprint
from sceneseek.imaging.pairs import shot_name
from sceneseek.jobs.context import JobContext
from sceneseek.runtime.workers import faiss_on_one_core, parallel_map

CANDIDATES = 3  # records that are compared with one file, for each kind of clue
CLUE = 0.6  # the inner product of fingerprints that is a clue
LEFT_OVER = 1000  # records, and files, among which a photo is looked for with no clue but its colours
GUESSES, MOST_GUESSES = 400, 40  # the comparisons that are spent on those: in all, and on any one

Pair = tuple[ImageRecord, ScannedFile]
Key = Callable[[ScannedFile], Hashable]  # None is equal to nothing


def with_clues(records: list[ImageRecord], files: list[ScannedFile]) -> Iterator[Pair]:
    """The pairs that share a place, a name or a capture time, or whose fingerprints are alike in any quarter turn."""
    records = [record for record in records if record.content_id]
    if not (records and files):
        return
    keys: list[Key] = [shot_place, lambda each: shot_name(each.filename), lambda each: each.digests.taken]
    for key in keys:
        for some_records, some_files in groups(records, files, key):
            yield from _nearest(some_records, some_files, directions(some_files), least=-np.inf)
    vectors = directions(files)
    for _ in range(4):
        yield from _nearest(records, files, vectors, least=CLUE)
        vectors = fingerprint.quarter_turned(vectors)


def alike_in_colour(job: JobContext, records: list[ImageRecord], files: list[ScannedFile]) -> list[Pair]:
    """The likeliest pairs among those without a clue, as after a crop and a renaming. The latest records go first."""
    records = [record for record in records if record.state in ("present", "missing")][:LEFT_OVER]
    if not records or not 0 < len(files) <= LEFT_OVER:
        return []

    def palettes(some: Sequence[ScannedFile]) -> NDArray[np.float32]:
        return np.stack(
            parallel_map(lambda each: edits.palette(job.catalog.store.thumbnail(each.digests.sha256 or "")), some)
        )

    likeness = palettes(records) @ palettes(files).T
    count = np.clip(GUESSES // min(likeness.shape), 1, MOST_GUESSES)
    longer_axis = int(np.argmax(likeness.shape))
    ranks = (-likeness).argsort(longer_axis).argsort(longer_axis)
    return [(records[row], files[column]) for row, column in np.argwhere(ranks < count)]


def _nearest(
    records: list[ImageRecord], files: list[ScannedFile], vectors: NDArray[np.float32], least: float
) -> Iterator[Pair]:
    """Each file with the few records that are nearest to its vector."""
    with faiss_on_one_core():
        found = faiss.knn(vectors, directions(records), min(CANDIDATES, len(records)), faiss.METRIC_INNER_PRODUCT)
    likeness, nearest = found
    for row, column in np.argwhere(likeness >= least):
        yield records[nearest[row, column]], files[row]


def groups(
    records: list[ImageRecord], files: list[ScannedFile], key: Key
) -> Iterable[tuple[list[ImageRecord], list[ScannedFile]]]:
    """The records and the files with each key that both have."""
    by_key: dict[Hashable, tuple[list[ImageRecord], list[ScannedFile]]] = collections.defaultdict(lambda: ([], []))
    for record in records:
        by_key[key(record)][0].append(record)
    by_key.pop(None, None)
    for file in files if by_key else ():
        if key(file) in by_key:
            by_key[key(file)][1].append(file)
    return [group for group in by_key.values() if all(group)]


def shot_place(each: ScannedFile) -> Hashable:
    """A place counts as the same with another suffix, as for the two files of a RAW+JPEG pair."""
    return each.root, shot_name(each.path)


def directions(some: Sequence[ScannedFile]) -> NDArray[np.float32]:
    return fingerprint.directions(each.fingerprint or bytes(fingerprint.LENGTH) for each in some)
