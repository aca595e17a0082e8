"""Checks the database and the file store for `sceneseek doctor`."""

import shutil
from collections.abc import Iterator

from sceneseek.catalog import codes, contents, jobs
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.models import StoredModel
from sceneseek.schemas.records import Finding

LOW_DISK = 2**30
RESTORE = "`sceneseek restore` the latest backup"


def check_database(catalog: Catalog, model: StoredModel) -> Iterator[Finding]:
    database = catalog.database
    with database.read() as connection:
        damage = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() if database.is_sqlite else "ok"
        lacking, stuck = codes.lacking(model).count(connection), jobs.stuck(connection)
    if damage != "ok":
        yield Finding(subject="database", detail=f"damaged: {damage}", remedy=RESTORE)
    else:
        yield Finding(subject="database", detail=str(database.engine.url.set(query={})))
    if lacking:
        yield Finding(subject="codes", detail=f"{lacking} files have no codes", remedy="run `sceneseek reindex`")
    else:
        yield Finding(subject="codes", detail=f"all from {model.encoder.identity}")
    if model.advice:
        yield Finding(subject="model", detail=model.advice)
    if stuck:
        remedy = "POST /jobs/ID/retry, or /cancel to discard them"
        yield Finding(subject="jobs", detail=f"jobs {stuck} stopped with uploads waiting", remedy=remedy)
    else:
        yield Finding(subject="jobs", detail="none is stuck")


def check_files(catalog: Catalog) -> Iterator[Finding]:
    with catalog.database.read() as connection:
        uploaded = connection.execute(contents.UPLOADED.union_all(contents.RAWS)).all()
        hashes = set(contents.hashes(connection))
    originals = catalog.store.sizes("originals")
    lost = [name for sha256, name, size in uploaded if originals.get(sha256) != size]
    if lost:
        remedy = f"upload them again, or {RESTORE}"
        yield Finding(subject="uploads", detail=f"{len(lost)} are lost, such as {lost[:3]}", remedy=remedy)
    else:
        yield Finding(subject="uploads", detail=f"{len(uploaded)} in {catalog.store.location}")
    lost_thumbnails = len(hashes - catalog.store.names("thumbnails"))
    if lost_thumbnails:
        remedy = "each is made again when it is next viewed with its original in reach"
        yield Finding(subject="thumbnails", detail=f"{lost_thumbnails} are lost", remedy=remedy)
    else:
        yield Finding(subject="thumbnails", detail=f"{len(hashes)} stored")
    strays = sum(map(len, catalog.strays()))
    if strays:
        remedy = "run `sceneseek purge`, which also forgets the deleted images for good"
        yield Finding(subject="store", detail=f"{strays} files belong to no image", remedy=remedy)
    free = shutil.disk_usage(catalog.settings.home).free
    if free < LOW_DISK:
        remedy = "free some space, or move SCENESEEK_HOME"
        yield Finding(subject="disk", detail=f"only {free // 2**20} MiB free", remedy=remedy)
    else:
        yield Finding(subject="disk", detail=f"{free // 2**30} GiB free")
