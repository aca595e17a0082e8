"""Compares a folder with the catalog, without opening a file."""

import functools
import hashlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from sceneseek.catalog import folders, roots
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.folders import FileRow
from sceneseek.catalog.roots import RootRow
from sceneseek.imaging import locations
from sceneseek.imaging.folders import Folder, Walk, exclusion
from sceneseek.imaging.locations import Stamp
from sceneseek.imaging.metadata.sidecars import Sidecar, SidecarNames, is_sidecar
from sceneseek.imaging.pairs import pairs
from sceneseek.ingest import skips
from sceneseek.jobs.extraction import File
from sceneseek.schemas.records import Failure, Finding, Skip

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class ChangedFile:
    """A file that is new or has changed."""

    root: RootRow
    folder: str
    filename: str
    stamp: Stamp
    partner: str | None = None  # the other half of a RAW+JPEG pair, whose record it takes over
    partner_stamp: Stamp | None = None  # if that is a RAW file, which can stand in should this one fail
    named: bool = False  # on its own, and not found in a folder
    sidecars: Mapping[str, Stamp] = field(default_factory=dict)  # by file name, the one that wins first

    @property
    def place(self) -> folders.Place:
        return self.root.id, self.folder, self.filename

    @property
    def name(self) -> str:
        return locations.display(self.folder + self.filename)

    @functools.cached_property
    def file(self) -> File:
        def at(filename: str) -> tuple[str, str]:
            return locations.display(self.folder + filename), locations.join(self.root.location, self.folder + filename)

        sidecars = tuple(Sidecar(*at(name)) for name in self.sidecars)
        return File(at(self.filename)[1], self.name, self.stamp.size, self.stamp, sidecars=sidecars)

    @property
    def sidecars_digest(self) -> str:
        return _digest(self.sidecars)


@dataclass
class FolderChanges:
    """How one folder differs from the catalog."""

    changed: list[ChangedFile] = field(default_factory=list)
    unchanged: list[tuple[int, int | None]] = field(default_factory=list)  # each image, and the job that indexed it
    undescribed: dict[int, ChangedFile] = field(default_factory=dict)  # those of them whose sidecars have changed
    skipped: int = 0
    passed: list[Skip] = field(default_factory=list)  # those of the skipped files that a job lists
    failed: list[Failure] = field(default_factory=list)
    gone: dict[int, folders.Place] = field(default_factory=dict)  # by image
    forgotten: list[tuple[str, str]] = field(default_factory=list)  # rejected files that are no longer there


@dataclass(frozen=True)
class Survey:
    """Lists a root, or a part of one, and says what differs from the catalog."""

    catalog: Catalog
    root: RootRow
    start: str = ""  # a folder below the root: empty, or ending in a slash
    only: frozenset[str] | None = None  # these files in it, and no subfolders
    retry: bool = True  # files whose failure may have passed

    @classmethod
    def covering(
        cls, catalog: Catalog, known: list[RootRow], folder: str, only: frozenset[str] | None = None
    ) -> list["Survey"]:
        """A survey of the root that holds a folder, and of each root inside the folder."""
        if not (root := roots.containing(known, folder)):
            return []
        start = locations.below(folder, root.location)
        inner = [] if only else [other for other in known if other.whole and locations.below(other.location, folder)]
        return [cls(catalog, root, f"{start}/" if start else "", only), *(cls(catalog, other) for other in inner)]

    def reachable(self) -> bool:
        """Whether the root is online. An unmounted drive leaves no folder, or an empty one."""
        if any(folder.files or folder.problems for folder in self._walk().folders()):
            return True
        with self.catalog.database.read() as connection:
            had_images = folders.has_images(connection, self.root.id)
        return not had_images and not next(self._walk().folders()).error

    def folders(self) -> Iterator[Folder]:
        return itertools.islice(self._walk().folders(self.start), 1 if self.only else None)

    def compare(self) -> Iterator[FolderChanges]:
        listed, hidden = set[str](), list[str]()
        for folder in self.folders():
            if folder.error and not isinstance(folder.error, FileNotFoundError):
                hidden.append(folder.path)
                yield FolderChanges(failed=[_failure(folder.path or self.root.location, folder.error)])
            else:
                listed.add(folder.path)
                hidden += (f"{folder.path}{name}/" for name in folder.problems)
                yield self._compare(folder)
        if self.only:
            return
        with self.catalog.database.read() as connection:
            known = folders.known(connection, self.root.id)
        for path in known - listed:
            if path.startswith(self.start) and not path.startswith(tuple(hidden)):
                yield self._compare(Folder(path))

    def _walk(self) -> Walk:
        settings = self.catalog.settings
        with self.catalog.database.read() as connection:
            others = [root.location for root in roots.read(connection) if root.whole]
        ours = [str(settings.home), str(settings.home / "index"), self.catalog.store.location]
        elsewhere = [folder for folder in others + ours if locations.below(self.root.location, folder) is None]
        return Walk(self.root.location, exclusion(settings.exclude), elsewhere, settings.follow_links)

    def _named(self, entries: dict[str, Entry]) -> dict[str, Entry]:
        return {name: entries[name] for name in self.only or () if name in entries}

    def _compare(self, folder: Folder) -> FolderChanges:
        with self.catalog.database.read() as connection:
            known = folders.indexed(connection, self.root.id, folder.path)
            rejected = folders.rejected(connection, self.root.id, folder.path)
        listing, beside = folder, SidecarNames([*folder.files, *folder.problems])
        if self.only:
            folder = Folder(folder.path, self._named(folder.files), self._named(folder.problems))
            known, rejected = self._named(known), self._named(rejected)
        refused = {
            name
            for name, row in rejected.items()
            if folder.files.get(name) == (row.size, row.mtime) and not (self.retry and row.retry)
        }
        readable = [name for name in folder.files if name not in refused]
        covered = pairs(readable)
        partners = {rendered: raw for raw, rendered in covered.items()} | pairs(
            [*readable, *(name for name in known if name not in folder.files or name in refused)]
        )

        def shown(name: str) -> str:
            return locations.display(folder.path + name)

        result = FolderChanges(failed=[_failure(folder.path + name, error) for name, error in folder.problems.items()])
        for name, stamp in sorted(folder.files.items()):
            row = known.get(name)
            if name in covered:
                result.passed.append(skips.paired(shown(name), shown(covered[name])))
            elif is_sidecar(name) and not row:
                result.skipped += 1
            elif name in refused and (reason := rejected[name].reason):
                result.failed.append(Failure(name=shown(name), reason=reason))
            elif name in refused:
                result.passed.append(skips.not_an_image(shown(name)))
            else:
                names = beside.of(name)
                sidecars = {each: listing.files[each] for each in names if each in listing.files}
                if self._is_new(row, stamp):
                    partner = partners.get(name)
                    raw = folder.files[partner] if partner in covered else None
                    found = ChangedFile(self.root, folder.path, name, stamp, partner, raw, bool(self.only), sidecars)
                    result.changed.append(found)
                elif known[name].state != "present":
                    result.passed.append(skips.removed(shown(name)))
                else:
                    result.unchanged.append(((row := known[name]).id, row.job_id))
                    if row.sidecars != _digest(sidecars) and len(sidecars) == len(names):  # none is out of reach
                        result.undescribed[row.id] = ChangedFile(self.root, folder.path, name, stamp, sidecars=sidecars)
        result.skipped += len(result.passed)
        there = (folder.files.keys() - covered.keys()) | folder.problems.keys()
        result.gone = {
            row.id: (self.root.id, folder.path, name)
            for name, row in known.items()
            if name not in there and not row.gone
        }
        result.forgotten = [(folder.path, name) for name in rejected if name not in folder.files]
        return result

    def _is_new(self, row: FileRow | None, stamp: Stamp) -> bool:
        """Whether a file has to be opened to learn what it is."""
        if row is None or row.gone or row.state == "missing":
            return True
        return (row.size, row.mtime) != stamp or (row.state == "purged" and bool(self.only))


def offline_roots(catalog: Catalog) -> dict[int, str]:
    """The path of each root that cannot be reached, by id."""
    with catalog.database.read() as connection:
        known = roots.read(connection)
    return {root.id: locations.display(root.location) for root in known if not Survey(catalog, root).reachable()}


def check_roots(catalog: Catalog) -> Iterator[Finding]:
    """For `sceneseek doctor`."""
    with catalog.database.read() as connection:
        known, scans = roots.read(connection), roots.latest_scans(connection)
    for root in known:
        place = locations.display(root.location)
        if Survey(catalog, root).reachable():
            paused = " is not watched, since its scan was cancelled: index it again" * (
                scans.get(root.id) == "cancelled"
            )
            yield Finding(subject="folder", detail=place + paused)
        else:
            remedy = "mount it, or use `sceneseek roots relocate` or `forget`"
            yield Finding(subject="folder", detail=f"{place} is offline", remedy=remedy)


def _digest(sidecars: Mapping[str, Stamp]) -> str:
    return hashlib.blake2b(ascii(list(sidecars.items())).encode(), digest_size=16).hexdigest() if sidecars else ""


def _failure(path: str, error: OSError) -> Failure:
    return Failure(name=locations.display(path), reason=f"cannot be read: {error.strerror or error}")
