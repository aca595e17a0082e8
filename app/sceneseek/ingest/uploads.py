"""Turns a job's stored uploads into images."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import insert, select

from sceneseek.catalog import jobs, labels
from sceneseek.catalog.database import Write
from sceneseek.catalog.tables import images, uploads
from sceneseek.extraction import File, Outcome
from sceneseek.ingest.pairs import pairs
from sceneseek.ingest.work import JobError, Work
from sceneseek.records import Failure
from sceneseek.values import Changes


@dataclass(frozen=True)
class Stored:
    id: int
    file: File


def index_uploads(work: Work, additions: Changes | None) -> None:
    """RAW files wait for their JPEGs, and are indexed only where those fail."""
    with work.engine.database.read() as connection:
        covered = pairs(connection.scalars(select(uploads.c.name).where(uploads.c.job_id == work.lease.job_id)))
    for batch in work.process(upload for upload in _waiting(work) if upload.file.name not in covered):
        _record(work, batch, additions, covered)
    for batch in work.process(_waiting(work)):
        _record(work, batch, additions, {})


def _waiting(work: Work) -> Iterator[Stored]:
    after = 0
    while True:
        with work.engine.database.read() as connection:
            query = select(uploads).where(uploads.c.job_id == work.lease.job_id, uploads.c.id > after)
            page = connection.execute(query.order_by(uploads.c.id).limit(1000)).all()
        if not page:
            return
        for row in page:
            yield Stored(
                row.id, File(work.engine.store.locate("originals", row.sha256), row.name, row.size, sha256=row.sha256)
            )
        after = page[-1].id


def _record(
    work: Work, batch: list[tuple[Stored, Outcome]], additions: Changes | None, covered: dict[str, str]
) -> None:
    with work.write() as write:  # first, since the uploads of a cancelled job are meant to be gone
        for upload, outcome in batch:
            if outcome.unreachable:  # failing the job keeps its uploads for a retry
                raise JobError(f"the stored upload {upload.file.name} {outcome.reason}")
        present, indexed, failed, unwanted = [], 0, [], []
        for upload, outcome, content in work.save_contents(write, batch):
            if content:
                image_id, is_new = _place(write, upload, content, additions.collection if additions else None)
                present.append(image_id)
                indexed += is_new
            else:
                failed += [Failure(name=upload.file.name, reason=outcome.reason)] if outcome.reason else []
                unwanted.append(upload.file.sha256 or "")
        if additions:
            labels.change(write, present, additions)
        jobs.drop_uploads(write, uploads.c.id.in_([upload.id for upload, _ in batch]))
        rendered = {upload.file.name for upload, outcome in batch if outcome.sha256}
        raw = [name for name, partner in covered.items() if partner in rendered]
        paired = jobs.drop_uploads(write, uploads.c.job_id == work.lease.job_id, uploads.c.name.in_(raw)) if raw else []
        work.advance(write, failed, indexed=indexed, skipped=len(batch) - indexed - len(failed) + len(paired))
    work.engine.remove_originals(unwanted + paired)


def _place(write: Write, upload: Stored, content: int, collection: str | None) -> tuple[int, bool]:
    """The image, and whether it is new. Sending the same file again adds nothing, but does undo its deletion."""
    columns = {"content_id": content, "root_id": None, "name": upload.file.name, "collection": collection}
    if same := write.connection.execute(select(images.c.id, images.c.state).filter_by(**columns).limit(1)).first():
        return same.id, bool(labels.set_columns(write, [same.id], images.c.state != "present", state="present"))
    row = columns | {
        "size": upload.file.size,
        "mtime": 0,
        "state": "present",
        "revision": write.revision,
        "metadata": {},
    }
    return write.connection.execute(insert(images).returning(images.c.id), row).scalar_one(), True
