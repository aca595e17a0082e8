"""A library's database and file store, opened together, and the clean-ups that must keep the two in step."""

from collections.abc import Collection, Iterable
from itertools import batched

from sqlalchemy import Connection, select

from sceneseek.catalog import backfills, contents, jobs
from sceneseek.catalog.database import Database
from sceneseek.catalog.store import FileKind, Store
from sceneseek.catalog.tables import library
from sceneseek.errors import UnavailableError
from sceneseek.settings import Settings

ERASED_AT_ONCE = 100  # files for each hold of the write lock


class Catalog:
    def __init__(self, settings: Settings) -> None:
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UnavailableError(f"the home {settings.home} cannot be made: {error.strerror}") from None
        self.settings = settings
        self.store = Store(settings.store_url or str(settings.home / "store"))
        self.database = connect(settings)

    def close(self) -> None:
        self.database.close()

    def claim_store(self) -> None:
        """Check that the file store belongs to this database. A new library takes a store that has no owner."""
        with self.database.read() as connection:
            if token(connection) in self.store.owners():
                return
        with self.database.write() as write:
            # A library that lives wholly in its home cannot mistake another library's store for its own, so it may
            # begin a new store.
            self_contained = not (self.settings.database_url or self.settings.store_url)
            if (write.model_id is None or self_contained) and not self.store.owners():
                self.store.claim(token(write.connection))
            if token(write.connection) not in self.store.owners():
                raise UnavailableError(
                    f"{self.store.location} is not the file store of this library's database: "
                    "every process needs the same SCENESEEK_STORE_URL, and each library its own. "
                    "If a restore was interrupted, run it again"
                )

    def remove_originals(self, names: Collection[str]) -> None:
        """Erase the named originals that nothing needs any more. Each name is a hash, or starts with one.

        It holds the write lock, since an upload claims its hash before it stores the file.
        """
        for some in batched(names, ERASED_AT_ONCE):
            hashes = {name: name.partition(".")[0] for name in some}
            with self.database.write() as write:
                unneeded = contents.unneeded_originals(write, list(hashes.values()))
                self._remove("originals", [name for name in some if hashes[name] in unneeded])

    def _remove(self, kind: FileKind, names: Iterable[str]) -> None:
        self.store.each(lambda name: self.store.remove(kind, name), names)

    def strays(self) -> tuple[set[str], set[str]]:
        """Return the names of the stored originals, and of the thumbnails, that nothing needs."""
        originals, thumbnails = self.store.names("originals"), self.store.names("thumbnails")
        with self.database.read() as connection:
            # A backup has since been restored onto this store, and its database may need files that ours does not.
            if not self.store.serves(history(connection)):
                return set(), set()
            # Such a job stores a thumbnail before the row of its content.
            indexing = jobs.unfinished(connection, "index")
            return (
                originals - contents.stored_originals(connection).keys(),
                set() if indexing else thumbnails.difference(contents.hashes(connection)),
            )

    def sweep(self, released: Collection[str] = ()) -> None:
        """Erase the contents that no image has, and every file that nothing needs.

        `released` holds the hashes of images that have just been purged. If this is interrupted, the backfill `sweep`
        runs it again.
        """
        with self.database.write() as write:
            unused = contents.remove_unused(write)
            jobs.forget_spent_labels(write)
        originals, thumbnails = self.strays()
        self.remove_originals({*originals, *released})
        self._remove("thumbnails", {*thumbnails, *unused})
        if self.database.empty_log():
            with self.database.write() as write:
                backfills.finish(write, "sweep")


def connect(settings: Settings) -> Database:
    """Return the database that the settings name. Nothing is opened or made until it is used."""
    url = settings.database_url.get_secret_value() if settings.database_url else None
    return Database(url, settings.home)


def token(connection: Connection) -> str:
    """Return the random name by which a file store knows that it belongs to this library."""
    return str(connection.scalar(select(library.c.token)))


def history(connection: Connection) -> str:
    """Return a random name that changes whenever a backup is restored over this database."""
    return str(connection.scalar(select(library.c.history)))
