"""The routes that add photos, and follow jobs."""

from collections.abc import AsyncIterable
from typing import Annotated

import anyio
from fastapi import Depends, File, Query, UploadFile
from fastapi.sse import EventSourceResponse

from sceneseek.api.bodies import Router
from sceneseek.api.dependencies import KEY, MayWrite, TheLibrary, file_name
from sceneseek.errors import ForbiddenError
from sceneseek.schemas.limits import MAX_UPLOAD_BYTES
from sceneseek.schemas.records import Failure, Job, Skip
from sceneseek.schemas.requests import Id, Label, Labels, Request

router = Router(tags=["jobs"], dependencies=[KEY])

Limit = Annotated[int, Query(ge=1, le=100_000)]


class IndexForm(Labels):
    files: list[UploadFile] = []
    """Photos, and zip or tar archives of them. The originals are kept."""
    path: str | None = None
    """Or a folder, photo or archive on the server, inside a folder that the operator named."""
    part_of: Id | None = None
    """The first job of an upload that is sent in several requests. The page lists them as one."""


class DuplicateOptions(Request):
    collection: Label | None = None


@router.post("/index", status_code=202, max_body_size=MAX_UPLOAD_BYTES)
def index(library: TheLibrary, form: Annotated[IndexForm, File()]) -> Job:
    """Start a job. By the time of the answer, the uploads are stored and will survive a crash."""
    files = [(file_name(upload), upload.file) for upload in form.files]
    paths = [form.path] if form.path else []
    return library.submit(
        *paths,
        files=files,
        confined=True,
        part_of=form.part_of,
        collection=form.collection,
        tags=form.tags,
        metadata=form.metadata,
    )


@router.post("/duplicates", status_code=202)
def find_duplicates(library: TheLibrary, options: Annotated[DuplicateOptions, Query()]) -> Job:
    """Start a job that groups near-duplicates, in one collection or in the whole library."""
    return library.find_duplicates(options.collection, background=True)


@router.get("/jobs")
def jobs(library: TheLibrary, limit: Annotated[int, Query(ge=1, le=1000)] = 20, failed: bool = False) -> list[Job]:
    """List jobs, the latest first. With `failed`, only those that failed, or in which a file did."""
    return library.jobs(limit, failed)


@router.get("/jobs/{job_id}")
def job(library: TheLibrary, job_id: int) -> Job:
    return library.job(job_id)


@router.get("/jobs/{job_id}/errors")
def errors(library: TheLibrary, job_id: int, limit: Limit = 10_000, offset: Id = 0) -> list[Failure]:
    """Each file that could not be read, and why."""
    return library.failures(job_id, limit, offset)


@router.get("/jobs/{job_id}/skipped")
def skipped(library: TheLibrary, may_write: MayWrite, job_id: int, limit: Limit = 10_000, offset: Id = 0) -> list[Skip]:
    """Each file that was passed over, and why. Sidecars and unchanged photos are only counted."""
    if not may_write:
        raise ForbiddenError("the read-only key does not see skipped files, since removed photos are among them")
    return library.skipped(job_id, limit, offset)


@router.get("/jobs/{job_id}/events", response_class=EventSourceResponse)
async def events(library: TheLibrary, current: Annotated[Job, Depends(job)]) -> AsyncIterable[Job]:
    """The job as it goes on, as server-sent events, until it ends."""
    yield current
    while not current.finished:
        await anyio.sleep(0.25)
        current = await anyio.to_thread.run_sync(library.job, current.id)
        yield current


@router.post("/jobs/{job_id}/cancel")
def cancel(library: TheLibrary, job_id: int) -> Job:
    """Stop a job. What it has indexed stays, and the rest of its uploads are discarded."""
    return library.cancel(job_id)


@router.post("/jobs/{job_id}/retry")
def retry(library: TheLibrary, job_id: int) -> Job:
    """Queue a job that failed as a whole, as on a full disk. Its uploads have been kept."""
    return library.retry(job_id)
