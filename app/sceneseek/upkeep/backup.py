"""A backup is a zip of a SQLite copy of the catalog, the uploads and the thumbnails. It restores to either database."""

import contextlib
import os
import re
import secrets
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from sqlalchemy import Connection, delete, exists, func, insert, select, text, tuple_, update

from sceneseek.catalog import tables
from sceneseek.catalog.contents import UPLOADED
from sceneseek.catalog.database import Database
from sceneseek.catalog.store import Shelf, Store
from sceneseek.catalog.tables import PRESENT, contents, images, library, uploads
from sceneseek.engine import Engine, open_catalog
from sceneseek.errors import InvalidRequestError, NotFoundError
from sceneseek.settings import Settings

CATALOG = "library.db"
STORED = re.compile(r"(originals|thumbnails)/([0-9a-f]{64})")
COPIED = [table for table in tables.schema.sorted_tables if table not in (library, tables.snapshots)]


def backup(engine: Engine, file: Path) -> list[str]:
    """One moment of the library, while it goes on being used. Returns the names of uploads whose file is lost."""
    if file.exists():
        raise InvalidRequestError(f"{file} exists: back up to a new file")
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".sceneseek-") as scratch:
        partial = Path(scratch, "backup.zip")
        with zipfile.ZipFile(partial, "w") as archive:
            with contextlib.closing(Database(None, Path(scratch))) as copy:
                copy.migrate()
                with engine.database.snapshot() as source, copy.write() as write:
                    _copy_tables(source, write.connection)
                with copy.read() as connection:
                    lost = _add_files(archive, connection, engine.store)
            archive.write(Path(scratch, CATALOG), CATALOG)
            archive.comment = str(len(archive.filelist)).encode()  # a damaged directory can lose members silently
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(file)
    return lost


def _add_files(archive: zipfile.ZipFile, connection: Connection, store: Store) -> list[str]:
    def add(shelf: Shelf, sha256: str) -> bool:
        with contextlib.suppress(NotFoundError), store.open(shelf, sha256) as source:
            with archive.open(f"{shelf}/{sha256}", "w", force_zip64=shelf == "originals") as member:
                shutil.copyfileobj(source, member)
            return True
        return False

    originals = dict(connection.execute(UPLOADED.union(select(uploads.c.sha256, uploads.c.name))).all())
    lost = [name for sha256, name in originals.items() if not add("originals", sha256)]
    for sha256 in connection.scalars(select(contents.c.sha256)):
        add("thumbnails", sha256)
    return lost


def restore(settings: Settings, file: Path, overwrite: bool = False) -> int:
    """Returns how many images. The backup is checked before anything is written, and the catalog changes at once."""
    with _verified(file) as archive:
        database, store = open_catalog(settings)
        with (
            contextlib.closing(database),
            tempfile.TemporaryDirectory(dir=settings.home) as scratch,
            contextlib.closing(Database(None, Path(archive.extract(CATALOG, scratch)).parent)) as copy,
        ):
            copy.migrate()
            database.migrate()
            with copy.read() as source:
                token = source.execute(select(library.c.token)).scalar_one()
                if not overwrite:
                    _require_unused(database, store, token)
                for name in archive.namelist():
                    if match := STORED.fullmatch(name):
                        with archive.open(name) as member:
                            store.put("originals" if match[1] == "originals" else "thumbnails", match[2], member)
                with database.write() as write:
                    _copy_tables(source, write.connection)
                    write.connection.execute(update(library).values(history=secrets.token_hex(16)))
                    write.connection.execute(update(tables.jobs).values(owner=None, leased_until=0))
                store.claim(token)
                if not database.is_sqlite:  # or searches are planned as for empty tables, until autovacuum comes by
                    with database.read() as connection:
                        connection.execute(text("ANALYZE"))
                return source.execute(select(func.count()).where(PRESENT)).scalar_one()


def _verified(file: Path) -> zipfile.ZipFile:
    try:
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
            if CATALOG not in names or archive.comment != str(len(names)).encode():
                raise zipfile.BadZipFile("it is not complete")
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InvalidRequestError(
            f"{file} is damaged or is no sceneseek backup, so nothing was changed: {error}"
        ) from None
    return zipfile.ZipFile(file)


def _require_unused(database: Database, store: Store, token: str) -> None:
    with database.read() as connection:
        if any(connection.scalar(select(exists().select_from(table))) for table in (images, uploads)):
            raise InvalidRequestError(
                "there is a library here already: restore to another home or database, or replace it with --overwrite"
            )
        if store.owner() not in (None, token, connection.scalar(select(library.c.token))):
            raise InvalidRequestError(
                f"{store.location} holds another library's files: restore elsewhere, or take it over with --overwrite"
            )


def _copy_tables(source: Connection, target: Connection) -> None:
    """Replace all that `target` has. The row of `library` is updated in place, since other writers wait on it."""
    target.execute(update(library).values(model_id=None))
    for table in (tables.snapshots, *reversed(COPIED)):
        target.execute(delete(table))
    for table in COPIED:
        key, first = table.primary_key.columns, select(table).order_by(*table.primary_key).limit(1000)
        rows = source.execute(first).mappings().all()
        while rows:
            target.execute(insert(table), list(map(dict, rows)))
            rows = (
                source.execute(first.where(tuple_(*key) > tuple(rows[-1][column] for column in key))).mappings().all()
            )
        if target.dialect.name == "postgresql" and "id" in key:
            target.execute(
                text(f"SELECT setval(pg_get_serial_sequence('{table.name}', 'id'), max(id)) FROM {table.name}")
            )
    target.execute(update(library).values(**source.execute(select(library)).mappings().one()))
