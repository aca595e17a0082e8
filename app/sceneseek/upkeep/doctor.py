"""Checks a library, and says how to mend what is wrong."""

import shutil
from collections.abc import Iterator

import torch
from sqlalchemy import func, select

from sceneseek import locations
from sceneseek.catalog import contents, jobs, roots, tables
from sceneseek.engine import Engine
from sceneseek.imaging.formats import camera_support
from sceneseek.ingest.survey import Survey
from sceneseek.kernels import kernels_for
from sceneseek.records import Finding
from sceneseek.search.searcher import Searcher

LOW_DISK = 2**30
RESTORE = "`sceneseek restore` the latest backup"


def examine(engine: Engine, searcher: Searcher) -> Iterator[Finding]:
    yield from _database(engine)
    yield from _files(engine)
    yield _index(engine, searcher)
    yield _device(engine)


def _finding(subject: str, problems: object, bad: str, remedy: str, good: str) -> Finding:
    return Finding(subject=subject, detail=bad, remedy=remedy) if problems else Finding(subject=subject, detail=good)


def _database(engine: Engine) -> Iterator[Finding]:
    database = engine.database
    with database.read() as connection:
        damage = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() if database.is_sqlite else "ok"
        yield _finding(
            "database", damage != "ok", f"damaged: {damage}", RESTORE, str(database.engine.url.set(query={}))
        )
        _, coder = engine.head(connection)
        lacking = connection.scalar(select(func.count()).select_from(contents.lacking_codes(coder.model_id).subquery()))
        yield _finding(
            "codes",
            lacking,
            f"{lacking} files have none",
            "run `sceneseek reindex`",
            f"all from {coder.encoder.identity}",
        )
        stuck = connection.scalars(
            select(tables.jobs.c.id).join(tables.uploads).where(~jobs.UNFINISHED).distinct()
        ).all()
    yield _finding(
        "jobs",
        stuck,
        f"jobs {stuck} stopped with uploads waiting",
        "POST /jobs/ID/retry, or /cancel to discard them",
        "none is stuck",
    )


def _files(engine: Engine) -> Iterator[Finding]:
    with engine.database.read() as connection:
        known = roots.read(connection)
        kept = connection.execute(contents.UPLOADED).all()
        hashes = connection.scalars(select(tables.contents.c.sha256)).all()
    originals, thumbnails = engine.store.hashes("originals"), engine.store.hashes("thumbnails")
    lost, bare = (
        [name for sha256, name in kept if sha256 not in originals],
        sum(sha256 not in thumbnails for sha256 in hashes),
    )
    yield _finding(
        "uploads",
        lost,
        f"{len(lost)} are lost, such as {lost[:3]}",
        f"upload them again, or {RESTORE}",
        f"{len(kept)} in {engine.store.location}",
    )
    yield _finding(
        "thumbnails",
        bare,
        f"{bare} are lost",
        "each is made again when it is next viewed with its original in reach",
        f"{len(hashes)} stored",
    )
    for root in known:
        place = locations.display(root.location)
        yield _finding(
            "folder",
            not Survey(engine, root).reachable(),
            f"{place} is offline",
            "mount it, or use `sceneseek roots relocate` or `forget`",
            place,
        )
    free = shutil.disk_usage(engine.settings.home).free
    yield _finding(
        "disk",
        free < LOW_DISK,
        f"only {free // 2**20} MiB free",
        "free some space, or move SCENESEEK_HOME",
        f"{free // 2**30} GiB free",
    )


def _index(engine: Engine, searcher: Searcher) -> Finding:
    with engine.database.snapshot() as connection:
        indexed = len(searcher.current(connection)[1])
        present = connection.scalar(select(func.count()).where(tables.PRESENT))
    remedy = f"delete {engine.settings.home / 'index'}, which is then rebuilt"
    return _finding(
        "index", indexed != present, f"{indexed} images, and the database has {present}", remedy, f"{indexed} images"
    )


def _device(engine: Engine) -> Finding:
    device = engine.device
    try:
        failure = None if engine.coder().encoder.warm_up().y.isfinite().all() else "its codes are not finite"
    except RuntimeError as error:
        failure = str(error).splitlines()[0]
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    notes = ("" if kernels_for(device.type) else ", without fused kernels") + (
        "" if camera_support() else "; HEIC and RAW need the extra `camera`"
    )
    return _finding(
        "device",
        failure,
        f"{name} cannot encode: {failure}",
        "set SCENESEEK_DEVICE=cpu, or reinstall torch for this GPU",
        name + notes,
    )
