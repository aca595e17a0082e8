"""Compares a folder with the catalog, without opening a file."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import bindparam, select

from sceneseek import locations
from sceneseek.catalog import roots
from sceneseek.catalog.roots import Root
from sceneseek.catalog.tables import PRESENT, images, rejects
from sceneseek.engine import Engine
from sceneseek.extraction import File
from sceneseek.imaging.folders import Folder, Walk, exclusion
from sceneseek.ingest.pairs import pairs
from sceneseek.locations import Stamp
from sceneseek.records import Failure

Entry = TypeVar("Entry")

KNOWN = select(*images.c["filename", "size", "mtime", "state", "id", "job_id"]).where(
    images.c.root_id == bindparam("root"), images.c.folder == bindparam("folder")
)
REJECTED = select(*rejects.c["filename", "size", "mtime", "reason", "retry"]).where(
    rejects.c.root_id == bindparam("root"), rejects.c.folder == bindparam("folder")
)


@dataclass(frozen=True)
class Found:
    """A file that is new or has changed."""

    root: Root
    folder: str
    filename: str
    stamp: Stamp
    partner: str | None = None  # the other half of a RAW+JPEG pair, whose record it takes over
    partner_stamp: Stamp | None = None  # if that is a RAW file, which can stand in should this one fail

    @property
    def name(self) -> str:
        return locations.display(self.folder + self.filename)

    @property
    def file(self) -> File:
        return File(
            locations.join(self.root.location, self.folder + self.filename), self.name, self.stamp.size, self.stamp
        )


@dataclass
class Comparison:
    """One folder against the catalog."""

    changed: list[Found] = field(default_factory=list)
    unchanged: list[tuple[int, int | None]] = field(default_factory=list)  # each image, and the job that indexed it
    skipped: int = 0
    failed: list[Failure] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)
    forgotten: list[tuple[str, str]] = field(default_factory=list)  # rejected files that are no longer there


@dataclass(frozen=True)
class Survey:
    engine: Engine
    root: Root
    start: str = ""  # a folder below the root: empty, or ending in a slash
    only: frozenset[str] | None = None  # these files in it, and no subfolders
    retry: bool = True  # files whose failure may have passed

    @classmethod
    def covering(
        cls, engine: Engine, known: list[Root], folder: str, only: frozenset[str] | None = None
    ) -> list["Survey"]:
        """A survey of the root that holds a folder, and of each root inside the folder."""
        if not (root := roots.containing(known, folder)):
            return []
        start = locations.below(folder, root.location)
        inner = [] if only else [other for other in known if other.whole and locations.below(other.location, folder)]
        return [cls(engine, root, f"{start}/" if start else "", only), *(cls(engine, other) for other in inner)]

    def reachable(self) -> bool:
        """An unmounted drive leaves no folder, or an empty one."""
        if any(folder.files or folder.problems for folder in self._walk().folders()):
            return True
        with self.engine.database.read() as connection:
            had_images = connection.scalar(
                select(images.c.id).where(PRESENT, images.c.root_id == self.root.id).limit(1)
            )
        return not had_images and not next(self._walk().folders()).error

    def folders(self) -> Iterator[Folder]:
        return itertools.islice(self._walk().folders(self.start), 1 if self.only else None)

    def compare(self) -> Iterator[Comparison]:
        listed, hidden = set[str](), list[str]()
        for folder in self.folders():
            if folder.error and not isinstance(folder.error, FileNotFoundError):
                hidden.append(folder.path)
                yield Comparison(failed=[_failure(folder.path or self.root.location, folder.error)])
            else:
                listed.add(folder.path)
                hidden += (f"{folder.path}{name}/" for name in folder.problems)
                yield self._compare(folder)
        if self.only:
            return
        with self.engine.database.read() as connection:
            known = {
                path
                for table in (images, rejects)
                for path in connection.scalars(select(table.c.folder).where(table.c.root_id == self.root.id).distinct())
            }
        for path in known - listed:
            if path is not None and path.startswith(self.start) and not path.startswith(tuple(hidden)):
                yield self._compare(Folder(path))

    def _walk(self) -> Walk:
        settings = self.engine.settings
        with self.engine.database.read() as connection:
            others = [root.location for root in roots.read(connection) if root.whole]
        ours = [str(settings.home), str(settings.home / "index"), self.engine.store.location]
        elsewhere = [folder for folder in others + ours if locations.below(self.root.location, folder) is None]
        return Walk(self.root.location, exclusion(settings.exclude), elsewhere, settings.follow_links)

    def _named(self, entries: dict[str, Entry]) -> dict[str, Entry]:
        return {name: entries[name] for name in self.only or () if name in entries}

    def _compare(self, folder: Folder) -> Comparison:
        place = {"root": self.root.id, "folder": folder.path}
        with self.engine.database.read() as connection:
            known: dict[str, Any] = {row.filename: row for row in connection.execute(KNOWN, place)}
            rejected: dict[str, Any] = {row.filename: row for row in connection.execute(REJECTED, place)}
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

        result = Comparison(failed=[_failure(folder.path + name, error) for name, error in folder.problems.items()])
        for name, stamp in sorted(folder.files.items()):
            row = known.get(name)
            if name in covered:
                result.skipped += 1
            elif name in refused:
                if reason := rejected[name].reason:
                    result.failed.append(Failure(name=locations.display(folder.path + name), reason=reason))
                else:
                    result.skipped += 1
            elif (
                row is None
                or row.state == "missing"
                or (self.only if row.state == "purged" else (row.size, row.mtime) != stamp)
            ):
                partner = partners.get(name)
                result.changed.append(
                    Found(
                        self.root,
                        folder.path,
                        name,
                        stamp,
                        partner,
                        folder.files[partner] if partner in covered else None,
                    )
                )
            elif row.state == "present":
                result.unchanged.append((row.id, row.job_id))
            else:
                result.skipped += 1
        there = (folder.files.keys() - covered.keys()) | folder.problems.keys()
        result.gone = [row.id for name, row in known.items() if name not in there and row.state == "present"]
        result.forgotten = [(folder.path, name) for name in rejected if name not in folder.files]
        return result


def _failure(path: str, error: OSError) -> Failure:
    return Failure(name=locations.display(path), reason=f"cannot be read: {error.strerror or error}")
