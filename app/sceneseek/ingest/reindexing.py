"""Gives a library another model. The old codes serve until every new one is there."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlalchemy import func, select

from sceneseek import locations
from sceneseek.catalog import contents, images, jobs, roots, tables
from sceneseek.errors import NotFoundError
from sceneseek.extraction import File
from sceneseek.ingest.survey import Survey
from sceneseek.ingest.work import JobError, Work
from sceneseek.records import Failure

PAGE = 500


@dataclass(frozen=True)
class Stale:
    file: File


def reindex(work: Work) -> None:
    with work.engine.database.read() as connection:
        work = replace(work, coder=work.engine.load_coder(connection, work.lease.request["model_id"]))
    lacking = contents.lacking_codes(work.coder.model_id)
    with work.write() as write:
        jobs.recount(
            write, work.lease, total=write.connection.scalar(select(func.count()).select_from(lacking.subquery())) or 0
        )
    while True:  # photos may arrive meanwhile
        failed = 0
        for batch in work.process(_stale(work, _offline(work))):
            failures = [
                Failure(name=stale.file.name, reason=outcome.reason) for stale, outcome in batch if outcome.reason
            ]
            failed += len(failures)
            with work.write() as write:
                work.save_contents(write, batch)
                work.advance(write, failures, indexed=len(batch) - len(failures))
        if offline := _offline(work):
            raise JobError(
                f"the library keeps its model while {', '.join(offline.values())} is offline: "
                "bring it back, or drop it with `sceneseek roots forget`, and run `sceneseek reindex` again"
            )
        if failed:
            raise JobError(
                f"the library keeps its model, since {failed} files could not be read: "
                "mend or purge them, and run `sceneseek reindex` again"
            )
        with work.write() as write:
            if write.connection.scalar(lacking.limit(1)) is None:
                contents.switch_model(write, work.coder.model_id)
                return


def _offline(work: Work) -> dict[int, str]:
    with work.engine.database.read() as connection:
        known = roots.read(connection)
    return {root.id: locations.display(root.location) for root in known if not Survey(work.engine, root).reachable()}


def _stale(work: Work, offline: dict[int, str]) -> Iterator[Stale]:
    """Each content from one of its files; from its thumbnail only if they are all gone for good."""
    lacking, after = contents.lacking_codes(work.coder.model_id), 0
    while True:
        with work.engine.database.read() as connection:
            page = connection.scalars(lacking.where(tables.contents.c.id > after).limit(PAGE)).all()
            holders = connection.execute(
                images.ROWS.where(tables.images.c.content_id.in_(page)).order_by(tables.images.c.content_id)
            ).all()
        if not page:
            return
        for _, group in itertools.groupby(holders, lambda image: image.content_id):
            twins = list(group)
            location = next(filter(None, (_original(work, image) for image in twins)), None)
            if location or not any(image.root_id in offline for image in twins):
                sha256 = twins[0].sha256
                yield Stale(
                    File(
                        location or work.engine.store.locate("thumbnails", sha256),
                        twins[0].name,
                        twins[0].size,
                        sha256=sha256,
                    )
                )
        after = page[-1]


def _original(work: Work, image: images.ImageRow) -> str | None:
    try:
        return work.engine.original(image)
    except NotFoundError:
        return None
