"""Arrivals: the files that a scan has read, and will give to their records once it has read all."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from sceneseek.catalog.database import Write
from sceneseek.catalog.descriptions import Labelling, Reading
from sceneseek.catalog.folders import Place
from sceneseek.catalog.tables import arrivals
from sceneseek.imaging import locations
from sceneseek.imaging.locations import Stamp

AT = [arrivals.c[name] == bindparam(f"at_{name}") for name in ("job_id", *Place._fields)]


class Arrival(NamedTuple):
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


def add(write: Write, job_id: int, new: Collection[Arrival]) -> None:
    """Store some arrivals, in place of any that an interrupted attempt read there."""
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
        write.connection.execute(insert(arrivals).values(job_id=job_id), rows)


def stamps(connection: Connection, job_id: int) -> dict[Place, Stamp]:
    """The files that a job has read already."""
    query = select(*arrivals.c["root_id", "folder", "filename", "size", "mtime"]).where(arrivals.c.job_id == job_id)
    return {Place.of(row): Stamp(row.size, row.mtime) for row in connection.execute(query)}


def take(write: Write, job_id: int, place: Place) -> Arrival | None:
    """Remove an arrival and return it. There is none if its root has been forgotten meanwhile."""
    row = write.connection.execute(delete(arrivals).where(*AT).returning(arrivals), _at(job_id, place)).first()
    if row is None:
        return None
    reading = Reading(Labelling(**row.described), row.taken, row.sidecars, row.damaged)
    return Arrival(place, Stamp(row.size, row.mtime), row.content_id, reading, row.named)


def drop(write: Write, job_id: int, places: Iterable[Place]) -> None:
    rows = [_at(job_id, place) for place in places]
    if rows:
        write.connection.execute(delete(arrivals).where(*AT), rows)


def _at(job_id: int, place: Place) -> dict[str, Any]:
    return {f"at_{name}": value for name, value in {"job_id": job_id, **place._asdict()}.items()}
