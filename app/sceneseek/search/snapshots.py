"""The index on disk, which saves building it at every start. It is trusted only if the database remembers it."""

import logging
import secrets
import shutil
import zlib
from pathlib import Path

import numpy as np

from sceneseek.catalog import snapshots
from sceneseek.catalog.database import Database
from sceneseek.catalog.models import StoredModel
from sceneseek.errors import SceneseekError
from sceneseek.search.flat import FlatIndex
from sceneseek.search.index import Index

log = logging.getLogger(__name__)


def load(folder: Path, database: Database, model: StoredModel) -> Index:
    """The saved index, or an empty one if that is missing, damaged, from another history or largely stale."""
    with database.read() as connection:
        tokens = snapshots.tokens(connection)
    for saved in filter(Path.exists, map(folder.joinpath, tokens)):
        try:
            with (saved / "rows.npz").open("rb") as file, np.load(file) as arrays:
                model_id, revision, checksum = arrays["header"].tolist()
                entries, alive, hashes = arrays["entries"], arrays["alive"], arrays["hashes"]
            if model_id == model.id and alive.mean() > 0.75:
                if checksum != _checksum(saved / "shards"):
                    raise ValueError("its checksum is wrong")
                flat = FlatIndex.read(saved / "shards", model.encoder.model.sketch_length)
                return Index(model, revision, flat, entries, alive, hashes)
        except Exception as error:  # whatever is wrong with a cache, the remedy is the same
            log.warning("The saved index is damaged, and will be rebuilt: %s", error)
    return Index(model)


def save(folder: Path, database: Database, index: Index) -> None:
    saved = folder / secrets.token_hex(16)
    try:
        saved.mkdir(parents=True)
        with index.updating:
            index.flat.write(saved / "shards")
            header = [index.model.id, index.revision, _checksum(saved / "shards")]
            np.savez(saved / "rows.npz", header=header, entries=index.entries, alive=index.alive, hashes=index.hashes)
            index.changes = 0
        with database.write() as write:
            snapshots.remember(write, saved.name)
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
