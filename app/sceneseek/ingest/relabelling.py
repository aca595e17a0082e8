"""Reads the keywords, rating and dates of photos that are indexed already, without encoding them again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched

from sceneseek.catalog import contents, file_labels, images
from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.file_labels import Reading
from sceneseek.catalog.images import ImageRow
from sceneseek.ingest.survey import ChangedFile
from sceneseek.jobs.context import JobContext
from sceneseek.jobs.extraction import File, Outcome
from sceneseek.schemas.records import Failure


@dataclass(frozen=True)
class Unread:
    """An image whose labels are to be read from its file and sidecars."""

    image_id: int
    file: File
    sidecars_digest: str

    @classmethod
    def of(cls, image: ImageRow, file: File, sidecars_digest: str = "") -> "Unread":
        return cls(image.id, replace(file, sha256=image.sha256, encode="never"), sidecars_digest)


def relabel(job: JobContext, changed: Mapping[int, ChangedFile]) -> None:
    """Update the labels of the images whose sidecars have changed. The scan has counted them as skipped already."""
    for batch in job.process(in_folders(job, changed)):
        with job.write() as write:
            _, failed = store_labels(write, batch)
            job.advance(write, failed, skipped=-len(failed))


def in_folders(job: JobContext, changed: Mapping[int, ChangedFile]) -> Iterator[Unread]:
    """Pair each changed file, given by its image's id, with that image."""
    for ids in batched(changed, IN_LIST_SIZE):
        with job.read() as connection:
            rows = images.rows(connection, ids)
        for id, image in rows.items():
            yield Unread.of(image, changed[id].file, changed[id].sidecars_digest)


def store_labels(write: Write, batch: Sequence[tuple[Unread, Outcome]]) -> tuple[int, list[Failure]]:
    """Store what some images' files say. Returns how many images that was, and the files that could not be read."""
    failed = damaged_sidecars(outcome for _, outcome in batch if outcome.sha256)
    failed += [Failure(name=unread.file.name, reason=outcome.reason) for unread, outcome in batch if outcome.reason]
    current = images.rows(write.connection, [unread.image_id for unread, _ in batch])
    readings, capture_times = {}, {}
    for unread, outcome in batch:
        image = current.get(unread.image_id)
        if image is None or image.sha256 != outcome.sha256:  # it failed, or has been purged or changed meanwhile
            continue
        sidecars = [sidecar.name for sidecar in unread.file.sidecars]
        readings[image.id] = Reading.of(outcome.description, sidecars, unread.sidecars_digest)
        if outcome.description.shutter:
            capture_times[image.sha256] = outcome.description.shutter
    file_labels.apply(write, readings)
    contents.fill_in_times(write, capture_times)
    return len(readings), failed


def damaged_sidecars(outcomes: Iterable[Outcome]) -> list[Failure]:
    """List each sidecar that could not be read, once."""
    problems = {name: reason for outcome in outcomes for name, reason in outcome.description.problems.items()}
    return [Failure(name=name, reason=reason) for name, reason in problems.items()]
