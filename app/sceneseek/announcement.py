"""How a server tells the command line, through the library's home, that it is there to be asked."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from filelock import FileLock, Timeout

from sceneseek.settings import Settings

FILE, LOCK = "server.json", "server.lock"
LOCK_SECONDS = 0.5  # that a server waits for the lock, which a command holds for a moment


@dataclass(frozen=True)
class Announcement:
    url: str
    key: str  # which may search, and lasts as long as the process
    library: str  # from `library_digest`
    model: str | None  # its setting


def library_digest(settings: Settings) -> str:
    """Tell apart the libraries that one home may be used with."""
    database_url = settings.database_url.get_secret_value() if settings.database_url else None
    return hashlib.sha256(repr((database_url, settings.store_url)).encode()).hexdigest()


@contextlib.contextmanager
def announce(settings: Settings, url: str, key: str) -> Iterator[None]:
    """Announce a server while the block runs, unless another one with this home already is.

    The lock shows that the server is alive. A killed one leaves its file, and any program might take its port.
    """
    file, lock = settings.home / FILE, FileLock(settings.home / LOCK, timeout=LOCK_SECONDS, mode=0o600)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # which Timeout is, and commands can do without the server
            stack.enter_context(lock)
            file.unlink(missing_ok=True)
            stack.callback(file.unlink, missing_ok=True)
            with open(file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as private:
                json.dump(asdict(Announcement(url, key, library_digest(settings), settings.model)), private)
        yield


def find_server(settings: Settings) -> Announcement | None:
    """The server that runs on the library of these settings, if there is one."""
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
