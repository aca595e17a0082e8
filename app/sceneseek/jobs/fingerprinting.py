"""Makes the fingerprints of contents that were stored without one, from their thumbnails."""

import io

from PIL import Image

from sceneseek.catalog import fingerprints, jobs
from sceneseek.imaging.fingerprint import fingerprint
from sceneseek.jobs.context import JobContext
from sceneseek.runtime.workers import spread

BATCH = 500


def add_fingerprints(job: JobContext) -> None:
    """A content whose thumbnail is lost is passed over, until that has been made again."""

    def make(sha256: str) -> bytes:
        thumbnail = job.catalog.store.thumbnail(sha256)
        return thumbnail and fingerprint(Image.open(io.BytesIO(thumbnail), formats=["JPEG"]).convert("L"))

    with job.catalog.database.read() as connection:
        total, after = fingerprints.count_lacking(connection), 0
    with job.write() as write:
        jobs.recount(write, job.lease, total=total)
    while total:
        with job.catalog.database.read() as connection:
            if not (page := fingerprints.lacking(connection, BATCH, after)):
                return
        made = {id: mark for id, mark in zip(page, spread(make, list(page.values())), strict=True) if mark}
        with job.write() as write:
            fingerprints.add(write, made)
            jobs.advance(write, job.lease, indexed=len(made), skipped=len(page) - len(made))
        after = max(page)
