"""Backfills that put right what the version that wrote schema 0005 misread, refused or should have passed over."""

import collections
import contextlib
import functools
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from sceneseek.catalog import contents, folders, images, jobs, labels, mending, originals, removal, roots
from sceneseek.catalog.database import Write
from sceneseek.catalog.images import ImageRow
from sceneseek.errors import NotFoundError
from sceneseek.imaging import locations
from sceneseek.imaging.folders import exclusion, is_excluded
from sceneseek.ingest import archives, indexing, missing_files, scanning
from sceneseek.ingest.survey import offline_roots
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.extraction import File
from sceneseek.legacy.misread_headers import was_misread
from sceneseek.runtime.decoders import Decoders
from sceneseek.schemas.records import Failure

PAGE = 500


@dataclass(frozen=True)
class Suspect:
    """An unchecked content, and one of its files."""

    content_id: int
    file: File


@dataclass
class Tally:
    """What became of one page of contents."""

    sound: int
    mended: int
    failed: list[Failure]


def mend_pictures(job: JobContext) -> None:
    """The backfill: look at each content's header, and decode again those that were misread. Labels and ids stay."""
    with job.write() as write:
        jobs.recount(write, job.lease, total=mending.count_unchecked(write.connection))
    for tally in _check_all(job):
        with job.write() as write:
            jobs.advance(write, job.lease, tally.failed, indexed=tally.mended, skipped=tally.sound)


def index_and_mend(decoders: Decoders, job: JobContext) -> None:
    """Do an indexing job. Its scan may find files that were offline or missing when the backfill ran."""
    indexing.index(decoders, job)
    if job.lease.request["folders"]:
        for _ in _check_all(job):
            pass  # the job's counts are those of its scan


def _check_all(job: JobContext) -> Iterator[Tally]:
    """A content stays unchecked until its file has been read, so this resumes where it was stopped."""
    with job.catalog.database.read() as connection:
        if not mending.to_check(connection, [], 0, 1):
            return
    offline, after = offline_roots(job.catalog), 0
    with contextlib.closing(Decoders()) as decoders:
        while True:
            with job.catalog.database.read() as connection:
                page = mending.to_check(connection, offline, after, PAGE)
                holders = images.with_contents(connection, page)
            if not page:
                return
            yield _check(job, decoders, _suspects(job, holders, offline))
            after = page[-1]


def _suspects(job: JobContext, holders: Sequence[ImageRow], offline: Collection[int]) -> list[Suspect]:
    found: dict[int, Suspect] = {}
    for image in holders:
        if image.content_id not in found and image.root_id not in offline:
            with contextlib.suppress(NotFoundError):
                location = originals.locate(job.catalog, image)
                file = File(location, image.name, image.size, sha256=image.sha256, encode="again")
                found[image.content_id] = Suspect(image.content_id, file)
    return list(found.values())


def _check(job: JobContext, decoders: Decoders, suspects: list[Suspect]) -> Tally:
    answers = decoders.run_each([functools.partial(was_misread, each.file.location) for each in suspects])
    sound = [each.content_id for each, answer in zip(suspects, answers, strict=True) if answer is False]
    with job.write() as write:
        mending.mark_checked(write, sound)
    tally = Tally(len(sound), 0, [])
    # A header that could not be read is left to the decoder, which says why.
    for batch in job.process(each for each, answer in zip(suspects, answers, strict=True) if answer is not False):
        tally.failed += (
            Failure(name=each.file.name, reason=outcome.reason) for each, outcome in batch if outcome.reason
        )
        with job.write() as write:
            ours = mending.mark_checked(write, [each.content_id for each, outcome in batch if not outcome.retry])
            for suspect, outcome in batch:
                if outcome.content and suspect.content_id in ours:
                    contents.set_aside(write, outcome.content.sha256)
                    [(_, _, new)] = job.save_contents(write, [(suspect, outcome)])
                    contents.supersede(write, suspect.content_id, new or suspect.content_id)
                    tally.mended += 1
    return tally


def retry_refused(job: JobContext) -> None:
    """The backfill: index the files that were refused, if only their metadata was malformed.

    The next scan takes those that are offline, and those for which a RAW file has stood in.
    """
    offline, targets = offline_roots(job.catalog), collections.defaultdict[str, list[str]](list)
    excluded = exclusion(job.catalog.settings.exclude)
    with job.catalog.database.read() as connection:
        root_locations = {root.id: root.location for root in roots.read(connection)}
        stems = functools.cache(lambda *folder: set(map(_stem, folders.indexed(connection, *folder))))
        for root_id, folder, filename in mending.undecoded(connection):
            has_stand_in = _stem(filename) in stems(root_id, folder)
            if not (root_id in offline or has_stand_in or is_excluded(excluded, folder + filename)):
                targets[locations.join(root_locations[root_id], folder)].append(filename)
    with job.write() as write:
        mending.forget_undecoded(write)
    if targets:
        with contextlib.closing(Decoders()) as decoders:
            scanning.scan(job, decoders, list(targets.items()), None)


def _stem(filename: str) -> str:
    return os.path.splitext(filename)[0].lower()


def mend_names(job: JobContext) -> None:
    """The chore: take out the photos that came from trash folders, and cut the names that are past the limits."""
    is_litter, after = functools.partial(is_excluded, exclusion()), 0
    while True:
        with job.write() as write:
            page = mending.images_after(write.connection, after, PAGE)
            if not page:
                return
            for image in page:
                if image.root_id is None and not archives.is_within_limits(image.name):
                    labels.set_columns(write, [image.id], name=archives.cut_to_limits(image.name))
                elif image.state == "present" and is_litter(image.name):
                    _take_out(write, image)
        after = page[-1].id


def _take_out(write: Write, image: ImageRow) -> None:
    """Both keep their labels. A file comes back once it is out of the trash, and an upload can be restored."""
    if image.root_id is None:
        removal.delete(write, image.id)
    else:
        missing_files.mark_gone(write, [image.id])
        missing_files.pass_on_labels(write, [image.id])
