"""Reads the keywords, rating and dates of photos that are indexed already, without encoding them again."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import batched

from sceneseek.catalog import contents, file_labels, folders, images, jobs, roots
from sceneseek.catalog.file_labels import Reading
from sceneseek.catalog.images import ImageRow
from sceneseek.ingest.survey import ChangedFile, Survey
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.extraction import File, Outcome
from sceneseek.schemas.records import Failure

PAGE = 500


@dataclass(frozen=True)
class Undescribed:
    image: ImageRow
    file: File
    sidecars: str = ""  # their digest

    def reading(self, outcome: Outcome) -> Reading:
        return Reading.of(outcome.description, (sidecar.name for sidecar in self.file.sidecars), self.sidecars)


def describe_again(job: JobContext, changed: Mapping[int, ChangedFile]) -> None:
    """For a scan: follow the sidecars that have changed. It has counted all these files as skipped."""
    _describe(job, _in_folders(job, changed), counted=True)


def describe_all(job: JobContext) -> None:
    """The backfill: read the files of every image that is unread or stale. A later scan does those that are offline."""
    with job.write() as write:
        jobs.recount(write, job.lease, total=images.count(write.connection))
    _describe(job, _uploads(job), counted=False)
    _describe(job, (each for changed in _surveyed(job) for each in _in_folders(job, changed)), counted=False)


def damaged_sidecars(outcomes: Iterable[Outcome]) -> list[Failure]:
    problems = {name: reason for outcome in outcomes for name, reason in outcome.description.problems.items()}
    return [Failure(name=name, reason=reason) for name, reason in problems.items()]


def _describe(job: JobContext, items: Iterable[Undescribed], counted: bool) -> None:
    for batch in job.process(items):
        read = [(each, outcome) for each, outcome in batch if outcome.sha256]
        failed = damaged_sidecars(outcome for _, outcome in read)
        failed += (Failure(name=each.file.name, reason=outcome.reason) for each, outcome in batch if outcome.reason)
        with job.write() as write:
            now = images.rows(write.connection, [each.image.id for each, _ in read])
            read = [pair for pair in read if (row := now.get(pair[0].image.id)) and row.sha256 == pair[1].sha256]
            for sha256, pair in {pair[0].image.sha256: pair for pair in read if pair[1].content}.items():
                old = contents.set_aside(write, sha256)
                [(*_, new)] = job.save_contents(write, [pair])
                contents.supersede(write, old, new or old)
            file_labels.apply(write, {each.image.id: each.reading(outcome) for each, outcome in read})
            times = {each.image.sha256: time for each, out in read if (time := out.description.shutter)}
            contents.fill_in_times(write, times)
            job.advance(write, failed, skipped=-len(failed) * counted, indexed=len(read) * (not counted))


def _in_folders(job: JobContext, changed: Mapping[int, ChangedFile]) -> Iterator[Undescribed]:
    for some in batched(changed, PAGE):
        with job.catalog.database.read() as connection:
            rows = images.rows(connection, some)
        for id, image in rows.items():
            yield Undescribed(image, _to_read(image, changed[id].file), changed[id].sidecars_digest)


def _surveyed(job: JobContext) -> Iterator[Mapping[int, ChangedFile]]:
    with job.catalog.database.read() as connection:
        places = [(root, folder) for root in roots.read(connection) for folder in folders.known(connection, root.id)]
    for root, folder in places:
        with job.catalog.database.read() as connection:
            names = frozenset(folders.indexed(connection, root.id, folder))
        if names:
            yield from (changes.undescribed for changes in Survey(job.catalog, root, folder, names).compare())


def _uploads(job: JobContext) -> Iterator[Undescribed]:
    after = 0
    while True:
        with job.catalog.database.read() as connection:
            if not (page := file_labels.uploads_marked(connection, None, after, PAGE)):
                return
        for image in page:
            file = File(job.catalog.store.locate("originals", image.sha256), image.name, image.size)
            yield Undescribed(image, _to_read(image, file))
        after = page[-1].id


def _to_read(image: ImageRow, file: File) -> File:
    """An image that has never been described is from an older version, which may have misread its picture."""
    from sceneseek.legacy.unusual_headers import is_unusual  # tifffile is slow to import

    doubtful = image.sidecars is None and (image.blank or is_unusual(file.location, image.name))
    return replace(file, sha256=image.sha256, encode="again" if doubtful else "never")
