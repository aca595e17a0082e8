"""Gives a library another model. Only the signals that it lacks are encoded, and the old model serves until the end."""

import contextlib
import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sceneseek.catalog import codes, images, jobs, models, originals
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.images import ImageRow
from sceneseek.catalog.jobs import Lease
from sceneseek.errors import NotFoundError
from sceneseek.ingest.survey import offline_roots
from sceneseek.jobs.context import JobContext, JobError
from sceneseek.jobs.extraction import File
from sceneseek.jobs.runner import Runner
from sceneseek.schemas.records import Failure
from sceneseek.signals.weights import Weights

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Unencoded:
    """A content that lacks a code, and the file to make it from."""

    file: File


def submit(runner: Runner, catalog: Catalog, weights: Weights | None) -> Lease:
    """Create the job. Without weights, it resumes an interrupted conversion, or else keeps the library's model."""
    with catalog.database.write() as write:
        if weights:
            model_id = models.add(write, weights)
        else:
            latest = jobs.latest_request(write.connection, "reindex")
            resumable = latest and models.is_stored(write.connection, latest["model_id"])
            model_id = latest["model_id"] if latest and resumable else write.model_id
        jobs.cancel_all(write, "reindex")  # the codes that an interrupted job has made are kept
    return runner.submit("reindex", {"model_id": model_id}, run_here=True)


def reindex(job: JobContext) -> None:
    """Do the job: encode what the new model lacks, and then make it the library's own."""
    with job.read() as connection:
        model = models.load(connection, job.lease.request["model_id"], job.catalog.settings.device)
    with job.write() as write:
        jobs.recount(write, job.lease, total=codes.lacking(model).count(write.connection))
    while True:  # photos may arrive meanwhile
        with job.write() as write:
            missing = [
                name for name in model.signal_ids if not codes.lacking(model.only([name])).is_empty(write.connection)
            ]
            if not missing:
                models.switch(write, model.id)
                return
        failed = _encode(replace(job, model=model.only(missing)))
        offline = offline_roots(job.catalog)
        if offline:
            raise JobError(
                f"the library keeps its model while {', '.join(offline.values())} is offline: "
                "bring it back, or drop it with `sceneseek roots forget`, and run `sceneseek reindex` again"
            )
        if failed:
            raise JobError(
                f"the library keeps its model, since {failed} files could not be read: "
                "mend or purge them, and run `sceneseek reindex` again"
            )


def _encode(job: JobContext) -> int:
    """Make the codes that are lacking. Returns how many files failed."""
    failed = 0
    for batch in job.process(_unencoded(job)):
        failures = [Failure(name=each.file.name, reason=outcome.reason) for each, outcome in batch if outcome.reason]
        failed += len(failures)
        with job.write() as write:
            job.save_contents(write, batch)
            job.advance(write, failures, indexed=len(batch) - len(failures))
    return failed


def _unencoded(job: JobContext) -> Iterator[Unencoded]:
    """Yield a file for each content that lacks a code: an original, or its thumbnail if all are gone for good."""
    offline = offline_roots(job.catalog)
    for page in codes.lacking(job.model).pages(job.catalog.database):
        with job.read() as connection:
            holders = images.with_contents(connection, [content.id for content in page])
        for _, group in itertools.groupby(holders, lambda image: image.content_id):
            twins = list(group)
            first, location = twins[0], _any_original(job.catalog, twins)
            if location is None:
                if any(image.root_id in offline for image in twins):
                    continue
                log.warning("%s has gone or changed, and is encoded from its thumbnail", first.name)
                location = job.catalog.store.locate("thumbnails", first.sha256)
            yield Unencoded(File(location, first.name, first.size, sha256=first.sha256))


def _any_original(catalog: Catalog, twins: list[ImageRow]) -> str | None:
    for image in twins:
        with contextlib.suppress(NotFoundError):
            return originals.locate(catalog, image)
    return None
