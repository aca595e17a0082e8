"""Which record a file in a folder belongs to: its own, one that has moved, or a new one.

A record follows its bytes. Where other bytes have taken their place, it stays for an edit, and not for another photo.
"""

import enum
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from sceneseek.catalog import descriptions, fingerprints, folders, images, labels
from sceneseek.catalog.database import Write, batched
from sceneseek.catalog.descriptions import Reading
from sceneseek.catalog.folders import FileRow
from sceneseek.imaging import locations
from sceneseek.imaging.folders import has_files
from sceneseek.imaging.metadata.description import Description
from sceneseek.ingest.edits import is_edit, taken_apart
from sceneseek.ingest.survey import ChangedFile
from sceneseek.jobs.context import JobContext, StartAgainError

REMOVED = ("deleted", "purged")


class Arrival(NamedTuple):
    """A file that has been read."""

    found: ChangedFile
    content: int
    sha256: str
    description: Description

    @property
    def reading(self) -> Reading:
        return Reading(self.description, self.found.sidecars_digest)


class Whereabouts(enum.Enum):
    """What has become of a record's file."""

    THERE = enum.auto()
    LEFT = enum.auto()
    CHANGED = enum.auto()
    OFFLINE = enum.auto()


class Placer:
    """Records the files of one job. Those that depend on what became of other files wait until all have been read."""

    def __init__(self, job: JobContext) -> None:
        self._job = job
        self._waiting: dict[tuple[int, str, str], Arrival] = {}  # by place
        self._waiting_hashes: set[str] = set()
        self._already_held: set[int] | None = None  # their contents that an older image has; None until all are read
        self._is_online = functools.cache(has_files)
        self.displaced: list[int] = []  # the images whose place another photo has taken
        self.offline: set[int] = set()  # the roots that turned out to be so

    def place(self, write: Write, batch: list[Arrival]) -> tuple[list[int], int]:
        """Record some files. Returns the images that are now present, and how many of the files must wait."""
        connection, places = write.connection, [each.found.place for each in batch]
        held, taken = (
            images.contents_in_use(connection, [each.content for each in batch]),
            folders.taken(connection, places),
        )
        purged = folders.purged(connection, [each.sha256 for each in batch], [filename for *_, filename in places])
        present, new, waiting = dict[int, Arrival](), list[Arrival](), len(self._waiting)
        for arrival in batch:
            found = arrival.found
            own = folders.image_at(connection, *found.place) if found.place in taken else None
            has_twins = arrival.content in held or any(_was(row, arrival) for row in purged)
            if own or has_twins or found.partner:
                present |= dict.fromkeys(self._place_one(write, arrival, own), arrival)
            else:
                new.append(arrival)
        rows = [
            self._columns(each) | {"collection": each.found.root.collection, "sidecars": each.found.sidecars_digest}
            for each in new
        ]
        added = dict(zip(labels.insert_images(write, rows), new, strict=True))
        described = present | {id: each for id, each in added.items() if each.description != Description()}
        descriptions.apply(write, {id: each.reading for id, each in described.items()})
        return [*present, *added], len(self._waiting) - waiting

    def waiting(self) -> Iterator[list[Arrival]]:
        """The files that had to wait, for `place` to decide now. Call this once all have been read."""
        arrivals = list(self._waiting.values())
        contents = {each.content for each in arrivals}
        with self._job.catalog.database.read() as connection:
            self._already_held = images.contents_in_use(connection, contents, except_job=self._job.lease.job_id)
            if len(fingerprints.read(connection, contents)) < len(contents):  # a purge has swept some away meanwhile
                raise StartAgainError
        return batched(arrivals, 32)

    def _place_one(self, write: Write, arrival: Arrival, own: FileRow | None) -> list[int]:
        found = arrival.found
        if own and own.state == "purged" and found.named:  # which brings it back as a new image
            labels.set_columns(write, [own.id], folder=None, filename=None, purged_sha256=None)
            own = None
        if own and (own.content_id == arrival.content or _was(own, arrival)):
            return self._assign(write, own, arrival)
        twins = {twin: self._whereabouts(twin) for twin in _twins(write, arrival)}
        if self._already_held is None and (own or Whereabouts.CHANGED in twins.values()):
            self._waiting[found.place] = arrival
            self._waiting_hashes.add(arrival.sha256)
            return []
        if own and self._stays(write, own, arrival):
            return self._assign(write, own, arrival)
        if own:  # if its own file has moved too, that will claim it
            labels.set_columns(write, [own.id], folder=None, filename=None, gone=True)
            labels.set_columns(write, [own.id], if_state="present", state="missing")
            self.displaced.append(own.id)
        if record := self._moved(write, twins, arrival) or self._partner(write, arrival):
            return self._assign(write, record, arrival)
        return self._add_copy(write, arrival, twins)

    def _whereabouts(self, record: FileRow) -> Whereabouts:
        if record.gone or record.state == "missing" or record.folder is None:
            return Whereabouts.LEFT
        try:
            stamp = locations.stamp(locations.join(record.location, record.folder + record.filename))
        except (FileNotFoundError, NotADirectoryError):
            return Whereabouts.LEFT if self._is_online(record.location) else Whereabouts.OFFLINE
        except OSError:
            return Whereabouts.THERE
        return Whereabouts.THERE if stamp == (record.size, record.mtime) else Whereabouts.CHANGED

    def _stays(self, write: Write, record: FileRow, arrival: Arrival) -> bool:
        """Whether other bytes in a record's place are an edit. They are, unless something speaks for another photo."""
        turned_up = (record.sha256 or record.purged_sha256) in self._waiting_hashes
        held = arrival.content in (self._already_held or ())
        if turned_up and held:  # files have changed places
            return False
        traits = fingerprints.read(write.connection, filter(None, [record.content_id, arrival.content]))
        before, after = traits.get(record.content_id), traits[arrival.content]
        if not (turned_up or held or record.gone or (before and taken_apart(before, after))):
            return True
        return before is not None and is_edit(self._job.catalog.store, before, after, strictly=held or record.gone)

    def _moved(self, write: Write, twins: dict[FileRow, Whereabouts], arrival: Arrival) -> FileRow | None:
        """The record with the same bytes whose own file has left, and so has become this one."""

        def has_left(twin: FileRow) -> bool:
            if twins[twin] != Whereabouts.CHANGED:
                return twins[twin] == Whereabouts.LEFT
            if successor := self._waiting.get((twin.root_id, twin.folder, twin.filename)):
                return successor.sha256 != arrival.sha256 and not self._stays(write, twin, successor)
            return bool(twin.mtime == arrival.found.stamp.mtime)  # its place is outside this scan

        # An old deletion must not claim the copy of a twin that was kept.
        likely = [twin for n, twin in enumerate(twins) if not (n and twin.gone and twin.state in REMOVED)]
        return next(filter(has_left, sorted(likely, key=lambda twin: twin.gone)), None)

    def _partner(self, write: Write, arrival: Arrival) -> FileRow | None:
        """The record of the other half of a RAW+JPEG pair."""
        found = arrival.found
        record = (
            folders.image_at(write.connection, found.root.id, found.folder, found.partner) if found.partner else None
        )
        return record if record and self._stays(write, record, arrival) else None

    def _assign(self, write: Write, record: FileRow, arrival: Arrival) -> list[int]:
        state = "present" if record.state == "missing" else record.state
        labels.set_columns(write, [record.id], **self._columns(arrival, state))
        return [record.id] if state == "present" else []

    def _add_copy(self, write: Write, arrival: Arrival, twins: dict[FileRow, Whereabouts]) -> list[int]:
        """A new record. The copy of a removed photo is removed too, and one from an offline root has its labels."""
        source = next(iter(twins), None)
        state = source.state if source and source.state in REMOVED and not arrival.found.named else "present"
        collection = None if state == "purged" else arrival.found.root.collection
        [image] = labels.insert_images(write, [self._columns(arrival, state) | {"collection": collection}])
        if source and (state == "deleted" or twins[source] == Whereabouts.OFFLINE):
            labels.inherit(write, image, source.id)
        self.offline.update(twin.root_id for twin, place in twins.items() if place == Whereabouts.OFFLINE)
        return [image] if state == "present" else []

    def _columns(self, arrival: Arrival, state: str = "present") -> dict[str, Any]:
        found = arrival.found
        place = {"root_id": found.root.id, "folder": found.folder, "filename": found.filename, "gone": False}
        picture = {"purged_sha256": arrival.sha256} if state == "purged" else {"content_id": arrival.content}
        name = "" if state == "purged" else found.name
        others = {"state": state, "name": name, "job_id": self._job.lease.job_id, "sidecars": descriptions.STALE}
        return place | picture | found.stamp._asdict() | others


def _was(record: FileRow, arrival: Arrival) -> bool:
    """Whether a record is of this file, purged. Where it has no hash, the name, size and time must do."""
    if record.state != "purged" or record.purged_sha256:
        return bool(record.purged_sha256 == arrival.sha256)
    return (record.filename, record.size, record.mtime) == (arrival.found.filename, *arrival.found.stamp)


def _twins(write: Write, arrival: Arrival) -> list[FileRow]:
    """The records in folders that have a file's bytes. The one that it most likely came from is first."""
    found = arrival.found
    twins = list(folders.twins(write.connection, arrival.content, found.filename))
    if not found.named:
        twins += (
            row for row in folders.purged(write.connection, [arrival.sha256], [found.filename]) if _was(row, arrival)
        )
    path = found.file.location
    return sorted(
        twins,
        key=lambda twin: (-folders.resemblance(twin, path), twin.state in REMOVED, twin.mtime != found.stamp.mtime),
    )
