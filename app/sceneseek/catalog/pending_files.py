"""The files that a scan has read but not yet given to an image, since it first has to see all the others."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from sceneseek.catalog.database import Write
from sceneseek.catalog.file_labels import LabelSet, Reading
from sceneseek.catalog.folders import Place
from sceneseek.catalog.tables import pending_files
from sceneseek.imaging import locations
from sceneseek.imaging.locations import Stamp

AT_PLACE = [pending_files.c[name] == bindparam(f"at_{name}") for name in ("job_id", *Place._fields)]


class PendingFile(NamedTuple):
    place: Place
    stamp: Stamp
    content_id: int
    reading: Reading
    named: bool = False  # the caller named this very file, and not its folder

    def columns(self, job_id: int) -> dict[str, Any]:
        """Return the columns of an image that has this file."""
        name = locations.display(self.place.folder + self.place.filename)
        others = {"content_id": self.content_id, "name": name, "job_id": job_id}
        return self.place._asdict() | self.stamp._asdict() | others | {"gone": False, "superseded": False}


def add(write: Write, job_id: int, new: Collection[PendingFile]) -> None:
    """Store some files, in place of any that an interrupted attempt read at the same places."""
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
    """Return the size and time of each file that a job has read already."""
    query = select(*pending_files.c["root_id", "folder", "filename", "size", "mtime"]).where(
        pending_files.c.job_id == job_id
    )
    return {Place.of(row): Stamp(row.size, row.mtime) for row in connection.execute(query)}


def take(write: Write, job_id: int, place: Place) -> PendingFile | None:
    """Remove a pending file and return it. There is none if its root has been forgotten meanwhile."""
    removal = delete(pending_files).where(*AT_PLACE).returning(pending_files)
    row = write.connection.execute(removal, _at_place(job_id, place)).first()
    if row is None:
        return None
    reading = Reading(LabelSet(**row.described), row.taken, row.sidecars, row.damaged)
    return PendingFile(place, Stamp(row.size, row.mtime), row.content_id, reading, row.named)


def drop(write: Write, job_id: int, places: Iterable[Place]) -> None:
    rows = [_at_place(job_id, place) for place in places]
    if rows:
        write.connection.execute(delete(pending_files).where(*AT_PLACE), rows)


def _at_place(job_id: int, place: Place) -> dict[str, Any]:
    """Return the parameters of `AT_PLACE`."""
    return {f"at_{name}": value for name, value in {"job_id": job_id, **place._asdict()}.items()}
