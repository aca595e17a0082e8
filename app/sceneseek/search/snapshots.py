"""The index on disk, which saves building it at every start. It is trusted only if the database remembers it."""

import logging
import secrets
import shutil
import zlib
from pathlib import Path

import numpy as np
from sqlalchemy import delete, insert, select

from sceneseek.catalog.database import Database
from sceneseek.catalog.tables import snapshots
from sceneseek.errors import SceneseekError
from sceneseek.search.index import Index
from sceneseek.search.scan import Scan

log = logging.getLogger(__name__)

REMEMBERED = 256  # enough for every replica to have its own


def load(folder: Path, database: Database, model_id: int) -> Index:
    """The saved index, or an empty one if that is missing, damaged, from another history or largely stale."""
    with database.read() as connection:
        tokens = connection.scalars(select(snapshots.c.token).order_by(snapshots.c.id.desc())).all()
    for saved in filter(Path.exists, map(folder.joinpath, tokens)):
        try:
            with (saved / "rows.npz").open("rb") as file, np.load(file) as arrays:
                (model, revision, checksum), entries, alive = (
                    arrays["header"].tolist(),
                    arrays["entries"],
                    arrays["alive"],
                )
            if model == model_id and alive.mean() > 0.75:
                if checksum != _checksum(saved / "shards"):
                    raise ValueError("its checksum is wrong")
                return Index(model_id, revision, Scan.read(saved / "shards"), entries, alive)
        except Exception as error:  # whatever is wrong with a cache, the remedy is the same
            log.warning("The saved index is damaged, and will be rebuilt: %s", error)
    return Index(model_id)


def save(folder: Path, database: Database, index: Index) -> None:
    saved = folder / secrets.token_hex(16)
    try:
        saved.mkdir(parents=True)
        with index.updating:
            index.scan.write(saved / "shards")
            header = [index.model_id, index.revision, _checksum(saved / "shards")]
            np.savez(saved / "rows.npz", header=header, entries=index.entries, alive=index.alive)
            index.changes = 0
        with database.write() as write:
            number = write.connection.execute(
                insert(snapshots).values(token=saved.name).returning(snapshots.c.id)
            ).scalar_one()
            write.connection.execute(delete(snapshots).where(snapshots.c.id <= number - REMEMBERED))
        stale = [other for other in folder.iterdir() if other != saved]
    except (OSError, RuntimeError, SceneseekError) as error:
        log.warning("The index could not be saved, and will be rebuilt at the next start: %s", error)
        stale = [saved]
    for other in stale:
        shutil.rmtree(other, ignore_errors=True)


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum
