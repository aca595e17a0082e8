"""A backup is a zip of a SQLite copy of the catalog, the uploads and the thumbnails. It restores to either database."""

import contextlib
import functools
import io
import os
import secrets
import shutil
import zipfile
import zlib
from itertools import batched
from pathlib import Path
from typing import BinaryIO

from sceneseek.catalog import contents, copying, images
from sceneseek.catalog.catalog import Catalog, history, token
from sceneseek.catalog.database import IN_LIST_SIZE, Connection, Database
from sceneseek.catalog.scratch import scratch_folder
from sceneseek.catalog.store import AT_ONCE, SMALL, STORED_FILE, Store
from sceneseek.errors import InvalidRequestError, NotFoundError
from sceneseek.settings import Settings

CATALOG = "library.db"  # the name of the database inside the zip


def backup(catalog: Catalog, file: Path) -> list[str]:
    """Back up a snapshot of the library, which stays in use. Returns the names of the uploads whose file is lost."""
    if file.exists():
        raise InvalidRequestError(f"{file} exists: back up to a new file")
    with scratch_folder(file.parent, catalog.settings.home) as scratch:
        partial = scratch / "backup.zip"
        partial.touch(0o600)  # as private as the home
        with zipfile.ZipFile(partial, "w") as archive:
            with contextlib.closing(Database(None, scratch)) as copy:
                copy.migrate()
                with catalog.database.snapshot() as source, copy.write() as write:
                    copying.copy_tables(source, write.connection)
                with copy.read() as connection:
                    lost = _add_files(archive, connection, catalog.store)
            archive.write(scratch / CATALOG, CATALOG)
            # `restore` checks this count, since a zip with a damaged directory can lose members silently.
            archive.comment = str(len(archive.filelist)).encode()
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(file)
    return lost


def _add_files(archive: zipfile.ZipFile, connection: Connection, store: Store) -> list[str]:
    """Add the uploads and the thumbnails. Returns the names of the uploads that are lost or cut short."""
    originals = contents.stored_originals(connection)

    def fetch(sha256: str) -> BinaryIO | None:
        """Read a small upload whole, or open a large one. Returns None if its file is lost."""
        _, size = originals[sha256]
        with contextlib.suppress(NotFoundError):
            if size > SMALL:
                return store.open("originals", sha256)
            return io.BytesIO(store.read("originals", sha256))
        return None

    def add(sha256: str, source: BinaryIO) -> int | None:
        """Copy an upload into the zip. Returns the number of bytes copied, or None if its file is lost."""
        with contextlib.suppress(NotFoundError), source:
            with archive.open(f"originals/{sha256}", "w", force_zip64=True) as member:
                shutil.copyfileobj(source, member)
            return source.tell()
        return None

    lost = []
    for some in batched(originals, AT_ONCE):
        for sha256, source in zip(some, store.each(fetch, some), strict=True):
            name, size = originals[sha256]
            if not source or add(sha256, source) != size:
                lost.append(name)
    for hashes in batched(contents.hashes(connection), IN_LIST_SIZE):
        for sha256, thumbnail in zip(hashes, store.each(store.thumbnail, hashes), strict=True):
            if thumbnail:
                archive.writestr(f"thumbnails/{sha256}", thumbnail)
    return lost


def restore(settings: Settings, file: Path, overwrite: bool = False) -> int:
    """Restore a backup, and return how many images it has. The zip is checked first. The catalog changes atomically."""
    with (
        _verified(file) as archive,
        contextlib.closing(Catalog(settings)) as catalog,
        scratch_folder(settings.home, settings.home) as scratch,
        contextlib.closing(Database(None, Path(archive.extract(CATALOG, scratch)).parent)) as copy,
    ):
        copy.migrate()
        if not catalog.database.version():
            catalog.database.migrate()
        with copy.read() as source:
            if not overwrite:
                _require_unused(catalog, token(source))
            catalog.database.migrate()  # only now, so that a refusal leaves an older library as it is
            for names in batched(filter(STORED_FILE.fullmatch, archive.namelist()), IN_LIST_SIZE):
                catalog.store.each(functools.partial(_restore_file, archive, catalog.store), names)
            _switch(catalog, source, sweep=overwrite)
            return images.count(source)


def _restore_file(archive: zipfile.ZipFile, store: Store, name: str) -> None:
    sha256 = name.rpartition("/")[2]
    with archive.open(name) as member:
        store.put("originals" if name.startswith("originals") else "thumbnails", sha256, member)


def _switch(catalog: Catalog, source: Connection, sweep: bool) -> None:
    """Replace the catalog. Meanwhile both libraries own the store, so that either can open it after a crash."""
    new_history = secrets.token_hex(16)
    with catalog.database.read() as connection:
        catalog.store.claim(token(connection), token(source))
        catalog.store.hand_to(history(connection), new_history)
    copying.restore_tables(source, catalog.database, new_history, sweep)
    catalog.store.claim(token(source))
    catalog.database.analyse()
    if sweep:
        catalog.sweep()


def _verified(file: Path) -> zipfile.ZipFile:
    try:
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
            if CATALOG not in names or archive.comment != str(len(names)).encode():
                raise zipfile.BadZipFile("it is not complete")
            damaged = archive.testzip()
            if damaged:
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InvalidRequestError(
            f"{file} is damaged or is no sceneseek backup, so nothing was changed: {error}"
        ) from None
    return zipfile.ZipFile(file)


def _require_unused(catalog: Catalog, restored_token: str) -> None:
    with catalog.database.read() as connection:
        if not copying.is_unused(connection):
            raise InvalidRequestError(
                "there is a library here already: restore to another home or database, or replace it with --overwrite"
            )
        owners = set(catalog.store.owners())
        if owners and owners.isdisjoint([restored_token, token(connection)]):
            raise InvalidRequestError(
                f"{catalog.store.location} holds another library's files: "
                "restore elsewhere, or take it over with --overwrite"
            )
