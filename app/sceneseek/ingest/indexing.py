"""The job that adds photos: it scans folders, unpacks archives and indexes uploads, in that order."""

import contextlib
import os
from collections.abc import Sequence

from sceneseek.catalog import jobs, labels
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.jobs import Lease
from sceneseek.imaging import locations
from sceneseek.ingest import receiving, scanning, uploads
from sceneseek.ingest.receiving import Upload
from sceneseek.ingest.targets import Targets
from sceneseek.jobs.context import JobContext, JobError
from sceneseek.jobs.runner import Runner
from sceneseek.schemas.requests import Labels

QUICK_FILES = 64  # an upload of up to this many files overtakes bulk jobs


def submit(
    runner: Runner,
    catalog: Catalog,
    targets: Targets,
    files: Sequence[Upload],
    given: Labels,
    run_here: bool = False,
    part_of: int | None = None,
) -> Lease:
    """Create the job, and store its uploads. An archive on disk is stored as if it had been uploaded."""
    with contextlib.ExitStack() as stack:
        sent = list(files)
        for path in targets.archives:
            sent.append(Upload(os.path.basename(path), stack.enter_context(locations.open_file(path))))
        return runner.submit(
            "index",
            {"folders": list(targets.folders.items()), "labels": given.model_dump(), "part_of": part_of},
            prepare=lambda lease: receiving.receive(catalog, lease, sent),
            quick=0 < len(sent) <= QUICK_FILES and not (targets.folders or any(file.is_archive for file in sent)),
            run_here=run_here,
        )


def index(job: JobContext) -> None:
    """Do the job. A root that is offline fails it, but only once all the rest has been indexed."""
    request, offline = job.lease.request, []
    additions = labels.additions(Labels(**request["labels"]))
    if request["folders"] and not request.get("scanned"):
        offline = scanning.scan(job, request["folders"], additions)
        if not offline:
            with job.write() as write:  # so that a resumed job does not count the folders again
                jobs.renew(write, job.lease, request=request | {"scanned": True})
    receiving.unpack_archives(job)
    uploads.index_uploads(job, additions)
    if offline:
        raise JobError(f"{', '.join(offline)} is offline: unmounted, unreadable or empty. Its photos stay searchable")
