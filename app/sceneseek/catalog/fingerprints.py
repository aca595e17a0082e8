"""Stores each content's fingerprint and appearance, and reads the facts that tell copies of one picture."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import batched
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, or_, select

from sceneseek.catalog import labels
from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.tables import PRESENT, contents, fingerprints, images
from sceneseek.imaging import appearance

COMPLETE = exists().where(
    fingerprints.c.content_id == contents.c.id, func.length(fingerprints.c.look) == appearance.LENGTH
)
LACKING = select(contents.c.id, contents.c.sha256).where(~COMPLETE)
BYTES = select(func.max(images.c.size)).where(images.c.content_id == contents.c.id).scalar_subquery()
TRAITS = (
    select(*contents.c["id", "sha256", "taken"], fingerprints.c.fingerprint, *contents.c["width", "height"], BYTES)
    .join(fingerprints)
    .where(contents.c.id.in_(bindparam("ids", expanding=True)))
)


class Traits(NamedTuple):
    """The facts that tell whether two contents are copies of one picture, and which is the better copy."""

    sha256: str  # also the name of its thumbnail
    taken: datetime | None
    fingerprint: bytes
    width: int
    height: int
    size: int | None  # the file's size in bytes; None once no image has this content

    @property
    def quality(self) -> tuple[int, int]:
        """A key that orders the versions of one picture: by their pixels, and then by their bytes."""
        return self.width * self.height, self.size or 0


def add(write: Write, new: Mapping[int, tuple[bytes, bytes]]) -> None:
    """Store a fingerprint and an appearance, given by content id, for those contents that lack either."""
    lacking = set(write.connection.scalars(LACKING.where(contents.c.id.in_(new))))
    rows = [
        {"content_id": id, "fingerprint": fingerprint, "look": appearance}
        for id, (fingerprint, appearance) in new.items()
        if id in lacking
    ]
    if rows:
        write.connection.execute(delete(fingerprints).where(fingerprints.c.content_id.in_(lacking)))
        write.connection.execute(insert(fingerprints), rows)
        labels.touch_contents(write, lacking)


def read(connection: Connection, content_ids: Iterable[int]) -> dict[int, Traits]:
    """Read the traits of some contents, by id. A content without a fingerprint is left out."""
    return {
        id: Traits(*columns)
        for some in batched(content_ids, IN_LIST_SIZE)
        for id, *columns in connection.execute(TRAITS, {"ids": some}).all()
    }


def read_fingerprints(connection: Connection, content_ids: Iterable[int]) -> dict[int, bytes]:
    """Read just the fingerprints of some contents, which is much faster than `read`."""
    query = select(fingerprints.c.content_id, fingerprints.c.fingerprint)
    found: dict[int, bytes] = {}
    for some in batched(content_ids, IN_LIST_SIZE):
        found.update(connection.execute(query.where(fingerprints.c.content_id.in_(some))).all())
    return found


def read_appearance(connection: Connection, content_id: int) -> bytes:
    """Read a content's appearance. It is empty or short until a pending backfill has made it."""
    return connection.scalar(select(fingerprints.c.look).where(fingerprints.c.content_id == content_id)) or b""


def taken_near(
    connection: Connection, times: Collection[datetime], within: timedelta
) -> Sequence[tuple[datetime, int]]:
    """List the capture time and id of each image that was taken near any of some times, in order."""
    found: set[tuple[datetime, int]] = set()
    for some in batched(times, 100):
        near = or_(*(contents.c.taken.between(time - within, time + within) for time in some))
        query = select(contents.c.taken, images.c.id).join(images).where(near, PRESENT)
        found.update((taken, id) for taken, id in connection.execute(query))
    return sorted(found)
