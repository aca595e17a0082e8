"""Walks a folder of photos, and passes over the litter that systems and photo tools leave in it."""

import fnmatch
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sceneseek.errors import InvalidRequestError
from sceneseek.imaging import locations
from sceneseek.imaging.formats import IMAGE_SUFFIXES
from sceneseek.imaging.locations import Stamp

PREVIEWS = (
    "._*", "__MACOSX", ".AppleDouble", "Thumbs.db", ".thumbnails", ".thumbs", "@eaDir", ".@__thumb", ".wdmc",
    "*.lrdata", "*/CaptureOne/Cache",
)  # fmt: skip
TRASH = (
    ".*trash*", ".*recycle*",  # any hidden name that says so: macOS, Linux, Android, digiKam, Samba and many more
    "$RECYCLE.BIN", "RECYCLER", "#recycle", "@Recycle", "Network Trash Folder", "files_trashbin", ".debris",
    "*/.local/share/Trash", "*/Google Photos/Trash", "*/Google Photos/Bin",
)  # fmt: skip
OLD_VERSIONS = (
    ".stversions", ".sync", ".SyncArchive", ".dropbox.cache", "files_versions", ".picasaoriginals", ".git",
    "#snapshot", ".snapshot", ".snapshots", "~snapshot", "@Recently-Snapshot", ".zfs",
)  # fmt: skip
HALF_WRITTEN = (".syncthing.*.tmp", "~syncthing~*.tmp", ".pending-*", ".tmp.drive*", ".sceneseek-????????")
SYSTEM = (".DS_Store", "desktop.ini", "System Volume Information", "lost+found", ".stfolder")
LITTER = PREVIEWS + TRASH + OLD_VERSIONS + HALF_WRITTEN + SYSTEM
STORE_MARKER = "sceneseek-store"  # this file marks a library's store, wherever that has been copied to
# In an Apple Photos library, only these folders have originals. The rest has previews.
APPLE_LIBRARY, APPLE_ORIGINALS = ".photoslibrary", frozenset({"originals", "Masters"})
APPLE_PREVIEW = re.compile(rf"\{APPLE_LIBRARY}/(?!({'|'.join(APPLE_ORIGINALS)})/)", re.IGNORECASE)


def exclusion(patterns: Sequence[str] = ()) -> Callable[[str], bool]:
    """Build a test of whether a path below a root is litter, or matches one of `patterns`.

    A pattern with a slash is matched against the whole path, and any other against the name.
    """

    def matcher(globs: list[str]) -> Callable[[str], object]:
        return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)", re.IGNORECASE).match

    globs = [*LITTER, *(pattern.rstrip("/") for pattern in patterns)]
    by_name = matcher([glob for glob in globs if "/" not in glob])
    by_path = matcher(
        [form for glob in globs if "/" in glob for form in (glob.lstrip("/"), glob.lstrip("*").lstrip("/"))]
    )
    return lambda path: bool(by_name(path.rpartition("/")[2]) or by_path(path))


def is_excluded(excluded: Callable[[str], bool], path: str) -> bool:
    """Whether a path is excluded itself, or by a folder on the way to it."""
    on_the_way = itertools.accumulate(path.split("/"), lambda parent, name: f"{parent}/{name}")
    return any(map(excluded, on_the_way)) or bool(APPLE_PREVIEW.search(path))


def suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


@dataclass
class Folder:
    path: str  # relative to the root: empty, or ending in a slash
    files: dict[str, Stamp] = field(default_factory=dict)
    problems: dict[str, OSError] = field(default_factory=dict)  # entries that could not be looked at
    error: OSError | None = None  # why the folder itself could not be listed


@dataclass
class Walk:
    """Lists every folder below `root` once, in the order of their names."""

    root: str
    excluded: Callable[[str], bool] = field(default_factory=exclusion)
    elsewhere: Sequence[str] = ()  # folders to skip, since they are walked separately or not at all
    # Whether links out of the tree are followed. A link within the tree is skipped, since its target is found anyway.
    follow_links: bool = True

    def folders(self, start: str = "") -> Iterator[Folder]:
        pending, covered = [start], [self.root, *self.elsewhere]
        list_entries = self._list_remote if locations.is_remote(self.root) else self._list_local
        while pending:
            folder, subfolders = Folder(pending.pop()), list[str]()
            try:
                list_entries(folder, subfolders, covered)
            except OSError as error:
                folder.error = error
            if STORE_MARKER in folder.files:  # a store is skipped, since it holds removed photos too
                folder, subfolders = Folder(folder.path), []
            if locations.join(self.root, folder.path).lower().endswith(APPLE_LIBRARY):
                folder = Folder(folder.path, error=folder.error)
                subfolders = list(APPLE_ORIGINALS & {*subfolders})
            yield folder
            paths = (folder.path + name for name in sorted(subfolders, reverse=True))
            pending += (f"{path}/" for path in paths if locations.join(self.root, path) not in self.elsewhere)

    def _list_local(self, folder: Folder, subfolders: list[str], covered: list[str]) -> None:
        with os.scandir(os.path.join(self.root, folder.path)) as entries:
            for entry in entries:
                try:
                    if self.excluded(folder.path + entry.name):
                        continue
                    if entry.is_symlink() and not self._follows(entry, covered):
                        continue
                    if entry.is_dir():
                        subfolders.append(entry.name)
                    elif entry.name.startswith(".") and entry.name.endswith(".icloud"):
                        folder.problems[entry.name[1:].removesuffix(".icloud")] = OSError(locations.PLACEHOLDER)
                    elif entry.is_file():
                        folder.files[entry.name] = locations.local_stamp(entry.stat())
                except OSError as error:
                    folder.problems[entry.name] = error

    def _list_remote(self, folder: Folder, subfolders: list[str], _: list[str]) -> None:
        location = locations.join(self.root, folder.path)
        with locations.as_os_errors():
            entries = locations.file_system(location).ls(location, detail=True)
        for entry in entries:
            name = entry["name"].rpartition("/")[2]
            if not name and entry["type"] == "directory":
                folder.problems["/"] = OSError("keys with // in them cannot be indexed: rename them")
            elif name and not self.excluded(folder.path + name):
                if entry["type"] == "directory":
                    subfolders.append(name)
                else:
                    folder.files[name] = locations.remote_stamp(entry)

    def _follows(self, link: os.DirEntry[str], covered: list[str]) -> bool:
        """Decide whether to follow a link. `covered` has the folders that are walked anyway, and gains its target."""
        target = os.path.realpath(link.path)
        if not os.path.exists(target):
            if suffix(link.name) in IMAGE_SUFFIXES:
                raise FileNotFoundError("the symbolic link leads nowhere")
            return False
        if any(
            locations.below(target, other) is not None or locations.below(other, target) is not None
            for other in covered
        ):
            return False
        if not self.follow_links and (link.is_dir() or suffix(link.name) in IMAGE_SUFFIXES):
            raise PermissionError(
                "the symbolic link leads out of the indexed folders: index its target, or set SCENESEEK_FOLLOW_LINKS"
            )
        if link.is_dir():
            covered.append(target)
        return self.follow_links


def has_files(root: str) -> bool:
    """Whether any file lies below a folder. An unmounted drive leaves no folder, or an empty one."""
    return any(folder.files or folder.problems for folder in Walk(root).folders())


def image_files(root: Path) -> list[Path]:
    """List the files below a folder that are named like images."""
    if not root.is_dir():
        raise InvalidRequestError(f"{root} is not a folder")
    folders = Walk(locations.resolve(root)).folders()
    return sorted(
        root / folder.path / name for folder in folders for name in folder.files if suffix(name) in IMAGE_SUFFIXES
    )
