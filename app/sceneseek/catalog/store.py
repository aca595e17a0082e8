"""Uploaded originals and thumbnails, by hash, in a folder or a bucket."""

import contextlib
import errno
import io
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, BinaryIO, Literal, cast

from sceneseek.errors import DiskFullError, NotFoundError, UnavailableError
from sceneseek.imaging.folders import STORE_MARKER
from sceneseek.imaging.locations import file_system, is_disk_full, is_remote, join, resolve

FileKind = Literal["originals", "thumbnails"]
HISTORY = "sceneseek-history"
STORED_FILE = re.compile(r"(originals|thumbnails)/(?:[0-9a-f]{2}/)?([0-9a-f]{64})$")  # in a store or a backup
OWN_NAME = re.compile(r"[0-9a-f]{64}(\.\w+\.part)?")  # the name of a stored file, or of one that is still being written
END_OF_JPEG = b"\xff\xd9"
AT_ONCE = 16  # parallel calls to the store
SMALL = 16 * 2**20  # a file of up to this many bytes is held whole in memory
RESERVE = 16 * 2**20  # kept free, so that the database can still record why a job stopped


class Store:
    def __init__(self, location: str) -> None:
        self.location = resolve(location)
        self._files, self._local = file_system(location), not is_remote(location)

    def locate(self, kind: FileKind, sha256: str) -> str:
        return join(self.location, f"{kind}/{sha256[:2]}/{sha256}")

    def put(self, kind: FileKind, sha256: str, source: IO[bytes] | bytes) -> None:
        """Store a file. An original is flushed to disk first; a thumbnail is not, since it can be made again."""
        self._write(
            self.locate(kind, sha256),
            io.BytesIO(source) if isinstance(source, bytes) else source,
            kind == "originals",
        )

    def put_all(self, kind: FileKind, sources: Mapping[str, IO[bytes] | bytes]) -> None:
        """Store several files by hash, in parallel if each has to wait for a bucket or for the disk to flush."""
        self.each(lambda sha256: self.put(kind, sha256, sources[sha256]), sources, waits=kind == "originals")

    def each[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], waits: bool = False
    ) -> list[Result]:
        """Map a function that calls this store over items. It runs in parallel for a bucket, or if `waits` is set."""
        if self._local and not waits:
            return list(map(function, items))
        with ThreadPoolExecutor(AT_ONCE) as threads:
            return list(threads.map(function, items))

    def open(self, kind: FileKind, sha256: str) -> BinaryIO:
        with self._translating_errors():
            return cast(BinaryIO, self._files.open(self.locate(kind, sha256)))

    def read(self, kind: FileKind, sha256: str) -> bytes:
        with self._translating_errors():
            return cast(bytes, self._files.cat_file(self.locate(kind, sha256)))

    def thumbnail(self, sha256: str) -> bytes:
        """Read a thumbnail. It is empty if the file is lost, or was cut short by a power failure."""
        try:
            stored = self.read("thumbnails", sha256)
        except NotFoundError:
            return b""
        return stored if stored.endswith(END_OF_JPEG) else b""

    def size(self, kind: FileKind, sha256: str) -> int | None:
        """Return a file's length, or None if there is no such file."""
        with contextlib.suppress(NotFoundError), self._translating_errors():
            return int(self._files.size(self.locate(kind, sha256)))
        return None

    def names(self, kind: FileKind) -> set[str]:
        """List every file's name. That is a hash, with a suffix if its writing has not ended."""
        if not self._local:
            return set(self.sizes(kind))
        listings = os.walk(f"{self.location}/{kind}")  # fsspec would also ask for the status of each file
        return {name for _, _, names in listings for name in filter(OWN_NAME.fullmatch, names)}

    def sizes(self, kind: FileKind) -> dict[str, int]:
        """Return the length of every file, by its name."""
        with self._translating_errors():
            found = self._files.find(f"{self.location}/{kind}", detail=True)
        sizes = {path.rpartition("/")[2]: info["size"] for path, info in found.items()}
        return {name: size for name, size in sizes.items() if OWN_NAME.fullmatch(name)}

    def remove(self, kind: FileKind, name: str) -> None:
        with contextlib.suppress(NotFoundError), self._translating_errors():
            self._files.rm_file(self.locate(kind, name))

    def owners(self) -> list[str]:
        """Return the token of the library that this store belongs to. During a restore, there are two."""
        return self._read_tokens(STORE_MARKER)

    def claim(self, *tokens: str) -> None:
        """Record which libraries this store belongs to."""
        self._write(f"{self.location}/{STORE_MARKER}", io.BytesIO(" ".join(tokens).encode()), durable=True)

    def serves(self, history: str) -> bool:
        """Whether the store still serves the database with this history, as it does until another is restored here."""
        return history in (self._read_tokens(HISTORY) or [history])

    def hand_to(self, *histories: str) -> None:
        """Record which databases this store serves, by their histories."""
        self._write(f"{self.location}/{HISTORY}", io.BytesIO(" ".join(histories).encode()), durable=True)

    def _read_tokens(self, name: str) -> list[str]:
        with contextlib.suppress(NotFoundError), self._translating_errors():
            return str(self._files.cat_file(f"{self.location}/{name}").decode()).split()
        return []

    def check_room(self) -> None:
        with self._translating_errors():
            if self._local and shutil.disk_usage(self.location).free < RESERVE:
                raise OSError(errno.ENOSPC, "")

    def _write(self, target: str, source: IO[bytes], durable: bool) -> None:
        with self._translating_errors():
            if not self._local:
                self._upload(target, source)
                return
            os.makedirs(os.path.dirname(target), exist_ok=True)
            partial = f"{target}.{secrets.token_hex(4)}.part"
            try:
                with open(partial, "wb") as file:
                    shutil.copyfileobj(source, file)
                    if durable:
                        file.flush()
                        os.fsync(file.fileno())
                os.replace(partial, target)
            except BaseException:
                Path(partial).unlink(missing_ok=True)
                raise

    def _upload(self, target: str, source: IO[bytes]) -> None:
        """Write an object whole or not at all. Merely closing its file would commit it, even after an error."""
        start = source.read(SMALL)
        more = source.read(1)
        if not more:  # this takes one request, and an upload in parts takes three
            self._files.pipe_file(target, start)
            return
        file = self._files.open(target, "wb", autocommit=False)
        try:
            with file:
                file.write(start + more)
                shutil.copyfileobj(source, file)
            file.commit()
        except BaseException:
            with contextlib.suppress(Exception):
                file.discard()
            raise

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise NotFoundError(f"a file or bucket is missing from the file store {self.location}") from None
        except Exception as error:  # object store clients have exception trees of their own
            if is_disk_full(error):
                raise DiskFullError(f"the disk of {self.location} is full") from None
            raise UnavailableError(f"the file store {self.location} cannot be used: {error}") from None
