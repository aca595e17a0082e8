"""Backfills for the data that can be computed from a library's thumbnails and codes, without any original."""

from sceneseek.catalog import codes, fingerprints, jobs, models
from sceneseek.catalog.models import StoredModel
from sceneseek.imaging.canvas import read_photo
from sceneseek.jobs.context import JobContext
from sceneseek.legacy import queries
from sceneseek.runtime.workers import parallel_map
from sceneseek.search import duplicates


def add_fingerprints(job: JobContext) -> None:
    """Make fingerprints and appearances. A content whose thumbnail is lost waits until the thumbnail is remade."""

    def compute(sha256: str) -> tuple[bytes, bytes] | None:
        thumbnail = job.catalog.store.thumbnail(sha256)
        if not thumbnail:
            return None
        photo = read_photo(thumbnail, [], thumbnail=True)
        return photo.fingerprint, photo.appearance

    with job.read() as connection:
        total = queries.WITHOUT_FINGERPRINT.count(connection)
    with job.write() as write:
        jobs.recount(write, job.lease, total=total)
    if not total:
        return
    for page in queries.WITHOUT_FINGERPRINT.pages(job.catalog.database):
        results = parallel_map(compute, [content.sha256 for content in page])
        made = {content.id: result for content, result in zip(page, results, strict=True) if result}
        with job.write() as write:
            fingerprints.add(write, made)
            jobs.advance(write, job.lease, indexed=len(made), skipped=len(page) - len(made))


def add_coverage(job: JobContext) -> None:
    """Work out subject, sky and ground from each stored layout, also for a model that a reindex has yet to finish."""
    with job.read() as connection:
        stored = [models.load(connection, id, job.catalog.settings.device) for id in models.ids(connection)]
    for model in stored:
        if model.encoder.model.map_names:
            _add_coverage(job, model.only(["layout"]))


def _add_coverage(job: JobContext, model: StoredModel) -> None:
    layout = model.encoder.signals["layout"]
    for page in queries.without_coverage(model).pages(job.catalog.database):
        with job.read() as connection:
            content_ids, stored = codes.read(connection, model, [content.id for content in page])
        coverages = layout.coverage(stored.of(layout)).cpu().numpy()
        with job.write() as write:
            queries.set_coverage(write, model, dict(zip(content_ids, map(bytes, coverages), strict=True)))


def confirm_duplicate_groups(job: JobContext) -> None:
    """Compare the members of the stored groups again, and keep only the true copies together."""
    with job.read() as connection:
        members = duplicates.as_table(queries.grouped_images(connection))
    duplicates.replace_groups(job, members)
