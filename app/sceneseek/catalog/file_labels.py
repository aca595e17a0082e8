"""Keeps an image's labels in step with its files, without losing the edits that were made in the library.

A photo and its sidecars give tags, a rating, a title, a caption and metadata. What they gave when they were last read
is stored in the column `described`. Whatever differs from that has been edited in the library, and is called "own".
"""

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

# Stored in the column `sidecars` instead of a digest, to make the next scan read the image's labels again.
STALE = "stale"
COLUMNS = ("rating", "caption", "title")  # the single values that are not metadata
METADATA_PREFIX = "metadata."  # keeps a metadata key from clashing with the names in COLUMNS


@dataclass
class LabelSet:
    """A set of the labels that a photo's files can give."""

    tags: list[str] = field(default_factory=list)
    rating: int | None = None
    caption: str | None = None
    title: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    xmp_files: int = 0  # the number of XMP sidecars that they were read from, which tells an edit from a lost sidecar

    @classmethod
    def of(cls, description: Description, sidecars: Iterable[str] = ()) -> "LabelSet":
        xmp_files = sum(suffix(name) == ".xmp" for name in sidecars)
        return cls(description.tags, **_columns(description), metadata=description.metadata, xmp_files=xmp_files)

    @classmethod
    def of_values(cls, tags: Iterable[str], values: Mapping[str, Any]) -> "LabelSet":
        """Do the reverse of `values`."""
        metadata = {name.removeprefix(METADATA_PREFIX): value for name, value in values.items() if name not in COLUMNS}
        return cls(sorted(tags), values.get("rating"), values.get("caption"), values.get("title"), metadata)

    def values(self) -> dict[str, Any]:
        """Return all that is set, other than the tags, as one flat mapping."""
        columns = {name: value for name, value in _columns(self).items() if value is not None}
        return columns | {METADATA_PREFIX + key: value for key, value in self.metadata.items()}


def _columns(source: object) -> dict[str, Any]:
    return {name: getattr(source, name) for name in COLUMNS}


class Reading(NamedTuple):
    """What a photo's files said when they were read."""

    labels: LabelSet
    taken: datetime | None
    sidecars: str  # a digest of the sidecars' names, sizes and times
    damaged: bool = False  # true if the photo's metadata or a sidecar could not be read

    @classmethod
    def of(cls, description: Description, sidecars: Iterable[str] = (), digest: str = "") -> "Reading":
        damaged = bool(description.problems) or description.is_partial
        return cls(LabelSet.of(description, sidecars), description.taken, digest, damaged)

    @classmethod
    def stored(cls, image: ImageRow) -> "Reading":
        """Return an image's latest reading, as it was stored."""
        return cls(LabelSet(**image.described or {}), image.taken, image.sidecars)


@dataclass(frozen=True)
class ImageLabels:
    """An image's labels, those that its files gave, and which have been edited in the library."""

    now: LabelSet
    from_files: LabelSet  # as they were when last read
    own_tags: set[str]
    removed_tags: set[str]
    own_values: set[str]  # by name, whether they were set or cleared

    def merged_with(self, new: LabelSet) -> "ImageLabels":
        """Return the labels that the image gets now that its files say `new`.

        An edit that was made in the library stays, whichever sidecars come and go. There is one exception: the
        edit has been exported to a sidecar, and that sidecar has since been edited again.
        """
        current, old_values, new_values = self.now.values(), self.from_files.values(), new.values()
        own_values, removed_tags = self.own_values, self.removed_tags
        keeps_its_sidecars = new.xmp_files > 0 and new.xmp_files == self.from_files.xmp_files
        if keeps_its_sidecars:
            edited_in_sidecar = {name for name, value in new_values.items() if value != old_values.get(name)}
            own_values = own_values - {name for name in edited_in_sidecar if current.get(name) == old_values.get(name)}
            added_in_sidecar = set(new.tags) - set(self.from_files.tags)
            removed_tags = removed_tags - added_in_sidecar
        values = {name: value for name, value in current.items() if name in own_values}
        values |= {name: value for name, value in new_values.items() if name not in own_values}
        # A tag can come back from an export in another spelling, which must not become a second tag.
        respelled = set(map(as_tag, self.own_tags)) - set(self.now.tags)
        tags = self.own_tags | (set(new.tags) - removed_tags - respelled)
        return ImageLabels(LabelSet.of_values(tags, values), new, self.own_tags, removed_tags, own_values)

    def after_rescan(self, from_files: LabelSet) -> LabelSet:
        """Return the labels as a scan will leave them, if the same files now say `from_files`."""
        return self.merged_with(replace(from_files, xmp_files=self.from_files.xmp_files)).now

    def overrides(self) -> dict[str, list[str]] | None:
        """Return the edits as the column `overrides` stores them.

        They must be stored, since comparing the labels with the files no longer reveals an edit that was exported.
        """
        if not (self.removed_tags or self.own_values):
            return None
        return {"removed_tags": sorted(self.removed_tags), "values": sorted(self.own_values)}


def read(connection: Connection, ids: Collection[int]) -> dict[int, ImageLabels]:
    """Read the labels of up to `IN_LIST_SIZE` images, by id."""
    tagged: dict[int, dict[str, bool]] = collections.defaultdict(dict)
    for id, tag, from_file in connection.execute(select(tags).where(tags.c.image_id.in_(ids))):
        tagged[id][tag] = from_file
    found = {}
    query = select(*images.c["id", *COLUMNS, "metadata", "described", "overrides"]).where(images.c.id.in_(ids))
    for row in connection.execute(query):
        now = LabelSet(sorted(tagged[row.id]), **_columns(row), metadata=row.metadata)
        from_files, overrides = LabelSet(**row.described or {}), row.overrides or {}
        values, file_values = now.values(), from_files.values()
        differing = {name for name in values | file_values if values.get(name) != file_values.get(name)}
        found[row.id] = ImageLabels(
            now,
            from_files,
            own_tags={tag for tag, from_file in tagged[row.id].items() if not from_file},
            removed_tags={*overrides.get("removed_tags", ()), *from_files.tags} - set(now.tags),
            own_values={*overrides.get("values", ()), *differing},
        )
    return found


def apply(write: Write, readings: Mapping[int, Reading]) -> None:
    """Update some images from what their files say. If a file is damaged, an image keeps its old labels."""
    for some in batched(readings, IN_LIST_SIZE):
        known = write.connection.execute(select(*images.c["id", "described"]).where(images.c.id.in_(some)))
        changed, columns = {}, {}
        for id, described in known.all():
            reading = readings[id]
            if described and reading.damaged:
                labels.set_columns(write, [id], sidecars=reading.sidecars)
                continue
            columns[id] = {"taken": reading.taken, "sidecars": reading.sidecars}
            if reading.labels != LabelSet(**described or {}):
                changed[id] = reading.labels
        labels.update_each(write, columns)
        if changed:
            _relabel(write, changed)


def _relabel(write: Write, from_files: Mapping[int, LabelSet]) -> None:
    before = read(write.connection, from_files)
    after = {id: image.merged_with(from_files[id]) for id, image in before.items()}
    added, columns, metadata = [], {}, {}
    for id, image in after.items():
        old, new = before[id].now, image.now
        added += [{"image_id": id, "tag": tag, "from_file": True} for tag in set(new.tags) - set(old.tags)]
        for dropped in batched(set(old.tags) - set(new.tags), IN_LIST_SIZE):
            write.connection.execute(delete(tags).where(tags.c.image_id == id, tags.c.tag.in_(dropped)))
        columns[id] = _columns(new)
        columns[id] |= {"described": vars(image.from_files), "overrides": image.overrides()}
        if new.metadata != old.metadata:
            metadata[id] = new.metadata
    if added:
        write.connection.execute(insert(tags), added)
    labels.update_each(write, columns)
    labels.set_metadata(write, metadata)


def inherit(write: Write, heir_id: int, source_id: int, overrule: bool = False) -> None:
    """Repeat on the image `heir_id` the edits that were made in the library to the image `source_id`.

    In a clash the heir's own edits stay, unless the source is to `overrule` them. An heir without a collection
    gets the source's.
    """
    both = read(write.connection, [heir_id, source_id])
    heir, source = both[heir_id], both[source_id]
    protected = replace(heir, own_tags=set(), removed_tags=set(), own_values=set()) if overrule else heir
    added_tags = source.own_tags - protected.removed_tags
    removed_tags = source.removed_tags - protected.own_tags
    values = {name: source.now.values().get(name) for name in source.own_values - protected.own_values}

    columns = {name: value for name, value in values.items() if name in COLUMNS}
    query = select(*images.c["id", "collection"]).where(images.c.id.in_(both))
    collection = {row.id: row.collection for row in write.connection.execute(query)}
    if collection[source_id] and not collection[heir_id]:
        columns["collection"] = collection[source_id]
    changes = Changes.model_construct(add_tags=list(added_tags), remove_tags=list(removed_tags), **columns)
    labels.change(write, [heir_id], changes)
    with contextlib.suppress(InvalidRequestError):  # the two images' metadata together may be past the limit
        labels.change(write, [heir_id], Changes.model_construct(metadata=LabelSet.of_values((), values).metadata))

    merged = replace(heir, removed_tags=heir.removed_tags | removed_tags, own_values=heir.own_values | set(values))
    if merged != heir:
        labels.set_columns(write, [heir_id], overrides=merged.overrides())


def keep_sidecar(write: Write, image_id: int, name: str, data: bytes) -> None:
    """Store the XMP that was uploaded with an image, in place of any earlier one."""
    write.connection.execute(delete(uploaded_sidecars).where(uploaded_sidecars.c.image_id == image_id))
    write.connection.execute(insert(uploaded_sidecars).values(image_id=image_id, name=name, data=data))


def kept_sidecars(connection: Connection, ids: Collection[int]) -> dict[int, tuple[str, bytes]]:
    """Return the name and contents of the sidecar that was uploaded with each of some images, if one was."""
    found = connection.execute(select(uploaded_sidecars).where(uploaded_sidecars.c.image_id.in_(ids)))
    return {row.image_id: (row.name, bytes(row.data)) for row in found}


def kept_sidecar_owners(connection: Connection) -> dict[str, set[str]]:
    """Return, for each uploaded sidecar's name, the names of the photos that it came with."""
    owners = collections.defaultdict(set)
    for sidecar, owner in connection.execute(select(uploaded_sidecars.c.name, images.c.name).join(images)):
        owners[sidecar].add(owner)
    return dict(owners)
