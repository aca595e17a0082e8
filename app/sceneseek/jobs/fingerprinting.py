"""Fills in what contents lack since they were stored by an older version, from their thumbnails and their codes."""

from sceneseek.catalog import codes, fingerprints, jobs, models
from sceneseek.imaging.canvas import read_photo
from sceneseek.jobs.context import JobContext
from sceneseek.runtime.workers import parallel_map

BATCH = 500


def add_fingerprints(job: JobContext) -> None:
    """Make fingerprints and appearances. A content whose thumbnail is lost waits until that has been made again."""

    def make(sha256: str) -> tuple[bytes, bytes] | None:
        thumbnail = job.catalog.store.thumbnail(sha256)
        photo = read_photo(thumbnail, [], thumbnail=True) if thumbnail else None
        return (photo.fingerprint, photo.appearance) if photo else None

    with job.catalog.database.read() as connection:
        total, after = fingerprints.count_lacking(connection), 0
    with job.write() as write:
        jobs.recount(write, job.lease, total=total)
    while total:
        with job.catalog.database.read() as connection:
            if not (page := fingerprints.lacking(connection, BATCH, after)):
                return
        made = {id: marks for id, marks in zip(page, parallel_map(make, list(page.values())), strict=True) if marks}
        with job.write() as write:
            fingerprints.add(write, made)
            jobs.advance(write, job.lease, indexed=len(made), skipped=len(page) - len(made))
        after = max(page)


def add_subjects(job: JobContext) -> None:
    """Work out where the subject is from each stored layout, also for a model that a reindex has yet to switch to."""
    with job.catalog.database.read() as connection:
        stored = [models.load(connection, id, job.catalog.settings.device) for id in models.ids(connection)]
    for model in (each.only(["layout"]) for each in stored if each.encoder.model.map_names):
        after = 0
        while True:
            with job.catalog.database.read() as connection:
                if not (page := codes.without_subject(connection, model, BATCH, after)):
                    break
                found, layouts = codes.read(connection, model, page)
            layout, after = model.encoder.signals["layout"], page[-1]
            subjects = dict(zip(found, map(bytes, layout.coverage(layouts.of(layout)).cpu().numpy()), strict=True))
            with job.write() as write:
                codes.set_subjects(write, model, subjects)
