"""Labels that come from a photo's files. They follow the files, and whatever has been changed here stays."""

import collections
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from sceneseek.catalog import labels
from sceneseek.catalog.database import Write, batched
from sceneseek.catalog.images import ROWS, ImageRow
from sceneseek.catalog.tables import images, tags, uploaded_sidecars
from sceneseek.imaging.metadata.description import Description

STALE = "stale"  # in place of a digest of sidecars, on an image whose file is to be read when it is next present


class Reading(NamedTuple):
    description: Description
    sidecars: str  # a digest of their names and stamps


@dataclass
class Labelling:
    """The labels that a file can give."""

    tags: list[str] = field(default_factory=list)
    rating: int | None = None
    caption: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, description: Description) -> "Labelling":
        return cls(description.tags, description.rating, description.caption, description.metadata)

    def following(self, before: "Labelling", after: "Labelling", own_tags: Collection[str]) -> "Labelling":
        """An image's labels once its files have changed. A value follows them only if it is still what they said."""

        def follow(now: Any, old: Any, new: Any) -> Any:
            return new if now == old else now

        added, dropped = {*after.tags} - {*before.tags}, {*before.tags} - {*after.tags} - {*own_tags}
        metadata = self.metadata | {
            key: follow(*(each.metadata.get(key) for each in (self, before, after)))
            for key in before.metadata | after.metadata
        }
        return Labelling(
            sorted({*self.tags, *added} - dropped),
            follow(self.rating, before.rating, after.rating),
            follow(self.caption, before.caption, after.caption),
            {key: value for key, value in metadata.items() if value is not None},
        )


def followed(connection: Connection, said: Mapping[int, Labelling]) -> dict[int, tuple[Labelling, Labelling]]:
    """Some images' labels as they are, and as they will be when they follow what their files now say."""
    tagged: dict[int, dict[str, bool]] = collections.defaultdict(dict)
    for id, tag, from_file in connection.execute(select(tags).where(tags.c.image_id.in_(said))):
        tagged[id][tag] = from_file
    found = {}
    for row in connection.execute(select(images).where(images.c.id.in_(said))):
        now = Labelling(sorted(tagged[row.id]), row.rating, row.caption, row.metadata)
        own = [tag for tag, from_file in tagged[row.id].items() if not from_file]
        found[row.id] = now, now.following(Labelling(**row.described or {}), said[row.id], own)
    return found


def apply(write: Write, readings: Mapping[int, Reading]) -> None:
    """Make some images follow their files. One that has been read before is left as it is by a damaged sidecar."""
    for some in batched(readings):
        known = write.connection.execute(select(*images.c["id", "described"]).where(images.c.id.in_(some)))
        said, rows = {}, []
        for id, described in known.all():
            description, new = readings[id].description, Labelling.of(readings[id].description)
            if described and description.problems:
                labels.set_columns(write, [id], sidecars=readings[id].sidecars)
                continue
            rows.append({"image": id, "taken": description.taken, "sidecars": readings[id].sidecars})
            if new != Labelling(**described or {}):
                said[id] = new
        _update(write, rows)
        _relabel(write, said)


def _relabel(write: Write, said: Mapping[int, Labelling]) -> None:
    if not said:
        return
    changes = followed(write.connection, said)
    added = [(id, tag) for id, (now, new) in changes.items() for tag in {*new.tags} - {*now.tags}]
    if added:
        write.connection.execute(insert(tags), [{"image_id": id, "tag": tag, "from_file": True} for id, tag in added])
    for id, (now, new) in changes.items():
        if dropped := {*now.tags} - {*new.tags}:
            write.connection.execute(delete(tags).where(tags.c.image_id == id, tags.c.tag.in_(dropped)))
    rows = [
        {"image": id, "rating": new.rating, "caption": new.caption, "described": vars(said[id])}
        for id, (_, new) in changes.items()
    ]
    _update(write, rows)
    labels.set_metadata(write, {id: new.metadata for id, (now, new) in changes.items() if new.metadata != now.metadata})


def _update(write: Write, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        statement = update(images).where(images.c.id == bindparam("image")).values(revision=write.revision)
        write.connection.execute(statement, rows)


def take_over(write: Write, old: int, new: int) -> None:
    """Make one image follow the files that another has read."""
    row = write.connection.execute(select(images).where(images.c.id == new)).one()
    apply(write, {old: Reading(Description(**row.described or {}, taken=row.taken), row.sidecars)})


def unread_uploads(connection: Connection, after: int, limit: int) -> Sequence[ImageRow]:
    unread = ROWS.where(images.c.root_id.is_(None), images.c.sidecars.is_(None), images.c.id > after)
    return connection.execute(unread.order_by(images.c.id).limit(limit)).all()


def keep_sidecar(write: Write, image_id: int, name: str, data: bytes) -> None:
    write.connection.execute(delete(uploaded_sidecars).where(uploaded_sidecars.c.image_id == image_id))
    write.connection.execute(insert(uploaded_sidecars).values(image_id=image_id, name=name, data=data))


def kept_sidecar(connection: Connection, image_id: int) -> tuple[str, bytes] | None:
    found = connection.execute(select(uploaded_sidecars).where(uploaded_sidecars.c.image_id == image_id)).first()
    return (found.name, bytes(found.data)) if found else None
