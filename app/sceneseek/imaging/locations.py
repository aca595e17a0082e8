"""A location is a local path or an `s3://` URL."""

import contextlib
import errno
import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

from sceneseek.errors import InvalidRequestError, MissingExtraError, SceneseekError

WINDOWS_RECALL = 0x1000 | 0x40000 | 0x400000  # the attributes OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS
MACOS_DATALESS = 0x40000000
PLACEHOLDER = "it is a placeholder for a file in the cloud: keep it on this device, and scan again"


class Stamp(NamedTuple):
    """What tells that a file has changed, without opening it."""

    size: int
    mtime: int  # nanoseconds


def is_remote(location: str) -> bool:
    return location.startswith("s3://")


def file_system(location: str) -> Any:
    import fsspec  # which decoder processes seldom need

    if not is_remote(location):
        return fsspec.filesystem("file")
    try:
        patience = {"connect_timeout": 5, "retries": {"max_attempts": 1}, "max_pool_connections": 32}
        return fsspec.filesystem("s3", use_listings_cache=False, config_kwargs=patience)
    except ImportError:
        raise MissingExtraError("s3://", "s3") from None


@contextlib.contextmanager
def as_os_errors() -> Iterator[None]:
    """An object store's client has an exception tree of its own."""
    try:
        yield
    except (OSError, SceneseekError):
        raise
    except Exception as error:
        raise OSError(str(error)) from None


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def resolve(location: str | Path) -> str:
    """The one spelling of a location, without links or `..`."""
    text = str(location)
    if "\0" in text or (is_remote(text) and ".." in text.split("/")):
        raise InvalidRequestError(f"{display(text)!r} is not a valid path")
    return text.rstrip("/") if is_remote(text) else os.path.realpath(os.path.expanduser(text))


def join(root: str, relative: str) -> str:
    return f"{root}/{relative}".rstrip("/") if is_remote(root) else os.path.normpath(os.path.join(root, relative))


def below(location: str, root: str) -> str | None:
    """The path from `root` down to `location`, with forward slashes; None if it lies elsewhere."""
    separator = "/" if is_remote(root) else os.sep
    prefix = root.rstrip(separator) + separator
    return location[len(prefix) :].replace(separator, "/") if (location + separator).startswith(prefix) else None


def display(path: str) -> str:
    """A path as valid text, with its accents in the form that people type."""
    return unicodedata.normalize("NFC", as_text(path))


def as_text(path: str) -> str:
    """A path as valid text. It still opens the file, unless the file's name is not Unicode."""
    return (
        path.encode(errors="surrogatepass").decode(errors="replace").replace("\0", "").replace("\ufffd" * 3, "\ufffd")
    )


def stamp(location: str) -> Stamp:
    if is_remote(location):
        with as_os_errors():
            return remote_stamp(file_system(location).info(location))
    return local_stamp(os.stat(location))


def local_stamp(status: os.stat_result) -> Stamp:
    """Raises for a file that is only in the cloud, since opening it would download it."""
    if getattr(status, "st_file_attributes", 0) & WINDOWS_RECALL or getattr(status, "st_flags", 0) & MACOS_DATALESS:
        raise OSError(PLACEHOLDER)
    return Stamp(status.st_size, status.st_mtime_ns)


def check_unchanged(location: str, listed: Stamp | None) -> None:
    if listed and stamp(location) != listed:
        raise OSError("it changed while it was read, and will be tried again on the next scan")


def remote_stamp(info: dict[str, Any]) -> Stamp:
    """A listing gives finer times than a single look-up, so both are cut to seconds."""
    return Stamp(info["size"], int(info["LastModified"].timestamp()) * 10**9 if "LastModified" in info else 0)


def exists(location: str) -> bool:
    """A link counts, also if it leads nowhere."""
    if not is_remote(location):
        return os.path.lexists(location)
    with as_os_errors():
        return bool(file_system(location).exists(location))


def is_folder(location: str) -> bool:
    """Raises if there is nothing there."""
    with as_os_errors():
        return bool(file_system(location).info(location)["type"] == "directory")


def open_file(location: str, peeking: bool = False) -> BinaryIO:
    """With `peeking`, a remote file is fetched in small blocks, for a reader that needs little of it."""
    if not is_remote(location):
        return open(location, "rb")
    with as_os_errors():
        return cast(BinaryIO, file_system(location).open(location, block_size=2**18 if peeking else None))


def source(location: str) -> Path | bytes:
    """What a decoder reads: a local file by its path, and a remote one whole."""
    if not is_remote(location):
        return Path(location)
    with as_os_errors():
        return cast(bytes, file_system(location).cat_file(location))
