"""Saves the index to disk, so that a start need not build it. A saved index is used only if the database lists it."""

import logging
import secrets
import shutil
import zlib
from pathlib import Path

import numpy as np

from sceneseek.catalog import snapshots, words
from sceneseek.catalog.database import Database
from sceneseek.catalog.models import StoredModel
from sceneseek.errors import SceneseekError
from sceneseek.search.flat import FlatIndex
from sceneseek.search.index import Index
from sceneseek.search.word_index import WordIndex

log = logging.getLogger(__name__)


def load(folder: Path, database: Database, model: StoredModel) -> Index:
    """Load the saved index. Gives an empty index if the saved one is missing, damaged or largely stale.

    An index that was saved for another model, or that this database does not list, counts as missing.
    """
    with database.read() as connection:
        tokens, choice = snapshots.tokens(connection), words.chosen(connection)
    for saved in filter(Path.exists, map(folder.joinpath, tokens)):
        try:
            with (saved / "rows.npz").open("rb") as file, np.load(file) as archive:
                arrays = dict(archive)
            model_id, words_id, revision, checksum = arrays["header"].tolist()
            if model_id == model.id and arrays["alive"].mean() > 0.75:
                if checksum != _checksum(saved):
                    raise ValueError("its checksum is wrong")
                flat, word_index = FlatIndex.read(saved / "shards", model.encoder.model.sketch_length), None
                if choice and choice.id == words_id:
                    word_index = WordIndex(choice, FlatIndex.read(saved / "words", choice.length), arrays)
                return Index(model, revision, flat, arrays, word_index)
        except Exception as error:  # whatever is wrong with a cache, the remedy is the same
            log.warning("The saved index is damaged, and will be rebuilt: %s", error)
    return Index(model)


def save(folder: Path, database: Database, index: Index) -> None:
    """Write the index to a new folder, record that folder's name in the database, and delete the older folders."""
    saved = folder / secrets.token_hex(16)
    try:
        saved.mkdir(parents=True)
        with index.updating:
            index.flat.write(saved / "shards")
            if index.words:
                index.words.flat.write(saved / "words")
            header = [index.model.id, index.words.choice.id if index.words else 0, index.revision, _checksum(saved)]
            np.savez(saved / "rows.npz", allow_pickle=False, header=header, **index.saved())
            index.changes = 0
        with database.write() as write:
            snapshots.remember(write, saved.name)
        stale = [other for other in folder.iterdir() if other != saved]
    except (OSError, RuntimeError, SceneseekError) as error:
        log.warning("The index could not be saved, and will be rebuilt at the next start: %s", error)
        stale = [saved]
    for other in stale:
        shutil.rmtree(other, ignore_errors=True)


def _checksum(saved: Path) -> int:
    checksum = 0
    for file in filter(Path.exists, (saved / "shards", saved / "words")):
        with file.open("rb") as stream:
            while block := stream.read(2**20):
                checksum = zlib.crc32(block, checksum)
    return checksum
