"""Turns a job's stored uploads into images."""

from collections.abc import Iterator
from dataclasses import dataclass

from sceneseek.catalog import images, labels, uploads
from sceneseek.catalog.database import Write
from sceneseek.ingest.pairs import pairs
from sceneseek.jobs.context import JobContext, JobError
from sceneseek.jobs.extraction import File, Outcome
from sceneseek.schemas.records import Failure
from sceneseek.schemas.requests import Changes


@dataclass(frozen=True)
class WaitingFile:
    id: int
    file: File


def index_uploads(job: JobContext, additions: Changes | None) -> None:
    """Index all that the job has waiting. A RAW file with a JPEG is indexed only if the JPEG fails."""
    with job.catalog.database.read() as connection:
        covered = pairs(uploads.names(connection, job.lease.job_id))
    put_off: dict[int, str] = {}  # the uploads that there was no memory for
    for passed_over in (covered, {}):
        waiting = (each for each in _waiting(job) if each.file.name not in passed_over and each.id not in put_off)
        for batch in job.process(waiting):
            put_off |= {upload.id: upload.file.name for upload, outcome in batch if outcome.out_of_memory}
            _record(job, [pair for pair in batch if pair[0].id not in put_off], additions, passed_over)
    if put_off:
        raise JobError(
            f"there was not enough memory to decode {len(put_off)} uploads, such as {min(put_off.values())}. "
            "They have been kept: retry the job"
        )


def _waiting(job: JobContext) -> Iterator[WaitingFile]:
    after = 0
    while True:
        with job.catalog.database.read() as connection:
            page = uploads.waiting(connection, job.lease.job_id, archives=False, after=after, limit=1000)
        if not page:
            return
        for id, row in page.items():
            location = job.catalog.store.locate("originals", row.sha256)
            yield WaitingFile(id, File(location, row.name, row.size, sha256=row.sha256))
        after = max(page)


def _record(
    job: JobContext, batch: list[tuple[WaitingFile, Outcome]], additions: Changes | None, covered: dict[str, str]
) -> None:
    with job.write() as write:  # first, since the uploads of a cancelled job are meant to be gone
        for upload, outcome in batch:
            if outcome.unreachable:  # failing the job keeps its uploads for a retry
                raise JobError(f"the stored upload {upload.file.name} {outcome.reason}")
        present, indexed, failed, unwanted = [], 0, [], []
        for upload, outcome, content in job.save_contents(write, batch):
            if content:
                image_id, is_new = _place(write, upload, content, additions.collection if additions else None)
                present.append(image_id)
                indexed += is_new
            else:
                failed += [Failure(name=upload.file.name, reason=outcome.reason)] if outcome.reason else []
                unwanted.append(upload.file.sha256 or "")
        if additions:
            labels.change(write, present, additions)
        uploads.drop(write, job.lease.job_id, ids=[upload.id for upload, _ in batch])
        rendered = {upload.file.name for upload, outcome in batch if outcome.sha256}
        raw = [name for name, partner in covered.items() if partner in rendered]
        paired = uploads.drop(write, job.lease.job_id, names=raw) if raw else []
        job.advance(write, failed, indexed=indexed, skipped=len(batch) - indexed - len(failed) + len(paired))
    job.catalog.remove_originals(unwanted + paired)


def _place(write: Write, upload: WaitingFile, content: int, collection: str | None) -> tuple[int, bool]:
    """The image, and whether it is new. Sending the same file again adds nothing, but does undo its deletion."""
    if same := images.find_upload(write.connection, content, upload.file.name, collection):
        returned = (
            labels.set_columns(write, [same], if_state=state, state="present") for state in ("deleted", "missing")
        )
        return same, any(returned)
    row = {
        "content_id": content,
        "name": upload.file.name,
        "collection": collection,
        "size": upload.file.size,
        "mtime": 0,
    }
    return labels.insert_images(write, [row])[0], True
