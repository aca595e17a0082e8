"""Arrivals: the files that a scan has read, and will give to their records once it has read all."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from sceneseek.catalog.database import Write
from sceneseek.catalog.file_labels import LabelSet, Reading
from sceneseek.catalog.folders import Place
from sceneseek.catalog.tables import pending_files
from sceneseek.imaging import locations
from sceneseek.imaging.locations import Stamp

AT = [pending_files.c[name] == bindparam(f"at_{name}") for name in ("job_id", *Place._fields)]


class PendingFile(NamedTuple):
    place: Place
    stamp: Stamp
    content_id: int
    reading: Reading
    named: bool = False  # on its own, and not found in a folder

    def columns(self, job_id: int) -> dict[str, Any]:
        """Those of an image that has this file."""
        name = locations.display(self.place.folder + self.place.filename)
        others = {"content_id": self.content_id, "name": name, "job_id": job_id}
        return self.place._asdict() | self.stamp._asdict() | others | {"gone": False, "superseded": False}


def add(write: Write, job_id: int, new: Collection[PendingFile]) -> None:
    """Store some pending_files, in place of any that an interrupted attempt read there."""
    drop(write, job_id, [each.place for each in new])
    rows = [
        {
            **each.place._asdict(),
            **each.stamp._asdict(),
            "content_id": each.content_id,
            "named": each.named,
            "described": vars(each.reading.labels),
            "taken": each.reading.taken,
            "sidecars": each.reading.sidecars,
            "damaged": each.reading.damaged,
        }
        for each in new
    ]
    if rows:
        write.connection.execute(insert(pending_files).values(job_id=job_id), rows)


def stamps(connection: Connection, job_id: int) -> dict[Place, Stamp]:
    """The files that a job has read already."""
    query = select(*pending_files.c["root_id", "folder", "filename", "size", "mtime"]).where(
        pending_files.c.job_id == job_id
    )
    return {Place.of(row): Stamp(row.size, row.mtime) for row in connection.execute(query)}


def take(write: Write, job_id: int, place: Place) -> PendingFile | None:
    """Remove an arrival and return it. There is none if its root has been forgotten meanwhile."""
    row = write.connection.execute(
        delete(pending_files).where(*AT).returning(pending_files), _at(job_id, place)
    ).first()
    if row is None:
        return None
    reading = Reading(LabelSet(**row.described), row.taken, row.sidecars, row.damaged)
    return PendingFile(place, Stamp(row.size, row.mtime), row.content_id, reading, row.named)


def drop(write: Write, job_id: int, places: Iterable[Place]) -> None:
    rows = [_at(job_id, place) for place in places]
    if rows:
        write.connection.execute(delete(pending_files).where(*AT), rows)


def _at(job_id: int, place: Place) -> dict[str, Any]:
    return {f"at_{name}": value for name, value in {"job_id": job_id, **place._asdict()}.items()}
