"""Labels that come from a photo's files. They follow the files, and whatever has been changed here stays."""

import collections
import contextlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import batched
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select

from sceneseek.catalog import labels
from sceneseek.catalog.database import IN_LIST_SIZE, Write
from sceneseek.catalog.images import ImageRow
from sceneseek.catalog.tables import images, tags, uploaded_sidecars
from sceneseek.errors import InvalidRequestError
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.metadata.description import Description
from sceneseek.imaging.metadata.keywords import as_tag
from sceneseek.schemas.requests import Changes

STALE = "stale"  # in place of a digest of sidecars, on an image whose file is to be read when it is next present
COLUMNS = ("rating", "caption", "title")  # the single values that are not metadata
METADATA = "metadata."  # before a key, to keep it apart from those


@dataclass
class LabelSet:
    """The labels that a photo's files can give."""

    tags: list[str] = field(default_factory=list)
    rating: int | None = None
    caption: str | None = None
    title: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    xmp_files: int = 0  # how many of those files were XMP sidecars

    @classmethod
    def of(cls, description: Description, sidecars: Iterable[str] = ()) -> "LabelSet":
        xmp_files = sum(suffix(name) == ".xmp" for name in sidecars)
        return cls(description.tags, **_columns(description), metadata=description.metadata, xmp_files=xmp_files)

    @classmethod
    def of_values(cls, tags: Iterable[str], values: Mapping[str, Any]) -> "LabelSet":
        metadata = {name.removeprefix(METADATA): value for name, value in values.items() if name not in COLUMNS}
        return cls(sorted(tags), values.get("rating"), values.get("caption"), values.get("title"), metadata)

    def values(self) -> dict[str, Any]:
        """All that is set but the tags, by name."""
        columns = {name: value for name, value in _columns(self).items() if value is not None}
        return columns | {METADATA + key: value for key, value in self.metadata.items()}


def _columns(labelled: object) -> dict[str, Any]:
    return {name: getattr(labelled, name) for name in COLUMNS}


class Reading(NamedTuple):
    """What a photo's files said when they were read."""

    labels: LabelSet
    taken: datetime | None
    sidecars: str  # a digest of their names and stamps
    damaged: bool = False  # one of them could not be read

    @classmethod
    def of(cls, description: Description, sidecars: Iterable[str] = (), digest: str = "") -> "Reading":
        damaged = bool(description.problems) or description.is_partial
        return cls(LabelSet.of(description, sidecars), description.taken, digest, damaged)

    @classmethod
    def stored(cls, image: ImageRow) -> "Reading":
        return cls(LabelSet(**image.described or {}), image.taken, image.sidecars)


@dataclass(frozen=True)
class ImageLabels:
    """An image's labels, and which of them have been changed here."""

    now: LabelSet
    said: LabelSet  # by its files, when they were last read
    own_tags: set[str]
    removed_tags: set[str]
    own_values: set[str]  # by name, whether they were set or cleared

    def following(self, after: LabelSet) -> "ImageLabels":
        """The same once its files say something else.

        A change that was made here stays, whichever sidecars come and go. Only after it has been given back to a
        sidecar does it yield, to a later edit of that sidecar.
        """
        now, before, new = self.now.values(), self.said.values(), after.values()
        own_values, removed_tags = self.own_values, self.removed_tags
        if self.said.xmp_files == after.xmp_files > 0:
            edited = {name for name, value in new.items() if value != before.get(name)}
            own_values = own_values - {name for name in edited if now.get(name) == before.get(name)}
            removed_tags = removed_tags - ({*after.tags} - {*self.said.tags})
        values = {name: value for name, value in now.items() if name in own_values}
        values |= {name: value for name, value in new.items() if name not in own_values}
        respelled = set(map(as_tag, self.own_tags)) - {*self.now.tags}  # as own tags come back from an export
        labelling = LabelSet.of_values(self.own_tags | ({*after.tags} - removed_tags - respelled), values)
        return ImageLabels(labelling, after, self.own_tags, removed_tags, own_values)

    def as_of(self, said: LabelSet) -> LabelSet:
        """The labels as a scan will leave them, if the same files have come to say something else."""
        return self.following(replace(said, xmp_files=self.said.xmp_files)).now

    def overrides(self) -> dict[str, list[str]] | None:
        """What to store, since a change cannot be seen any more once the files agree with it."""
        if not (self.removed_tags or self.own_values):
            return None
        return {"removed_tags": sorted(self.removed_tags), "values": sorted(self.own_values)}


def labelled(connection: Connection, ids: Collection[int]) -> dict[int, ImageLabels]:
    """The labels of up to a few hundred images. Whatever differs from what their files said has been changed here."""
    tagged: dict[int, dict[str, bool]] = collections.defaultdict(dict)
    for id, tag, from_file in connection.execute(select(tags).where(tags.c.image_id.in_(ids))):
        tagged[id][tag] = from_file
    found = {}
    query = select(*images.c["id", *COLUMNS, "metadata", "described", "overrides"]).where(images.c.id.in_(ids))
    for row in connection.execute(query):
        now = LabelSet(sorted(tagged[row.id]), **_columns(row), metadata=row.metadata)
        said, earlier = LabelSet(**row.described or {}), row.overrides or {}
        values, said_values = now.values(), said.values()
        differing = {name for name in values | said_values if values.get(name) != said_values.get(name)}
        found[row.id] = ImageLabels(
            now,
            said,
            own_tags={tag for tag, from_file in tagged[row.id].items() if not from_file},
            removed_tags={*earlier.get("removed_tags", ()), *said.tags} - {*now.tags},
            own_values={*earlier.get("values", ()), *differing},
        )
    return found


def apply(write: Write, readings: Mapping[int, Reading]) -> None:
    """Make some images follow their files. One that has been read before is left as it is by a damaged sidecar."""
    for some in batched(readings, IN_LIST_SIZE):
        known = write.connection.execute(select(*images.c["id", "described"]).where(images.c.id.in_(some)))
        said, columns = {}, {}
        for id, described in known.all():
            reading = readings[id]
            if described and reading.damaged:
                labels.set_columns(write, [id], sidecars=reading.sidecars)
                continue
            columns[id] = {"taken": reading.taken, "sidecars": reading.sidecars}
            if reading.labels != LabelSet(**described or {}):
                said[id] = reading.labels
        labels.update_each(write, columns)
        if said:
            _relabel(write, said)


def _relabel(write: Write, said: Mapping[int, LabelSet]) -> None:
    before = labelled(write.connection, said)
    after = {id: image.following(said[id]) for id, image in before.items()}
    added, columns, metadata = [], {}, {}
    for id, image in after.items():
        old, new = before[id].now, image.now
        added += [{"image_id": id, "tag": tag, "from_file": True} for tag in {*new.tags} - {*old.tags}]
        for dropped in batched({*old.tags} - {*new.tags}, IN_LIST_SIZE):
            write.connection.execute(delete(tags).where(tags.c.image_id == id, tags.c.tag.in_(dropped)))
        columns[id] = _columns(new)
        columns[id] |= {"described": vars(image.said), "overrides": image.overrides()}
        if new.metadata != old.metadata:
            metadata[id] = new.metadata
    if added:
        write.connection.execute(insert(tags), added)
    labels.update_each(write, columns)
    labels.set_metadata(write, metadata)


def inherit(write: Write, heir_id: int, source_id: int, overrule: bool = False) -> None:
    """Repeat on one image the changes that were made here to another's labels.

    In a clash the heir's own stay, unless the other is to `overrule` them.
    """
    both = labelled(write.connection, [heir_id, source_id])
    heir, source = both[heir_id], both[source_id]
    staying = replace(heir, own_tags=set(), removed_tags=set(), own_values=set()) if overrule else heir
    removed_tags = source.removed_tags - staying.own_tags
    values = {name: source.now.values().get(name) for name in source.own_values - staying.own_values}
    columns = {name: value for name, value in values.items() if name in COLUMNS}
    query = select(*images.c["id", "collection"]).where(images.c.id.in_(both))
    collection = {row.id: row.collection for row in write.connection.execute(query)}
    if collection[source_id] and not collection[heir_id]:
        columns["collection"] = collection[source_id]
    added = list(source.own_tags - staying.removed_tags)
    labels.change(write, [heir_id], Changes.model_construct(add_tags=added, remove_tags=list(removed_tags), **columns))
    with contextlib.suppress(InvalidRequestError):  # together they may be past the limit
        labels.change(write, [heir_id], Changes.model_construct(metadata=LabelSet.of_values((), values).metadata))
    merged = replace(heir, removed_tags=heir.removed_tags | removed_tags, own_values=heir.own_values | {*values})
    if merged != heir:
        labels.set_columns(write, [heir_id], overrides=merged.overrides())


def keep_sidecar(write: Write, image_id: int, name: str, data: bytes) -> None:
    write.connection.execute(delete(uploaded_sidecars).where(uploaded_sidecars.c.image_id == image_id))
    write.connection.execute(insert(uploaded_sidecars).values(image_id=image_id, name=name, data=data))


def kept_sidecars(connection: Connection, ids: Collection[int]) -> dict[int, tuple[str, bytes]]:
    """The name and contents of the sidecar that was uploaded with each of some images, where one was."""
    found = connection.execute(select(uploaded_sidecars).where(uploaded_sidecars.c.image_id.in_(ids)))
    return {row.image_id: (row.name, bytes(row.data)) for row in found}


def kept_sidecar_owners(connection: Connection) -> dict[str, set[str]]:
    """The names of the uploads that came with each sidecar, by its name."""
    owners = collections.defaultdict(set)
    for sidecar, owner in connection.execute(select(uploaded_sidecars.c.name, images.c.name).join(images)):
        owners[sidecar].add(owner)
    return dict(owners)
