"""Private working folders that do not outlive a killed process for long.

Each holds a lock while it is in use, so any later process can tell an abandoned one and remove it.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

PREFIX = ".sceneseek-"
NOTE = "scratch-place"  # a file in the home, which names where a scratch folder was last made outside the home


@contextlib.contextmanager
def scratch_folder(place: Path, home: Path) -> Iterator[Path]:
    sweep(home)
    _remove_abandoned(place)
    if place != home:
        (home / NOTE).write_bytes(os.fsencode(place.absolute()))
    with tempfile.TemporaryDirectory(dir=place, prefix=PREFIX) as folder, FileLock(Path(folder, "lock")):
        yield Path(folder)


def sweep(home: Path) -> None:
    """Remove what killed backups and restores of a library have left."""
    _remove_abandoned(home)
    for catalog in home.glob("tmp????????/library.db"):  # the first version's restores used these folders
        shutil.rmtree(catalog.parent, ignore_errors=True)
    with contextlib.suppress(OSError):
        _remove_abandoned(Path(os.fsdecode((home / NOTE).read_bytes())))


def _remove_abandoned(place: Path) -> None:
    for folder in place.glob(f"{PREFIX}????????"):
        with contextlib.suppress(OSError):  # the folder is in use, or belongs to another user
            FileLock(folder / "lock", timeout=0).acquire().lock.release()
            shutil.rmtree(folder)
