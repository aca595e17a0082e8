"""Retries the files that the release with schema 0005 could not decode, some only for malformed metadata."""

import collections
import functools
import os

from sceneseek.catalog import folders, roots
from sceneseek.imaging import locations
from sceneseek.imaging.folders import exclusion, is_excluded
from sceneseek.ingest import scanning
from sceneseek.ingest.survey import offline_roots
from sceneseek.jobs.context import JobContext
from sceneseek.legacy import queries


def retry_refused_files(job: JobContext) -> None:
    """Rescan the files that could not be decoded, and forget their failures.

    Two kinds are left to the next full scan: files on offline roots, and files with an indexed namesake, which may be
    their RAW partner.
    """
    offline = offline_roots(job.catalog)
    excluded_pattern = exclusion(job.catalog.settings.exclude)
    filenames = collections.defaultdict[str, list[str]](list)  # by folder
    with job.read() as connection:

        @functools.cache
        def indexed_stems(root_id: int, folder: str) -> set[str]:
            return {_stem(filename) for filename in folders.indexed(connection, root_id, folder)}

        root_locations = {root.id: root.location for root in roots.read(connection)}
        for root_id, folder, filename in queries.undecoded(connection):
            has_namesake = _stem(filename) in indexed_stems(root_id, folder)
            if not (root_id in offline or has_namesake or is_excluded(excluded_pattern, folder + filename)):
                filenames[locations.join(root_locations[root_id], folder)].append(filename)
    with job.write() as write:
        queries.forget_undecoded(write)
    if filenames:
        scanning.scan(job, list(filenames.items()), additions=None)


def _stem(filename: str) -> str:
    return os.path.splitext(filename)[0].lower()
