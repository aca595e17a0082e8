"""Names, inspects and opens files by their location, which is a local path or an `s3://` URL."""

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
    """A file's size and time, which show whether it has changed without opening it."""

    size: int
    mtime: int  # nanoseconds


def is_remote(location: str) -> bool:
    return location.startswith("s3://")


def file_system(location: str) -> Any:
    import fsspec  # imported here because decoder processes seldom need it

    if not is_remote(location):
        return fsspec.filesystem("file")
    try:
        client = {"connect_timeout": 5, "retries": {"max_attempts": 1}, "max_pool_connections": 32}
        return fsspec.filesystem("s3", use_listings_cache=False, config_kwargs=client)
    except ImportError:
        raise MissingExtraError("s3://", "s3") from None


@contextlib.contextmanager
def as_os_errors() -> Iterator[None]:
    """Turn what an object store's client raises into an OSError, as a local file would give."""
    try:
        yield
    except (OSError, SceneseekError):
        raise
    except Exception as error:
        raise OSError(str(error)) from None


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def resolve(location: str | Path) -> str:
    """Give the one spelling of a location, without links or `..`."""
    text = str(location)
    if "\0" in text or (is_remote(text) and ".." in text.split("/")):
        raise InvalidRequestError(f"{display(text)!r} is not a valid path")
    return text.rstrip("/") if is_remote(text) else os.path.realpath(os.path.expanduser(text))


def join(root: str, relative: str) -> str:
    return f"{root}/{relative}".rstrip("/") if is_remote(root) else os.path.normpath(os.path.join(root, relative))


def below(location: str, root: str) -> str | None:
    """Give the path from `root` down to `location`, with forward slashes; None if it lies elsewhere."""
    separator = "/" if is_remote(root) else os.sep
    prefix = root.rstrip(separator) + separator
    return location[len(prefix) :].replace(separator, "/") if (location + separator).startswith(prefix) else None


def display(path: str) -> str:
    """Make a path valid text, with its accents in the form that people type."""
    return unicodedata.normalize("NFC", as_text(path))


def as_text(path: str) -> str:
    """Make a path valid text. It still opens the file, unless the file's name is not Unicode."""
    text = path.encode(errors="surrogatepass").decode(errors="replace")
    return text.replace("\0", "").replace("\ufffd" * 3, "\ufffd")  # each stray byte has become three such marks


def stamp(location: str) -> Stamp:
    if is_remote(location):
        with as_os_errors():
            return remote_stamp(file_system(location).info(location))
    return local_stamp(os.stat(location))


def local_stamp(status: os.stat_result) -> Stamp:
    """Take a file's stamp. It raises for one that is only in the cloud, since opening that would download it."""
    if getattr(status, "st_file_attributes", 0) & WINDOWS_RECALL or getattr(status, "st_flags", 0) & MACOS_DATALESS:
        raise OSError(PLACEHOLDER)
    return Stamp(status.st_size, status.st_mtime_ns)


def check_unchanged(location: str, listed: Stamp | None) -> None:
    if listed and stamp(location) != listed:
        raise OSError("it changed while it was read, and will be tried again on the next scan")


def remote_stamp(info: dict[str, Any]) -> Stamp:
    """Take an object's stamp. Its time is cut to seconds, since a listing gives finer ones than a single look-up."""
    return Stamp(info["size"], int(info["LastModified"].timestamp()) * 10**9 if "LastModified" in info else 0)


def exists(location: str) -> bool:
    """Whether anything is there. A link counts, also if it leads nowhere."""
    if not is_remote(location):
        return os.path.lexists(location)
    with as_os_errors():
        return bool(file_system(location).exists(location))


def is_folder(location: str) -> bool:
    """Whether a location is a folder. It raises if there is nothing there."""
    with as_os_errors():
        return bool(file_system(location).info(location)["type"] == "directory")


def open_file(location: str, peeking: bool = False) -> BinaryIO:
    """Open a file. With `peeking`, a remote one is fetched in small blocks, for a reader that needs little of it."""
    if not is_remote(location):
        return open(location, "rb")
    with as_os_errors():
        return cast(BinaryIO, file_system(location).open(location, block_size=2**18 if peeking else None))


def source(location: str) -> Path | bytes:
    """Give what a decoder reads: the path of a local file, or all the bytes of a remote one."""
    if not is_remote(location):
        return Path(location)
    with as_os_errors():
        return cast(bytes, file_system(location).cat_file(location))
