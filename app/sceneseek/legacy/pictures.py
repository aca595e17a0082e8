"""Decodes again the pictures that older versions misread. Their images keep their ids and labels.

A migration has listed every content as unchecked. It stays so until its file has been read, so the work resumes after
an interruption, and waits for files that are offline.
"""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sceneseek.catalog import images, jobs, originals
from sceneseek.errors import NotFoundError
from sceneseek.ingest.survey import offline_roots
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.extraction import File
from sceneseek.legacy import queries
from sceneseek.legacy.misread_headers import was_misread
from sceneseek.schemas.records import Failure


@dataclass(frozen=True)
class Suspect:
    """An unchecked content, and one of its files."""

    content_id: int
    blank: bool
    file: File


@dataclass
class Counts:
    """The results of checking one page of suspects."""

    sound: int = 0
    repaired: int = 0
    failed: list[Failure] = field(default_factory=list)


def redecode_unusual(job: JobContext) -> list[Failure]:
    """Decode again the blank frames and the unusual TIFFs and HEIFs of a library from before schema 0004."""
    failed = []
    for suspects in _suspects(job, never_read=True):
        from sceneseek.legacy.unusual_headers import is_unusual  # tifffile is slow to import

        doubtful = (each for each in suspects if each.blank or is_unusual(each.file.location, each.file.name))
        failed += _decode_again(job, doubtful).failed
    return failed


def repair_misread_pictures(job: JobContext) -> None:
    """Check each content's header, and decode again the pictures that the version of schema 0005 misread."""
    with job.write() as write:
        jobs.recount(write, job.lease, total=queries.UNCHECKED.count(write.connection))
    for counts in check_pages(job):
        with job.write() as write:
            jobs.advance(write, job.lease, counts.failed, indexed=counts.repaired, skipped=counts.sound)


def check_pages(job: JobContext) -> Iterator[Counts]:
    """Do the work of `repair_misread_pictures` a page at a time, and leave the job's counts to the caller."""
    for suspects in _suspects(job):
        yield _check(job, suspects)


def _suspects(job: JobContext, never_read: bool = False) -> Iterator[list[Suspect]]:
    """Yield pages of the unchecked contents whose file is in reach."""
    with job.read() as connection:
        if queries.checkable([], never_read).is_empty(connection):
            return  # this spares checking whether each root is online
    offline = offline_roots(job.catalog)
    for page in queries.checkable(offline, never_read).pages(job.catalog.database):
        job.check_stopping()
        with job.read() as connection:
            holders = images.with_contents(connection, [content.id for content in page])
        suspects: dict[int, Suspect] = {}
        for image in holders:
            if image.content_id not in suspects and image.root_id not in offline:
                with contextlib.suppress(NotFoundError):
                    location = originals.locate(job.catalog, image)
                    file = File(location, image.name, image.size, sha256=image.sha256, encode="again")
                    suspects[image.content_id] = Suspect(image.content_id, image.blank, file)
        yield list(suspects.values())


def _check(job: JobContext, suspects: list[Suspect]) -> Counts:
    answers = job.decoders.run_each([functools.partial(was_misread, each.file.location) for each in suspects])
    sound, doubtful = [], []
    for suspect, answer in zip(suspects, answers, strict=True):
        if answer is False:
            sound.append(suspect.content_id)
        else:  # an unreadable header counts too, so that the decoder reports the cause
            doubtful.append(suspect)
    with job.write() as write:
        queries.mark_checked(write, sound)
    counts = _decode_again(job, doubtful)
    counts.sound = len(sound)
    return counts


def _decode_again(job: JobContext, suspects: Iterable[Suspect]) -> Counts:
    """Replace each suspect's content by a newly decoded one. It stays unchecked only after a temporary failure."""
    counts = Counts()
    for batch in job.process(suspects):
        counts.failed += [
            Failure(name=each.file.name, reason=outcome.reason) for each, outcome in batch if outcome.reason
        ]
        with job.write() as write:
            # Another job may have checked some of these meanwhile. Only the ones that this call marks are replaced.
            newly_checked = queries.mark_checked(
                write, [each.content_id for each, outcome in batch if not outcome.retry]
            )
            for suspect, outcome in batch:
                if outcome.content and suspect.content_id in newly_checked:
                    queries.set_aside(write, suspect.content_id)
                    [(_, _, new_id)] = job.save_contents(write, [(suspect, outcome)])
                    assert new_id
                    queries.replace_content(write, suspect.content_id, new_id)
                    counts.repaired += 1
    return counts
