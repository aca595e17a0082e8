"""Lets the command line find a running server, through a file in the library's home."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from filelock import FileLock, Timeout

from sceneseek.settings import Settings

FILE, LOCK = "server.json", "server.lock"
LOCK_SECONDS = 0.5  # how long a server waits for the lock, which a command may hold for a moment


@dataclass(frozen=True)
class Announcement:
    url: str
    key: str  # a read-only key that lasts as long as the server's process
    library: str  # from `library_digest`
    model: str | None  # the server's setting `model`


def library_digest(settings: Settings) -> str:
    """Hash the database and store URLs, to tell apart the libraries that one home may be used with."""
    database_url = settings.database_url.get_secret_value() if settings.database_url else None
    return hashlib.sha256(repr((database_url, settings.store_url)).encode()).hexdigest()


@contextlib.contextmanager
def announce(settings: Settings, url: str, key: str) -> Iterator[None]:
    """Announce a server while the block runs, unless another server with this home is announced already.

    The lock shows that the server is alive. The file alone would not, since a killed server leaves its file behind, and
    any program might then take its port.
    """
    file, lock = settings.home / FILE, FileLock(settings.home / LOCK, timeout=LOCK_SECONDS, mode=0o600)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # this includes the lock's Timeout; commands can do without a server
            stack.enter_context(lock)
            file.unlink(missing_ok=True)
            stack.callback(file.unlink, missing_ok=True)
            with open(file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as private:
                json.dump(asdict(Announcement(url, key, library_digest(settings), settings.model)), private)
        yield


def find_server(settings: Settings) -> Announcement | None:
    """Return the server that runs on the library of these settings, or None if there is none."""
    try:
        found = Announcement(**json.loads((settings.home / FILE).read_text()))
        is_alive = _is_held(FileLock(settings.home / LOCK, timeout=0, mode=0o600))
    except (OSError, ValueError, TypeError):
        return None
    is_same = found.library == library_digest(settings) and settings.model in (None, found.model)
    return found if is_alive and is_same else None


def _is_held(lock: FileLock) -> bool:
    try:
        with lock:
            return False
    except Timeout:
        return True
