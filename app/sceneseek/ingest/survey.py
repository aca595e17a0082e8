"""Compares a folder with the catalog, by the names, sizes and times of its files."""

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from sceneseek.catalog import folders, pairs, roots
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.folders import FileRow, Place
from sceneseek.catalog.pairs import Verdict
from sceneseek.catalog.roots import RootRow
from sceneseek.imaging import locations
from sceneseek.imaging.folders import Folder, Walk, exclusion
from sceneseek.imaging.locations import Stamp
from sceneseek.imaging.metadata.description import sidecar_names
from sceneseek.imaging.metadata.sidecars import Sidecar, is_sidecar
from sceneseek.imaging.pairs import pairs as named_alike
from sceneseek.ingest import skips
from sceneseek.jobs.extraction import File
from sceneseek.schemas.records import Failure, Finding, Skip

# Takes a folder and its likely pairs, by the RAW file's name. Returns the verdicts of the pairs that it could open,
# with `one_shot` decided.
Judge = Callable[[str, dict[str, Verdict]], dict[str, Verdict]]


@dataclass(frozen=True)
class ChangedFile:
    """A file that is new or has changed."""

    root: RootRow
    folder: str
    filename: str
    stamp: Stamp
    named: bool = False  # the caller named this very file, and not its folder
    sidecars: Mapping[str, Stamp] = field(default_factory=dict)  # by file name, in order of priority

    @property
    def place(self) -> Place:
        return Place(self.root.id, self.folder, self.filename)

    @property
    def name(self) -> str:
        return locations.display(self.folder + self.filename)

    @functools.cached_property
    def file(self) -> File:
        folder = self.folder
        sidecars = tuple(
            Sidecar(locations.display(folder + name), locations.join(self.root.location, folder + name))
            for name in self.sidecars
        )
        location = locations.join(self.root.location, folder + self.filename)
        return File(location, self.name, self.stamp.size, self.stamp, sidecars=sidecars)

    @property
    def sidecars_digest(self) -> str:
        return _digest(self.sidecars)


@dataclass
class FolderChanges:
    """How one folder differs from the catalog."""

    changed: list[ChangedFile] = field(default_factory=list)
    # The id of each unchanged image, and the id of the job that indexed it.
    unchanged: list[tuple[int, int | None]] = field(default_factory=list)
    # The unchanged images whose sidecars have changed, by id.
    stale_labels: dict[int, ChangedFile] = field(default_factory=dict)
    skipped: int = 0
    skipped_files: list[Skip] = field(default_factory=list)  # the skipped files that a job lists by name
    failed: list[Failure] = field(default_factory=list)
    gone: dict[int, Place] = field(default_factory=dict)  # the images whose place has no file, by id
    # The folder and name of each rejected file that is no longer there.
    forgotten: list[tuple[str, str]] = field(default_factory=list)
    # The folder and name of each RAW file that has a stored verdict, but is no longer named like a rendered file.
    unpaired: list[tuple[str, str]] = field(default_factory=list)
    unjudged: bool = False  # true if some files are taken for pairs by their names alone


@dataclass(frozen=True)
class Survey:
    """Lists a root, or a part of one, and says what differs from the catalog."""

    catalog: Catalog
    root: RootRow
    start: str = ""  # a folder below the root: empty, or ending in a slash
    only: frozenset[str] | None = None  # if set, just these files in that folder
    retry: bool = True  # whether to open again the files that failed for a cause that may have passed
    judge: Judge | None = None  # without a judge, files that are named like a pair and have no verdict count as a pair

    @classmethod
    def covering(
        cls, catalog: Catalog, known: list[RootRow], folder: str, only: frozenset[str] | None = None
    ) -> list["Survey"]:
        """Return a survey of the root that holds a folder, and one of each root inside that folder."""
        root = roots.containing(known, folder)
        if root is None:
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
        """Yield the changes in each folder, and then in the folders that the catalog knows but that have vanished."""
        listed, unreadable = set[str](), list[str]()
        for folder in self.folders():
            if folder.error and not isinstance(folder.error, FileNotFoundError):
                unreadable.append(folder.path)
                yield FolderChanges(failed=[_failure(folder.path or self.root.location, folder.error)])
            else:
                listed.add(folder.path)
                unreadable += (f"{folder.path}{name}/" for name in folder.problems)
                yield self._compare(folder)
        if self.only:
            return
        with self.catalog.database.read() as connection:
            known = folders.known(connection, self.root.id)
        for path in known - listed:
            if path.startswith(self.start) and not path.startswith(tuple(unreadable)):
                yield self._compare(Folder(path))

    def _walk(self) -> Walk:
        """Return a walk of the root that leaves out other roots, and the library's own folders."""
        settings = self.catalog.settings
        with self.catalog.database.read() as connection:
            others = [root.location for root in roots.read(connection) if root.whole]
        ours = [str(settings.home), str(settings.home / "index"), self.catalog.store.location]
        elsewhere = [folder for folder in others + ours if locations.below(self.root.location, folder) is None]
        return Walk(self.root.location, exclusion(settings.exclude), elsewhere, settings.follow_links)

    def _named[Entry](self, entries: dict[str, Entry]) -> dict[str, Entry]:
        """Keep just the entries that `only` names."""
        return {name: entries[name] for name in self.only or () if name in entries}

    def _compare(self, folder: Folder) -> FolderChanges:
        """Sort one folder's files into those to open, the unchanged, the skipped and the failed."""
        with self.catalog.database.read() as connection:
            known = folders.indexed(connection, self.root.id, folder.path)
            rejected = folders.rejected(connection, self.root.id, folder.path)
        # `listing` stays whole when `only` narrows `folder`, since a named file's sidecars and RAW file still count.
        listing, beside = folder, sidecar_names(folder, self.root.location)
        if self.only:
            folder = Folder(folder.path, self._named(folder.files), self._named(folder.problems))
            known, rejected = self._named(known), self._named(rejected)
        # The files that were rejected before, are unchanged, and are not due for a retry.
        refused = {
            name
            for name, row in rejected.items()
            if folder.files.get(name) == (row.size, row.mtime) and not (self.retry and row.retry)
        }
        result = FolderChanges(failed=[_failure(folder.path + name, error) for name, error in folder.problems.items()])
        paired, other_shots = self._pairs(listing, refused, result)
        paired = {raw: rendered for raw, rendered in paired.items() if rendered in folder.files}

        def shown(name: str) -> str:
            return locations.display(folder.path + name)

        for name, stamp in sorted(folder.files.items()):
            row = known.get(paired.get(name, name))  # the RAW file of a pair belongs to its rendered file's image
            if row and row.state == "purged" and not self._is_new(row, folder.files[row.filename]):
                result.skipped += 1  # not listed, since a purged photo's name must not appear anywhere
            elif name in paired:
                result.skipped_files.append(skips.paired(shown(name), shown(paired[name])))
            elif is_sidecar(name) and not row:
                result.skipped += 1
            elif skips.is_backup(name) and not (row or self.only):
                result.skipped_files.append(skips.backup(shown(name)))
            elif name in refused and rejected[name].reason:
                result.failed.append(Failure(name=shown(name), reason=rejected[name].reason))
            elif name in refused:
                result.skipped_files.append(skips.not_an_image(shown(name)))
            else:
                names = beside.of(name, other_shots.get(name, ()))
                sidecars = {each: listing.files[each] for each in names if each in listing.files}
                if row is None or self._is_new(row, stamp):
                    result.changed.append(ChangedFile(self.root, folder.path, name, stamp, bool(self.only), sidecars))
                elif row.state != "present":
                    result.skipped_files.append(skips.removed(shown(name)))
                else:
                    result.unchanged.append((row.id, row.job_id))
                    # The labels are read again only if every sidecar is within reach.
                    if row.sidecars != _digest(sidecars) and len(sidecars) == len(names):
                        file = ChangedFile(self.root, folder.path, name, stamp, sidecars=sidecars)
                        result.stale_labels[row.id] = file
        result.skipped += len(result.skipped_files)
        still_there = (folder.files.keys() - paired.keys()) | folder.problems.keys()
        result.gone = {
            row.id: Place(self.root.id, folder.path, name)
            for name, row in known.items()
            if name not in still_there and not row.gone
        }
        result.forgotten = [(folder.path, name) for name in rejected if name not in folder.files]
        return result

    def _pairs(
        self, folder: Folder, refused: set[str], result: FolderChanges
    ) -> tuple[dict[str, str], dict[str, list[str]]]:
        """Find a folder's RAW+JPEG pairs, and note in `result` which verdicts are lacking or outdated.

        It returns the rendered file that stands for each RAW file; and for each rendered file, the RAW files that share
        its name but are other shots.
        """
        alike = named_alike(name for name in folder.files if name not in refused)
        if not alike:
            return {}, {}
        with self.catalog.database.read() as connection:
            verdicts = pairs.verdicts(connection, self.root.id, folder.path)
        result.unpaired = [(folder.path, raw) for raw in verdicts if raw not in alike]
        unjudged = {}
        for raw, rendered in alike.items():
            stamps = _digest({name: folder.files[name] for name in (raw, rendered)})
            if raw not in verdicts or verdicts[raw].stamps != stamps:
                unjudged[raw] = Verdict(*folder.files[raw], rendered, stamps, one_shot=True)
        verdicts |= unjudged
        if self.judge:
            wanted = {raw: each for raw, each in unjudged.items() if not self.only or self.only & {raw, each.rendered}}
            verdicts |= self.judge(folder.path, wanted)
        result.unjudged = bool(unjudged)
        paired, other_shots = {}, dict[str, list[str]]()
        for raw, rendered in alike.items():
            if verdicts[raw].one_shot:
                paired[raw] = rendered
            else:
                other_shots.setdefault(rendered, []).append(raw)
        return paired, other_shots

    def _is_new(self, row: FileRow, stamp: Stamp) -> bool:
        """Whether a file has to be opened to learn what it is."""
        if row.gone or row.state == "missing":
            return True
        return (row.size, row.mtime) != stamp or (row.state == "purged" and bool(self.only))


def offline_roots(catalog: Catalog) -> dict[int, str]:
    """Return the path of each root that cannot be reached, by id."""
    with catalog.database.read() as connection:
        known = roots.read(connection)
    return {root.id: locations.display(root.location) for root in known if not Survey(catalog, root).reachable()}


def check_roots(catalog: Catalog) -> Iterator[Finding]:
    """Report on each root, for `sceneseek doctor`."""
    with catalog.database.read() as connection:
        known, scans = roots.read(connection), roots.latest_scans(connection)
    for root in known:
        place = locations.display(root.location)
        if Survey(catalog, root).reachable():
            if scans.get(root.id) == "cancelled":
                place += " is not watched, since its scan was cancelled: index it again"
            yield Finding(subject="folder", detail=place)
        else:
            remedy = "mount it, or use `sceneseek roots relocate` or `forget`"
            yield Finding(subject="folder", detail=f"{place} is offline", remedy=remedy)


def _digest(files: Mapping[str, Stamp]) -> str:
    """Hash some files' names, sizes and times."""
    return hashlib.blake2b(ascii(list(files.items())).encode(), digest_size=16).hexdigest() if files else ""


def _failure(path: str, error: OSError) -> Failure:
    return Failure(name=locations.display(path), reason=f"cannot be read: {error.strerror or error}")
