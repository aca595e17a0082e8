"""The job that adds photos: it scans folders, unpacks archives and indexes uploads, in that order."""

from collections.abc import Mapping, Sequence

from sceneseek.catalog import jobs, labels
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.jobs import Lease
from sceneseek.ingest import receiving, scanning, uploads
from sceneseek.ingest.receiving import Upload
from sceneseek.jobs.context import JobContext, JobError
from sceneseek.jobs.runner import Runner
from sceneseek.runtime.decoders import Decoders
from sceneseek.schemas.requests import Labels

QUICK_FILES = 64  # an upload of no more overtakes bulk jobs


def submit(
    runner: Runner,
    catalog: Catalog,
    folders: Mapping[str, list[str] | None],
    files: Sequence[Upload],
    given: Labels,
    keep: bool = False,
    part_of: int | None = None,
) -> Lease:
    """Create the job, and store its uploads. `folders` gives the files to index in each, or None for all below it."""
    return runner.submit(
        "index",
        {"folders": list(folders.items()), "labels": given.model_dump(), "part_of": part_of},
        prepare=lambda lease: receiving.receive(catalog, lease, files),
        quick=0 < len(files) <= QUICK_FILES and not (folders or any(file.is_archive for file in files)),
        keep=keep,
    )


def index(decoders: Decoders, job: JobContext) -> None:
    request, offline = job.lease.request, []
    additions = labels.additions(Labels(**request["labels"]))
    if request["folders"] and not request.get("scanned"):
        offline = scanning.scan(job, decoders, request["folders"], additions)
        if not offline:
            with job.write() as write:  # so that a resumed job does not count the folders again
                jobs.renew(write, job.lease, request=request | {"scanned": True})
    receiving.unpack_archives(job)
    uploads.index_uploads(job, decoders, additions)
    if offline:
        raise JobError(f"{', '.join(offline)} is offline: unmounted, unreadable or empty. Its photos stay searchable")
