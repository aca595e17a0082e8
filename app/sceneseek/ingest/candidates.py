"""Chooses which images and files are worth comparing by their pictures. `ingest.identity` decides between them."""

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
SIMILAR = 0.6  # two fingerprints with at least this inner product are a clue
MAX_WITHOUT_CLUE = 1000  # the most records, and the most files, that are searched by colours alone
COLOUR_COMPARISONS = 400  # the pairs that a search by colours aims to compare in all
MAX_COLOUR_COMPARISONS_EACH = 40  # the most of those pairs for one record or file

Pair = tuple[ImageRecord, ScannedFile]
Key = Callable[[ScannedFile], Hashable]  # a key of None matches nothing


def with_clues(records: list[ImageRecord], files: list[ScannedFile]) -> Iterator[Pair]:
    """Yield the pairs that share a place, a name or a capture time, or have alike fingerprints at any quarter turn."""
    records = [record for record in records if record.content_id]
    if not (records and files):
        return
    keys: list[Key] = [shot_place, lambda each: shot_name(each.filename), lambda each: each.digests.taken]
    for key in keys:
        for some_records, some_files in groups(records, files, key):
            yield from _nearest(some_records, some_files, fingerprint_vectors(some_files), least=-np.inf)
    vectors = fingerprint_vectors(files)
    for _ in range(4):
        yield from _nearest(records, files, vectors, least=SIMILAR)
        vectors = fingerprint.quarter_turned(vectors)


def alike_in_colour(job: JobContext, records: list[ImageRecord], files: list[ScannedFile]) -> list[Pair]:
    """List the likeliest pairs among those with no other clue, as after a photo is cropped and renamed.

    If there are too many records, the first ones are taken.
    """
    records = [record for record in records if record.state in ("present", "missing")][:MAX_WITHOUT_CLUE]
    if not records or not 0 < len(files) <= MAX_WITHOUT_CLUE:
        return []

    def palettes(some: Sequence[ScannedFile]) -> NDArray[np.float32]:
        return np.stack(
            parallel_map(lambda each: edits.palette(job.catalog.store.thumbnail(each.digests.sha256 or "")), some)
        )

    likeness = palettes(records) @ palettes(files).T  # (records, files)
    # Each member of the smaller side is paired with its `count` best matches on the larger side.
    count = np.clip(COLOUR_COMPARISONS // min(likeness.shape), 1, MAX_COLOUR_COMPARISONS_EACH)
    longer_axis = int(np.argmax(likeness.shape))
    ranks = (-likeness).argsort(longer_axis).argsort(longer_axis)
    return [(records[row], files[column]) for row, column in np.argwhere(ranks < count)]


def _nearest(
    records: list[ImageRecord], files: list[ScannedFile], vectors: NDArray[np.float32], least: float
) -> Iterator[Pair]:
    """Pair each file with the few records whose fingerprints are nearest to its vector."""
    with faiss_on_one_core():
        found = faiss.knn(
            vectors, fingerprint_vectors(records), min(CANDIDATES, len(records)), faiss.METRIC_INNER_PRODUCT
        )
    likeness, nearest = found
    for row, column in np.argwhere(likeness >= least):
        yield records[nearest[row, column]], files[row]


def groups(
    records: list[ImageRecord], files: list[ScannedFile], key: Key
) -> Iterable[tuple[list[ImageRecord], list[ScannedFile]]]:
    """Group records and files by a key, and return the groups that have some of each."""
    records_by_key, files_by_key = collections.defaultdict(list), collections.defaultdict(list)
    for record in records:
        records_by_key[key(record)].append(record)
    records_by_key.pop(None, None)
    if not records_by_key:
        return []
    for file in files:
        value = key(file)
        if value in records_by_key:
            files_by_key[value].append(file)
    return [(alike, files_by_key[value]) for value, alike in records_by_key.items() if value in files_by_key]


def shot_place(each: ScannedFile) -> Hashable:
    """Return a file's place without its suffix, so that the two files of a RAW+JPEG pair have the same one."""
    return each.root, shot_name(each.path)


def fingerprint_vectors(some: Sequence[ScannedFile]) -> NDArray[np.float32]:
    return fingerprint.directions(each.fingerprint or bytes(fingerprint.LENGTH) for each in some)
